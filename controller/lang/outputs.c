#include "lang/outputs.h"

#include <ctype.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

size_t sl_output_name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '-' || text[length] == '_')
        length++;
    return length;
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " ");
}

bool sl_output_tag_find(sl_arena *arena, const char *text, sl_output_tag *ret)
{
    for (const char *at = sl_or(text, ""); (at = strstr(at, "{{")); at++) {
        const char *name = sl_skip_prefix(skip_spaces(at + 2), "outputs.");
        size_t length = name ? sl_output_name_length(name) : 0;
        const char *end = length ? sl_skip_prefix(skip_spaces(name + length), "}}") : NULL;
        if (end) {
            *ret = (sl_output_tag){at, end, sl_arena_strndup(arena, name, length)};
            return true;
        }
    }
    return false;
}

const char *sl_output_first_named(sl_arena *arena, json_t *value)
{
    sl_output_tag tag = {0};
    sl_output_tag_find(arena, sl_arena_own(arena, sl_json_dump(value)), &tag);
    return tag.name;
}
