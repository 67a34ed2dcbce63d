#include "api/patch.h"

#include "base/json.h"
#include "base/text.h"

static size_t index_in(const json_t *array, const char *token)
{
    int64_t index = 0;
    return sl_parse_int(token, &index) ? (size_t)index : json_array_size(array);
}

static json_t *child(const json_t *parent, const char *token)
{
    return json_is_array(parent) ? json_array_get(parent, index_in(parent, token))
                                 : json_object_get(parent, token);
}

static bool operate(json_t *parent, const json_t *operation)
{
    SL_AUTO_ARENA arena = {0};
    sl_strings path = sl_split(&arena, sl_json_str(operation, "path"), '/');
    const char *token = NULL;
    SL_EACH (escaped, path) {
        if (token)
            parent = child(parent, token);
        token = sl_arena_own(&arena, sl_replace_all(*escaped, "~1", "/"));
        token = sl_arena_own(&arena, sl_replace_all(token, "~0", "~"));
    }

    const char *op = sl_json_str(operation, "op");
    json_t *value = sl_arena_json(&arena, json_deep_copy(json_object_get(operation, "value")));
    if (!parent || !token)
        return false;
    if (sl_equal(op, "test"))
        return sl_json_equal(child(parent, token), value);
    if (!sl_equal(op, "add")) {
        bool removed = json_is_array(parent)
                           ? json_array_remove(parent, index_in(parent, token)) == 0
                           : json_object_del(parent, token) == 0;
        if (!removed || sl_equal(op, "remove"))
            return removed;
    }
    return json_is_array(parent) ? json_array_insert(parent, index_in(parent, token), value) == 0
                                 : json_object_set(parent, token, value) == 0;
}

json_t *sim_json_patch(const json_t *target, const json_t *operations)
{
    json_auto_t *copy = json_deep_copy(target);
    SL_JSON_EACH (operation, operations)
        if (!operate(copy, operation))
            return NULL;
    return json_incref(copy);
}

json_t *sim_merge_patch(json_t *target, const json_t *patch)
{
    if (!json_is_object(patch))
        return json_deep_copy(patch);
    json_t *merged = json_is_object(target) ? json_copy(target) : json_object(), *value;
    const char *key;
    json_object_foreach ((json_t *)patch, key, value) {
        if (json_is_null(value))
            json_object_del(merged, key);
        else
            json_object_set_new(merged, key, sim_merge_patch(json_object_get(merged, key), value));
    }
    return merged;
}

static json_t *without_dropped(json_t *target, const json_t *last, const json_t *body)
{
    json_t *rest = json_copy(target), *value;
    const char *key;
    json_object_foreach ((json_t *)last, key, value) {
        json_t *present = json_object_get(target, key), *wanted = json_object_get(body, key);
        if (json_is_object(present)) {
            present = without_dropped(present, value, wanted);
            json_object_set_new(rest, key, present);
        }
        if (!wanted &&
            (json_is_object(present) ? !json_object_size(present) : sl_json_equal(present, value)))
            json_object_del(rest, key);
    }
    return rest;
}

json_t *sim_apply(json_t *target, const json_t *last, const json_t *body)
{
    json_auto_t *rest = without_dropped(target, last, body);
    return sim_merge_patch(rest, body);
}
