#include <string.h>

#include "base/json.h"
#include "base/yaml.h"
#include "plan/appset/generate/row.h"

static int add_rows(const appset_generation *generation, json_t *elements, const sl_field *field,
                    json_t *rows, sl_error *err)
{
    const char *path = sl_field_path(field);
    int r = appset_generator_spend(generation, field, elements, err);
    if (r < 0)
        return r;
    if (elements && !json_is_null(elements) && !json_is_array(elements))
        return sl_error_set(err, -EINVAL, "%s: must be a list", path);
    SL_JSON_EACH (element, elements) {
        if (!json_is_object(element))
            return sl_error_set(err, -EINVAL, "%s[%zu]: must be a mapping", path, element_index);
        json_array_append(rows, appset_rows_nest(generation)
                                    ? element
                                    : appset_row_flat(generation->arena, element));
    }
    return 0;
}

int appset_generate_list(appset_generation *generation, sl_field *generator, json_t *rows,
                         sl_error *err)
{
    sl_field *elements = sl_field_at(generator, "elements");
    int r = add_rows(generation, elements->value, elements, rows, err);
    sl_field *yaml = sl_field_at(generator, "elementsYaml");
    const char *text = json_string_value(yaml->value);
    if (r < 0 || !text)
        return r;

    json_auto_t *parsed = NULL;
    r = sl_yaml_parse(text, strlen(text), &parsed, err);
    if (r < 0)
        return sl_error_wrap(err, r, "%s", sl_field_path(yaml));
    return add_rows(generation, parsed, yaml, rows, err);
}
