#include "plan/appset/generate/row.h"

#include <ctype.h>
#include <string.h>

#include "api/meta.h"
#include "base/json.h"
#include "base/text.h"

#define STEPS_PER_VALUE 2
#define BYTES_PER_STEP 32

/* A flat row repeats the keys that lead to a value, so each value pays for those too. */
static int64_t steps_for(json_t *value, size_t path_bytes)
{
    int64_t steps =
        STEPS_PER_VALUE + (int64_t)((path_bytes + json_string_length(value)) / BYTES_PER_STEP);
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        steps += steps_for(member, path_bytes + strlen(key) + 1);
    SL_JSON_EACH (element, value)
        steps += steps_for(element, path_bytes + 2);
    return steps;
}

int appset_generator_spend(const appset_generation *generation, const sl_field *generator,
                           json_t *value, sl_error *err)
{
    *generation->steps += steps_for(value, 0);
    if (*generation->steps <= APPSET_MAX_GENERATOR_STEPS)
        return 0;
    return sl_error_set(err, -E2BIG,
                        "%s: the set's generators take more than %d steps in all; give them fewer "
                        "or smaller rows, or split the set",
                        sl_field_path(generator), APPSET_MAX_GENERATOR_STEPS);
}

int appset_generator_render(const appset_generation *generation, const sl_field *path,
                            json_t *value, json_t *row, json_t **ret, sl_error *err)
{
    sl_template_options options = generation->spec->templating;
    options.spent = generation->steps;
    int r = sl_template_render_json(value, row, options, ret, err);
    if (r < 0)
        return sl_error_wrap(err, r, "%s", sl_field_path(path));
    return appset_generator_spend(generation, path, sl_arena_json(generation->arena, *ret), err);
}

static void flatten(sl_arena *arena, const char *path, json_t *value, json_t *flat)
{
    const char *dot = *path ? "." : "", *key;
    json_t *member;
    if (json_is_object(value)) {
        json_object_foreach (value, key, member)
            flatten(arena, sl_arena_format(arena, "%s%s%s", path, dot, key), member, flat);
    } else if (json_is_array(value)) {
        SL_JSON_EACH (element, value)
            flatten(arena, sl_arena_format(arena, "%s.%zu", path, element_index), element, flat);
    } else {
        json_object_set_new(flat, path,
                            sl_json_text(json_is_null(value) ? "" : sl_json_plain(arena, value)));
    }
}

json_t *appset_row_flat(sl_arena *arena, json_t *row)
{
    json_t *flat = sl_arena_json(arena, json_object());
    flatten(arena, "", row, flat);
    return flat;
}

json_t *appset_row_overlay(sl_arena *arena, json_t *under, json_t *over)
{
    if (!json_is_object(under) || !json_is_object(over))
        return over ? over : under;
    json_t *both = sl_arena_json(arena, json_copy(under)), *member;
    const char *key;
    json_object_foreach (over, key, member)
        json_object_set(both, key, appset_row_overlay(arena, json_object_get(under, key), member));
    return both;
}

int appset_row_add_values(const appset_generation *generation, sl_field *generator, json_t *row,
                          sl_error *err)
{
    json_t *values = sl_json_at(generator->value, "values");
    if (json_object_size(values) == 0)
        return 0;
    json_t *rendered = NULL;
    json_t *data = appset_row_overlay(generation->arena, row, generation->outer_row);
    int r = appset_generator_render(generation, sl_field_at(generator, "values"), values, data,
                                    &rendered, err);
    if (r < 0)
        return r;

    json_t *added = sl_arena_pack(generation->arena, "{s:O}", "values", rendered);
    json_object_update(
        row, appset_rows_nest(generation) ? added : appset_row_flat(generation->arena, added));
    return 0;
}

const char *appset_project_for(const appset_generation *generation, const sl_field *generator)
{
    return sl_or(sl_json_str(generator->value, "template", "spec", "project"),
                 sl_json_str(generation->spec->template, "spec", "project"));
}

const char *appset_normalized(sl_arena *arena, const char *text)
{
    char *name = sl_arena_alloc(arena, SL_MAX_NAME_LENGTH + 1);
    size_t length = 0;
    for (const unsigned char *c = (const unsigned char *)text; *c && length < SL_MAX_NAME_LENGTH;
         c++) {
        bool continues_a_character = (*c & 0xc0) == 0x80;
        if (!continues_a_character)
            name[length++] = (char)((*c < 0x80 && isalnum(*c)) || *c == '.' ? tolower(*c) : '-');
    }
    while (length > 0 && strchr("-.", name[length - 1]))
        name[--length] = '\0';
    return name + strspn(name, "-.");
}
