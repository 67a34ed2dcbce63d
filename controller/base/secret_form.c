#include "base/secret_form.h"

#include <string.h>

#include "base/encode.h"
#include "base/json.h"
#include "base/text.h"

static void add(sl_arena *arena, sl_secret_forms *forms, const char *name, const char *text,
                size_t least_length)
{
    if (strlen(text) >= least_length)
        *SL_PUSH(arena, *forms) = (sl_secret_form){name, text};
}

sl_secret_forms sl_secret_forms_of(sl_arena *arena, const json_t *secret)
{
    sl_secret_forms forms = {0};
    const char *text = json_string_value(secret);
    if (!text)
        return forms;

    sl_strings lines = sl_split(arena, text, '\n');
    for (size_t i = 0; i < lines.count; i++)
        add(arena, &forms, sl_arena_format(arena, "line%zu", i + 1), lines.items[i],
            SL_SECRET_MIN_PIECE);
    add(arena, &forms, "base64", sl_arena_own(arena, sl_base64_encode(text, strlen(text))),
        SL_SECRET_MIN_PIECE);
    const char *quoted = sl_arena_own(arena, sl_json_dump(secret));
    add(arena, &forms, "json", sl_arena_strndup(arena, quoted + 1, strlen(quoted) - 2), 1);
    add(arena, &forms, "url", sl_arena_own(arena, sl_url_escape(text)), 1);
    add(arena, &forms, "trimmed", sl_trim(sl_arena_strdup(arena, text)), 1);
    add(arena, &forms, "raw", text, 1);
    return forms;
}
