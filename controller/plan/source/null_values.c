#include "plan/source/null_values.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"

static bool has_null(const json_t *value)
{
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member)
        if (has_null(member))
            return true;
    SL_JSON_EACH (element, value)
        if (has_null(element))
            return true;
    return json_is_null(value);
}

/* Lists of resources are long, and hold no sources. */
static bool has_null_value(const json_t *value)
{
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member)
        if (sl_equal(key, "valuesObject") ? json_is_object(member) && has_null(member)
                                          : !sl_equal(key, "resources") && has_null_value(member))
            return true;
    SL_JSON_EACH (element, value)
        if (has_null_value(element))
            return true;
    return false;
}

/* For values that sl_json_equal() takes to be the same. */
static bool same_values(const json_t *a, const json_t *b)
{
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)a, key, member) {
        const json_t *other = json_object_get(b, key);
        if (sl_equal(key, "valuesObject") && json_is_object(member)
                ? (has_null(member) || has_null(other)) && !json_equal(member, other)
                : !sl_equal(key, "resources") && !same_values(member, other))
            return false;
    }
    SL_JSON_EACH (element, a)
        if (!same_values(element, json_array_get(b, element_index)))
            return false;
    return true;
}

bool sl_equal_with_values(const json_t *a, const json_t *b)
{
    return sl_json_equal(a, b) && same_values(a, b);
}

static void add_changes(sl_pass *pass, json_t *patch, const char *parent, const json_t *before,
                        const json_t *next)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)next, key, value) {
        const char *path = sl_sprintf(pass, "%s/%s", parent, key);
        const json_t *old = json_object_get(before, key);
        if (sl_equal(path, "/metadata"))
            add_changes(pass, patch, path, old, value);
        else if (!sl_equal_with_values(old, value))
            json_array_append_new(patch, json_pack("{s:s, s:s, s:o}", "op", "add", "path", path,
                                                   "value", json_deep_copy(value)));
    }
    json_object_foreach ((json_t *)before, key, value)
        if (!json_object_get(next, key))
            json_array_append_new(patch, json_pack("{s:s, s:s}", "op", "remove", "path",
                                                   sl_sprintf(pass, "%s/%s", parent, key)));
}

void sl_write_with_values(sl_pass *pass, const sl_object *object, const json_t *next)
{
    if (!has_null_value(object->json) && !has_null_value(next)) {
        sl_patch(pass, object, sl_keep(pass, sl_json_diff(object->json, next)));
        return;
    }
    json_t *patch =
        sl_pack(pass, "[{s:s, s:s, s:s}]", "op", "test", "path", "/metadata/resourceVersion",
                "value", sl_sprintf(pass, "%" PRIu64, object->version));
    add_changes(pass, patch, "", object->json, next);
    if (json_array_size(patch) > 1)
        sl_write(pass, (sl_request){SL_JSON_PATCH, object->ref, .body = patch});
}
