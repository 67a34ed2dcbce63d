#include "plan/diff/show.h"

#include <string.h>

#include "api/meta.h"
#include "base/redact.h"
#include "base/secret_form.h"
#include "base/text.h"
#include "plan/diff/lines.h"

#define MAX_FIELDS 100
#define MAX_LINES 200
#define MAX_VALUE_BYTES 2048
#define MAX_MESSAGE_BYTES 512
/* A shorter secret, such as "1" or "admin", is hidden only where it is a whole value. */
#define SHORTEST_HIDDEN_PART 6

/* ---- What to hide. */

void diff_collect_lines(sl_arena *arena, const json_t *value, json_t *set)
{
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member)
        diff_collect_lines(arena, member, set);
    SL_JSON_EACH (element, value)
        diff_collect_lines(arena, element, set);
    if (!json_is_string(value) && !json_is_number(value))
        return;
    sl_strings lines = diff_split_lines(arena, sl_json_plain(arena, value));
    SL_EACH (line, lines)
        if (**line)
            json_object_set_new(set, *line, json_true());
}

json_t *diff_secret_forms(sl_arena *arena, const json_t *secret_objects)
{
    json_t *forms = sl_arena_pack(arena, "[]"), *encoded;
    const char *key;
    SL_JSON_EACH (secret, secret_objects) {
        json_object_foreach (sl_json_at(secret, "data"), key, encoded) {
            json_auto_t *value =
                json_string_nocheck(sl_or(sl_arena_own(arena, sl_secret_value(secret, key)), ""));
            sl_secret_forms known = sl_secret_forms_of(arena, value);
            SL_EACH (form, known)
                json_array_append_new(forms, json_string_nocheck(form->text));
            json_array_append(forms, encoded);
        }
    }
    return forms;
}

/* ---- Hiding. */

typedef struct showing {
    sl_arena *arena;
    const diff_mask *mask;
    json_t *parts; /* the secrets that are hidden within other text too */
    bool hid, cut; /* something of the present field */
} showing;

static showing showing_of(sl_arena *arena, const diff_mask *mask)
{
    showing s = {arena, mask, sl_arena_pack(arena, "[]")};
    SL_JSON_EACH (secret, mask->secrets)
        if (json_string_length(secret) >= SHORTEST_HIDDEN_PART)
            json_array_append(s.parts, secret);
    return s;
}

static bool has_line_of(const showing *s, const json_t *value, const json_t *set)
{
    json_auto_t *lines = json_object();
    if (json_object_size(set) > 0)
        diff_collect_lines(s->arena, value, lines);
    for (void *at = json_object_iter(lines); at; at = json_object_iter_next(lines, at))
        if (json_object_get(set, json_object_iter_key(at)))
            return true;
    return false;
}

static const char *redacted(showing *s, const char *text)
{
    const char *shown = sl_redact(s->arena, text, s->parts);
    s->hid |= !sl_equal(shown, text);
    return shown;
}

static const char *masked_text(showing *s, const char *text)
{
    bool whole = json_object_get(s->mask->unsteady, text);
    SL_JSON_EACH (secret, s->mask->secrets)
        whole |= *text && sl_equal(json_string_value(secret), text);
    s->hid |= whole;
    return whole ? SL_REDACTED : redacted(s, text);
}

/* A new reference. */
static json_t *masked(showing *s, const json_t *value)
{
    if (json_is_string(value) || json_is_number(value)) {
        bool unsteady = has_line_of(s, value, s->mask->unsteady);
        const char *text = sl_json_plain(s->arena, value);
        const char *shown = unsteady ? SL_REDACTED : masked_text(s, text);
        s->hid |= unsteady;
        return sl_equal(shown, text) ? json_copy((json_t *)value) : sl_json_text(shown);
    }
    json_t *copy = json_is_object(value) ? json_object() : json_copy((json_t *)value), *member;
    const char *key;
    json_object_foreach ((json_t *)value, key, member)
        json_object_set_new(copy, redacted(s, key), masked(s, member));
    SL_JSON_EACH (element, value)
        json_array_set_new(copy, element_index, masked(s, element));
    return copy;
}

const char *diff_show_message(sl_arena *arena, const diff_mask *mask, const char *text)
{
    json_t *hidden = showing_of(arena, mask).parts, *each;
    const char *line;
    json_object_foreach ((json_t *)mask->unsteady, line, each)
        json_array_append_new(hidden, json_string(line));
    return sl_arena_own(arena,
                        sl_abridge(sl_redact_message(arena, text, hidden), MAX_MESSAGE_BYTES));
}

/* ---- Fields. */

