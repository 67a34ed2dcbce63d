#include "plugin/redact.h"

#include <string.h>

#include "base/encode.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/secret.h"

/* A shorter piece of a secret, such as a line that is only "}", would be found everywhere. */
#define MIN_PIECE_LENGTH 8

static void remember(json_t *forms, const char *form)
{
    if (sl_empty(form))
        return;
    SL_JSON_EACH (known, forms) {
        if (sl_equal(json_string_value(known), form)) {
            json_array_remove(forms, known_index);
            break;
        }
    }
    json_array_append_new(forms, json_string_nocheck(form));
    if (json_array_size(forms) > SL_REDACT_MAX_FORMS)
        json_array_remove(forms, 0);
}

static void remember_piece(json_t *forms, const char *piece)
{
    if (strlen(piece) >= MIN_PIECE_LENGTH)
        remember(forms, piece);
}

void sl_redact_learn(json_t *forms, const json_t *secrets)
{
    SL_JSON_EACH (secret, secrets) {
        SL_AUTO_ARENA arena = {0};
        const char *text = sl_or(json_string_value(secret), "");
        sl_strings lines = sl_split(&arena, text, '\n');
        SL_EACH (line, lines)
            remember_piece(forms, *line);
        remember_piece(forms, sl_arena_own(&arena, sl_base64_encode(text, strlen(text))));

        const char *quoted = sl_arena_own(&arena, sl_json_dump(secret));
        remember(forms, sl_arena_strndup(&arena, quoted + 1, strlen(quoted) - 2));
        remember(forms, sl_arena_own(&arena, sl_url_escape(text)));
        remember(forms, sl_trim(sl_arena_strdup(&arena, text)));
        remember(forms, text);
    }
}

const char *sl_redact_text(sl_arena *arena, const char *text, const json_t *forms)
{
    /* Nearly all text holds none, which strstr() finds out much the fastest. */
    json_auto_t *present = NULL;
    SL_JSON_EACH (form, forms) {
        if (!strstr(text, json_string_value(form)))
            continue;
        present = present ? present : json_array();
        json_array_append(present, form);
    }
    return sl_redact(arena, text, present);
}

const char *sl_redact_fragment(sl_arena *arena, const char *text, const json_t *forms)
{
    text = sl_redact_text(arena, text, forms);
    size_t length = strlen(text), kept = length;
    SL_JSON_EACH (form, forms)
        for (size_t part = SL_MIN(length, json_string_length(form)); part > length - kept; part--)
            if (memcmp(text + length - part, json_string_value(form), part) == 0)
                kept = length - part;
    return sl_arena_strndup(arena, text, kept);
}

json_t *sl_redact_json(sl_arena *arena, json_t *value, const json_t *forms)
{
    if (json_is_string(value)) {
        const char *text = json_string_value(value);
        const char *clean = sl_redact_text(arena, text, forms);
        return clean == text ? value : sl_arena_json(arena, sl_json_text(clean));
    }
    if (json_array_size(forms) == 0 || !(json_is_array(value) || json_is_object(value)))
        return value;

    json_t *copy = sl_arena_json(arena, json_is_array(value) ? json_array() : json_object());
    SL_JSON_EACH (item, value)
        json_array_append(copy, sl_redact_json(arena, item, forms));
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        json_object_set(copy, sl_redact_text(arena, key, forms),
                        sl_redact_json(arena, member, forms));
    return copy;
}
