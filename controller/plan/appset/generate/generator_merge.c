/* The merge generator: its first child's rows, overridden by later rows that have the same keys. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "plan/appset/generate/row.h"

/* What a merge key names: a parameter of just that name, or else one that is nested at its dots. */
static json_t *parameter(sl_arena *arena, json_t *holder, const char *key)
{
    for (size_t end = strlen(key); end > 0; end--) {
        if (key[end] && key[end] != '.')
            continue;
        int64_t index = 0;
        json_t *found = json_object_getn(holder, key, end);
        if (json_is_array(holder) && sl_parse_int(sl_arena_strndup(arena, key, end), &index))
            found = json_array_get(holder, (size_t)index);
        if (found && key[end])
            found = parameter(arena, found, key + end + 1);
        if (found && !json_is_null(found))
            return found;
    }
    return NULL;
}

/* The row's values of the merge keys, as text; or NULL if it has none of them. */
static const char *identity_of(sl_arena *arena, json_t *row, sl_strings merge_keys)
{
    json_auto_t *identity = json_object();
    SL_EACH (key, merge_keys) {
        json_t *value = parameter(arena, row, *key);
        if (value)
            json_object_set(identity, *key, value);
    }
    return json_object_size(identity) ? sl_arena_own(arena, sl_json_dump(identity)) : NULL;
}

/* A child's rows, and by identity the index of each one that has an identity. */
static int generate_indexed(appset_generation *generation, sl_field *child, sl_strings merge_keys,
                            json_t **ret_rows, json_t **ret_indexes, sl_error *err)
{
    sl_arena *arena = generation->arena;
    int r = appset_generate(generation, child, ret_rows, err);
    if (r < 0)
        return r;

    json_t *indexes = sl_arena_json(arena, json_object());
    SL_JSON_EACH (row, *ret_rows) {
        const char *identity = identity_of(arena, row, merge_keys);
        if (identity && json_object_get(indexes, identity))
            return sl_error_set(err, -EINVAL, "%s: two rows have the same mergeKeys: %s",
                                sl_field_path(child), identity);
        if (identity)
            json_object_set_new(indexes, identity, json_integer((json_int_t)row_index));
    }
    if (generation->warnings && json_object_size(indexes) < json_array_size(*ret_rows))
        *SL_PUSH(arena, *generation->warnings) = sl_arena_format(
            arena, "%s: a row has none of the mergeKeys, so it is merged with no other",
            sl_field_path(child));
    *ret_indexes = indexes;
    return 0;
}

int appset_generate_merge(appset_generation *generation, sl_field *generator, json_t *rows,
                          sl_error *err)
{
    sl_field *children = sl_field_at(generator, "generators");
    sl_strings keys = sl_field_strings(generator, "mergeKeys");
    json_t *merged = NULL, *places = NULL, *overrides = NULL, *indexes = NULL, *index;
    const char *identity;
    int r = generate_indexed(generation, sl_field_item(children, 0), keys, &merged, &places, err);
    if (r < 0)
        return r;

    for (size_t i = 1; i < sl_field_count(children); i++) {
        r = generate_indexed(generation, sl_field_item(children, i), keys, &overrides, &indexes,
                             err);
        if (r < 0)
            return r;
        json_object_foreach (indexes, identity, index) {
            if (!json_object_get(places, identity))
                continue;
            size_t place = (size_t)sl_json_int(places, identity);
            json_t *both =
                appset_row_overlay(generation->arena, json_array_get(merged, place),
                                   json_array_get(overrides, (size_t)json_integer_value(index)));
            if ((r = appset_generator_spend(generation, generator, both, err)) < 0)
                return r;
            json_array_set(merged, place, both);
        }
    }
    json_array_extend(rows, merged);
    return 0;
}
