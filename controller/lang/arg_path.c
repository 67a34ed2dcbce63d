#include "lang/arg_path.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"

const json_t *sl_arg_path_follow(sl_arena *arena, const json_t *value, const char *path)
{
    while (*(path += strspn(path, ".[]"))) {
        bool quoted = *path == '\'';
        path += quoted;
        size_t length = strcspn(path, quoted ? "'" : ".[]");
        const char *key = sl_arena_strndup(arena, path, length);
        path += length + (path[length] == '\'');

        int64_t index = 0;
        value = json_is_array(value) && sl_parse_int(key, &index)
                    ? json_array_get(value, (size_t)index)
                    : sl_json_at(value, key);
    }
    return value;
}
