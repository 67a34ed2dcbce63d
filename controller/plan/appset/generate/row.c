#include "plan/appset/generate/row.h"

#include <ctype.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

#define MAX_NAME_LENGTH 253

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
    int r = sl_template_render_json(values, data, generation->spec->templating, &rendered, err);
    if (r < 0)
        return sl_error_wrap(err, r, "%s.values", sl_field_path(generator));

    json_t *added = sl_arena_pack(generation->arena, "{s:o}", "values", rendered);
    json_object_update(
        row, appset_rows_nest(generation) ? added : appset_row_flat(generation->arena, added));
    return 0;
}

const char *appset_normalized(sl_arena *arena, const char *text)
{
    char *name = sl_arena_alloc(arena, MAX_NAME_LENGTH + 1);
    size_t length = 0;
    for (const unsigned char *c = (const unsigned char *)text; *c && length < MAX_NAME_LENGTH;
         c++) {
        bool continues_a_character = (*c & 0xc0) == 0x80;
        if (!continues_a_character)
            name[length++] = (char)((*c < 0x80 && isalnum(*c)) || *c == '.' ? tolower(*c) : '-');
    }
    while (length > 0 && strchr("-.", name[length - 1]))
        name[--length] = '\0';
    return name + strspn(name, "-.");
}