static json_t *clipped(showing *s, const char *text)
{
    s->cut |= strlen(text) > MAX_VALUE_BYTES;
    return sl_json_text(sl_arena_clip(s->arena, text, MAX_VALUE_BYTES));
}

static void show_value(showing *s, json_t *shown, const char *key, const json_t *value, bool hidden)
{
    if (!value)
        return;
    json_auto_t *safe = hidden ? json_string(SL_REDACTED) : masked(s, value);
    const char *text = sl_json_plain(s->arena, safe);
    s->hid |= hidden;
    json_object_set_new(shown, key,
                        strlen(text) > MAX_VALUE_BYTES ? clipped(s, text) : json_incref(safe));
}

static sl_strings lines_of(sl_arena *arena, const json_t *value)
{
    sl_strings lines = diff_split_lines(arena, json_string_value(value));
    SL_JSON_EACH (element, value)
        *SL_PUSH(arena, lines) = sl_json_plain(arena, element);
    return lines;
}

/* Only the lines that differ, if the values are texts of several lines or two lists of scalars. */
static diff_lines changed_lines(sl_arena *arena, diff_field field)
{
    bool texts =
        (!field.from || json_is_string(field.from)) && (!field.to || json_is_string(field.to));
    bool lists = diff_is_list_of_scalars(field.from) && diff_is_list_of_scalars(field.to);
    sl_strings from = lines_of(arena, field.from), to = lines_of(arena, field.to);
    return (texts || lists) && SL_MAX(from.count, to.count) > 1
               ? diff_lines_between(arena, from, to)
               : (diff_lines){0};
}

/* For each line, whether it is hidden whole. A removed line may hold what the chart looked up
 * before, if an unsteady line takes its place. */
static const bool *hidden_lines(const showing *s, diff_lines lines)
{
    bool *hidden = SL_NEW(s->arena, bool, lines.count);
    bool stretch_has_one = false; /* from this line to the end of the changed ones */
    for (size_t at = lines.count; at-- > 0;) {
        char sign = lines.items[at].sign;
        json_auto_t *line = json_string_nocheck(lines.items[at].text);
        bool unsteady = has_line_of(s, line, s->mask->unsteady);
        stretch_has_one = (sign == '+' || sign == '-') && (unsteady || stretch_has_one);
        hidden[at] = sign == '-' ? stretch_has_one : unsteady;
    }
    return hidden;
}

static void show_lines(showing *s, json_t *shown, diff_lines lines)
{
    json_t *all = sl_arena_pack(s->arena, "[]");
    const bool *hides = hidden_lines(s, lines);
    s->cut |= lines.count > MAX_LINES;
    for (size_t i = 0; i < SL_MIN(lines.count, MAX_LINES); i++) {
        diff_line line = lines.items[i];
        bool hidden = hides[i];
        s->hid |= hidden;
        const char *text = line.sign == '@' ? sl_arena_format(s->arena, "@ line %zu", line.row)
                           : hidden         ? SL_REDACTED
                                            : masked_text(s, line.text);
        json_array_append_new(all, clipped(s, sl_arena_format(s->arena, "%c%s", line.sign, text)));
    }
    sl_json_set(shown, "lines", all);
}

static json_t *show_field(showing *s, diff_field field)
{
    s->hid = s->cut = false;
    json_t *shown =
        json_pack("{s:o}", "path", clipped(s, sl_redact(s->arena, field.path, s->parts)));
    bool secret = s->mask->is_secret && !sl_equal(field.path, "type") &&
                  !sl_skip_prefix(field.path, "metadata.labels");
    diff_lines lines = secret ? (diff_lines){0} : changed_lines(s->arena, field);
    if (lines.count > 0) {
        show_lines(s, shown, lines);
    } else {
        show_value(s, shown, "from", field.from,
                   secret || has_line_of(s, field.to, s->mask->unsteady));
        show_value(s, shown, "to", field.to, secret);
    }
    sl_json_set_bool(shown, "hidden", s->hid);
    sl_json_set_bool(shown, "random", has_line_of(s, field.to, s->mask->random));
    sl_json_set_bool(shown, "truncated", s->cut);
    return shown;
}

void diff_show_fields(sl_arena *arena, const diff_mask *mask, diff_fields fields, json_t *entry)
{
    showing s = showing_of(arena, mask);
    json_t *shown = json_array();
    size_t count = SL_MIN(fields.count, MAX_FIELDS);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(shown, show_field(&s, fields.items[i]));
    json_object_set_new(entry, "fields", shown);
    sl_json_set_int(entry, "omittedFields", (int64_t)(fields.count - count));
}
