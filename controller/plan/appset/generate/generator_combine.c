/* The generators that combine others: matrix and merge. */
#include "base/json.h"
#include "base/text.h"
#include "plan/appset/generate/row.h"

/* The second child's rows for one row of the first, whose parameters it may use. Its `values` wait
 * until there is a row of its own to render them with. */
static int generate_second(appset_generation *generation, sl_field *second, json_t *first_row,
                           json_t **ret, sl_error *err)
{
    sl_arena *arena = generation->arena;
    const char *type = appset_generator_of(second)->key;
    json_t *bare = sl_arena_json(arena, json_deep_copy(second->value));
    json_object_del(sl_json_at(bare, type), "values");

    sl_field rendered = *second;
    int r = appset_generator_render(generation, second, bare, first_row, &rendered.value, err);
    if (r < 0)
        return r;
    sl_json_set(sl_json_at(rendered.value, type), "values",
                sl_json_at(second->value, type, "values"));

    appset_generation inner = *generation;
    inner.outer_row = appset_row_overlay(arena, first_row, generation->outer_row);
    return appset_generate(&inner, &rendered, ret, err);
}

static const char *clashing_key(json_t *first, const json_t *second)
{
    const char *key;
    json_t *value;
    json_object_foreach (first, key, value)
        if (json_object_get(second, key) && !json_equal(value, json_object_get(second, key)))
            return key;
    return NULL;
}

int appset_generate_matrix(appset_generation *generation, sl_field *generator, json_t *rows,
                           sl_error *err)
{
    sl_field *children = sl_field_at(generator, "generators");
    json_t *firsts = NULL, *seconds = NULL;
    int r = appset_generate(generation, sl_field_item(children, 0), &firsts, err);
    if (r < 0)
        return r;

    /* Going on past a lookup that is under way starts the others at the same time. */
    bool waiting = false;
    SL_JSON_EACH (first, firsts) {
        r = generate_second(generation, sl_field_item(children, 1), first, &seconds, err);
        waiting |= r == -EINPROGRESS;
        if (r == -EINPROGRESS)
            continue;
        if (r < 0)
            return r;
        if (json_array_size(rows) + json_array_size(seconds) > APPSET_MAX_APPLICATIONS)
            return sl_error_set(err, -E2BIG, "%s: makes more than %d rows",
                                sl_field_path(generator), APPSET_MAX_APPLICATIONS);
        SL_JSON_EACH (second, seconds) {
            const char *clash = appset_rows_nest(generation) ? NULL : clashing_key(first, second);
            if (clash)
                return sl_error_set(err, -EINVAL, "%s: its generators disagree on \"%s\"",
                                    sl_field_path(generator), clash);
            json_t *row = appset_row_overlay(generation->arena, second, first);
            if ((r = appset_generator_spend(generation, generator, row, err)) < 0)
                return r;
            json_array_append(rows, row);
        }
    }
    return waiting ? -EINPROGRESS : 0;
}

/* A child's rows, as an object whose keys are their values of the merge keys. */
static int generate_keyed(appset_generation *generation, sl_field *child, sl_strings merge_keys,
                          json_t **ret, sl_error *err)
{
    json_t *rows = NULL;
    int r = appset_generate(generation, child, &rows, err);
    if (r < 0)
        return r;

    json_t *keyed = sl_arena_json(generation->arena, json_object());
    SL_JSON_EACH (row, rows) {
        json_auto_t *identity = json_object();
        SL_EACH (merge_key, merge_keys)
            json_object_set_new(identity, *merge_key, json_pack("O?", sl_json_at(row, *merge_key)));
        const char *key = sl_arena_own(generation->arena, sl_json_dump(identity));
        if (json_object_get(keyed, key))
            return sl_error_set(err, -EINVAL, "%s: two rows have the same mergeKeys: %s",
                                sl_field_path(child), key);
        json_object_set(keyed, key, row);
    }
    *ret = keyed;
    return 0;
}

int appset_generate_merge(appset_generation *generation, sl_field *generator, json_t *rows,
                          sl_error *err)
{
    sl_field *children = sl_field_at(generator, "generators");
    sl_strings merge_keys = sl_field_strings(generator, "mergeKeys");
    json_t *merged = NULL, *keyed = NULL, *row;
    const char *key;

    for (size_t i = 0; i < sl_field_count(children); i++) {
        int r = generate_keyed(generation, sl_field_item(children, i), merge_keys, &keyed, err);
        if (r < 0)
            return r;
        json_object_foreach (keyed, key, row) {
            json_t *base = json_object_get(merged, key);
            if (!base)
                continue;
            json_t *both = appset_row_overlay(generation->arena, base, row);
            if ((r = appset_generator_spend(generation, generator, both, err)) < 0)
                return r;
            json_object_set(merged, key, both);
        }
        merged = merged ? merged : keyed;
    }
    json_object_foreach (merged, key, row)
        json_array_append(rows, row);
    return 0;
}
