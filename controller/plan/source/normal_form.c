#include "plan/source/normal_form.h"

#include "base/json.h"
#include "base/text.h"
#include "plan/source/null_values.h"

static bool is_empty(const json_t *value)
{
    return json_is_null(value) || json_is_false(value) ||
           (json_is_string(value) && json_string_length(value) == 0) ||
           (json_is_array(value) && json_array_size(value) == 0) ||
           (json_is_object(value) && json_object_size(value) == 0);
}

/* `automated: {}` and `enabled: false` mean something, and Helm's values are left as they are. */
json_t *sl_normal_form(const json_t *value)
{
    if (json_is_array(value)) {
        json_t *array = json_array();
        SL_JSON_EACH (element, value)
            json_array_append_new(array, sl_normal_form(element));
        return array;
    }
    if (!json_is_object(value))
        return json_incref((json_t *)value);

    json_t *object = json_object(), *member;
    const char *key;
    json_object_foreach ((json_t *)value, key, member) {
        json_auto_t *kept =
            sl_equal(key, "valuesObject") ? json_incref(member) : sl_normal_form(member);
        bool telling = !json_is_null(kept) && sl_one_of(key, SL_STRINGS("automated", "enabled"));
        if (telling || !is_empty(kept))
            json_object_set(object, key, kept);
    }
    return object;
}

bool sl_same_normal_form(const json_t *a, const json_t *b)
{
    json_auto_t *left = sl_normal_form(a);
    json_auto_t *right = sl_normal_form(b);
    return sl_equal_with_values(left, right);
}

const json_t *sl_sources_in(const json_t *holder)
{
    const json_t *several = sl_json_at(holder, "sources");
    if (json_array_size(several) > 0)
        return json_array_size(several) > 1 ? several : json_array_get(several, 0);
    return sl_empty(sl_json_str(holder, "source", "repoURL")) ? NULL : sl_json_at(holder, "source");
}
