/* A quicker json_deep_copy(), with the same results. jansson's own looks for cycles by printing the
 * address of every object and array. */
#include "base/json.h"

/* Nothing changes a string or a number in place, so a copy shares them. */
json_t *json_deep_copy(const json_t *value)
{
    if (!json_is_object(value) && !json_is_array(value))
        return json_incref((json_t *)value);
    json_t *copy = json_is_object(value) ? json_object() : json_array(), *member;
    const char *key;
    size_t length;
    json_object_keylen_foreach((json_t *)value, key, length, member)
        json_object_setn_new_nocheck(copy, key, length, json_deep_copy(member));
    SL_JSON_EACH (element, value)
        json_array_append_new(copy, json_deep_copy(element));
    return copy;
}
