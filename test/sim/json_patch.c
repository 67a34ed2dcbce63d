#include "json_patch.h"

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
