#include "lang/header.h"

#include <string.h>

#include "base/buf.h"
#include "base/json.h"
#include "base/text.h"

static const char *take_name(sl_arena *arena, const char **cursor)
{
    *cursor += strspn(*cursor, " \t,;");
    size_t length = strcspn(*cursor, " \t,;=<");
    const char *name = sl_lower(sl_arena_strndup(arena, *cursor, length));
    *cursor += length;
    *cursor += strspn(*cursor, " \t");
    return name;
}

/* NULL unless an "=" comes next. A quoted value may hold anything. */
static const char *take_value(sl_arena *arena, const char **cursor)
{
    const char *at = *cursor;
    if (*at != '=')
        return NULL;
    at += 1 + strspn(at + 1, " \t");
    if (*at != '"') {
        *cursor = at + strcspn(at, " \t,;");
        return sl_arena_strndup(arena, at, (size_t)(*cursor - at));
    }

    sl_buf value = {0};
    for (at++; *at && *at != '"'; at++) {
        at += *at == '\\' && at[1];
        sl_buf_putc(&value, *at);
    }
    *cursor = at + (*at == '"');
    return sl_arena_own(arena, sl_buf_take(&value));
}

json_t *sl_header_challenges(sl_arena *arena, const char *header)
{
    json_t *challenges = sl_arena_json(arena, json_object());
    json_t *parameters = NULL;
    for (const char *at = sl_or(header, ""); *at && *at != '<';) {
        const char *name = take_name(arena, &at);
        const char *value = take_value(arena, &at);
        if (value && parameters)
            sl_json_set_str(parameters, name, value);
        else if (!value && *name)
            parameters = sl_json_ensure(challenges, name);
    }
    return challenges;
}

const char *sl_header_next_link(sl_arena *arena, const char *header)
{
    const char *target = NULL;
    for (const char *at = sl_or(header, ""); *at;) {
        if (*at == '<') {
            size_t length = strcspn(++at, ">");
            target = sl_arena_strndup(arena, at, length);
            at += length + (at[length] == '>');
        }
        const char *name = take_name(arena, &at);
        const char *value = take_value(arena, &at);
        sl_strings relations = sl_split(arena, sl_equal(name, "rel") ? value : NULL, ' ');
        SL_EACH (relation, relations)
            if (strcasecmp(*relation, "next") == 0)
                return target;
    }
    return NULL;
}
