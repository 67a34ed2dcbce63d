#include "domain/source_tool.h"

#include "base/json.h"
#include "base/text.h"

static bool sets_anything(json_t *value)
{
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        if (sl_equal(key, "valuesObject") ? json_object_size(member) > 0 : sets_anything(member))
            return true;
    return json_is_true(value) || json_is_number(value) || json_string_length(value) > 0 ||
           json_array_size(value) > 0;
}

bool sl_source_asks_for(const json_t *source, const char *tool)
{
    return sets_anything(sl_json_at(source, tool));
}
