/* The matrix generator: each row of its first child with each of its second's. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "plan/appset/generate/row.h"

/* Renders each string whose parameters the row has, and leaves the others for a later row. */
static int render_known(const appset_generation *generation, const sl_field *path, json_t *value,
                        json_t *row, json_t **ret, sl_error *err)
{
    sl_arena *arena = generation->arena;
    *ret = value;
    /* A title that was filled in now would be read as a template later. That later rendering has
     * this row's parameters too. */
    if (generation->outer_is_foreign)
        return 0;
    if (json_is_string(value)) {
        appset_spec strict = *generation->spec;
        if (appset_rows_nest(generation))
            strict.templating.missing = SL_MISSING_ERROR;
        appset_generation attempt = *generation;
        attempt.spec = &strict;
        json_t *rendered = NULL;
        int r = appset_generator_render(&attempt, path, value, row, &rendered, err);
        *ret = r < 0 ? value : rendered;
        return r == -E2BIG ? r : 0;
    }

    json_t *member, *name = NULL;
    const char *key;
    if (json_is_array(value) || json_is_object(value))
        *ret = sl_arena_json(arena, json_is_array(value) ? json_array() : json_object());
    SL_JSON_EACH (item, value) {
        int r = render_known(generation, path, item, row, &member, err);
        if (r < 0)
            return r;
        json_array_append(*ret, member);
    }
    json_object_foreach (value, key, member) {
        int r = render_known(generation, path, member, row, &member, err);
        name = sl_arena_json(arena, json_string(key));
        if (r == 0 && strstr(key, "{{"))
            r = render_known(generation, path, name, row, &name, err);
        if (r < 0)
            return r;
        json_object_set(*ret, json_string_value(name), member);
    }
    return 0;
}

/* Fills in an entry of `generators` with an earlier generator's row. Two parts of it are rendered
 * once more, and so may name parameters that this row lacks: a generator's `values`, and the second
 * child of a matrix. */
static int fill_in(const appset_generation *generation, sl_field *entry, json_t *row, json_t **ret,
                   sl_error *err)
{
    sl_field *generator = appset_generator_of(entry);
    sl_field *values = sl_field_at(generator, "values");
    sl_field *children = sl_field_at(generator, "generators");
    json_t *bare = sl_arena_json(generation->arena, json_deep_copy(entry->value)), *part = NULL;
    json_object_del(sl_json_at(bare, generator->key), "values");
    json_array_clear(sl_json_at(bare, generator->key, "generators"));
    int r = appset_generator_render(generation, entry, bare, row, ret, err);
    if (r == 0)
        r = render_known(generation, values, values->value, row, &part, err);
    if (r < 0)
        return r;

    json_t *filled = sl_json_at(*ret, generator->key);
    sl_json_set(filled, "values", part);
    for (size_t i = 0; i < sl_field_count(children); i++) {
        sl_field *child = sl_field_item(children, i);
        r = i == 1 && sl_equal(generator->key, "matrix")
                ? render_known(generation, child, child->value, row, &part, err)
                : fill_in(generation, child, row, &part, err);
        if (r < 0)
            return r;
        json_array_append(json_object_get(filled, "generators"), part);
    }
    return 0;
}

/* The second child's rows for one row of the first. It may use the parameters of that row, and of
 * an outer matrix's. */
static int generate_second(const appset_generation *generation, sl_field *second, json_t *first_row,
                           json_t **ret, sl_error *err)
{
    appset_generation inner = *generation;
    inner.outer_row = appset_row_overlay(generation->arena, first_row, generation->outer_row);
    sl_field filled = *second;
    int r = fill_in(&inner, second, inner.outer_row, &filled.value, err);
    return r < 0 ? r : appset_generate(&inner, &filled, ret, err);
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
    appset_generation within = *generation;
    within.outer_is_foreign |= appset_lists_pull_requests(sl_field_item(children, 0));
    SL_JSON_EACH (first, firsts) {
        r = generate_second(&within, sl_field_item(children, 1), first, &seconds, err);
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
