#include "api/field.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "lang/glob.h"

static sl_field *field_new(sl_arena *arena, sl_field *parent, json_t *value)
{
    sl_field *field = SL_NEW(arena, sl_field, 1);
    *field = (sl_field){json_is_null(value) ? NULL : value, arena, .parent = parent};
    return field;
}

sl_field *sl_field_root(sl_arena *arena, json_t *value)
{
    return field_new(arena, NULL, value);
}

/* Whether the field is present and of the right type. */
static bool expect(sl_field *field, bool right_type, const char *description)
{
    if (field->value && !right_type)
        sl_field_fail(field, "must be %s", description);
    return field->value && right_type;
}

sl_field *sl_field_at(sl_field *object, const char *key)
{
    if (!key)
        return object;
    expect(object, json_is_object(object->value), "a mapping");
    sl_field *member = field_new(object->arena, object, json_object_get(object->value, key));
    member->key = key;
    return member;
}

size_t sl_field_count(sl_field *array)
{
    expect(array, json_is_array(array->value), "a list");
    return json_array_size(array->value);
}

/* Each item costs work in every pass, and that must not hold up other objects. */
size_t sl_field_count_at_most(sl_field *array, size_t limit)
{
    if (sl_field_count(array) <= limit)
        return sl_field_count(array);
    sl_field_fail(array, "has more than %zu items", limit);
    return 0;
}

sl_field *sl_field_item(sl_field *array, size_t index)
{
    sl_field *item = field_new(array->arena, array, json_array_get(array->value, index));
    item->index = index;
    return item;
}

const char *sl_field_str(sl_field *object, const char *key, const char *fallback)
{
    sl_field *field = sl_field_at(object, key);
    bool present = expect(field, json_is_string(field->value), "a string; put it in quotes");
    return present ? json_string_value(field->value) : fallback;
}

bool sl_field_bool(sl_field *object, const char *key, bool fallback)
{
    sl_field *field = sl_field_at(object, key);
    bool present = expect(field, json_is_boolean(field->value), "true or false");
    return present ? json_is_true(field->value) : fallback;
}

int64_t sl_field_int(sl_field *object, const char *key, int64_t fallback, int64_t min, int64_t max)
{
    sl_field *field = sl_field_at(object, key);
    int64_t number = sl_json_to_int(field->value);
    bool whole = json_is_number(field->value) && (double)number == json_number_value(field->value);
    if (!expect(field, whole, "a whole number"))
        return fallback;
    if (number >= min && number <= max)
        return number;
    sl_field_fail(field, "%" PRId64 " is not between %" PRId64 " and %" PRId64, number, min, max);
    return fallback;
}

int64_t sl_field_duration(sl_field *object, const char *key, int64_t fallback_ms)
{
    sl_field *field = sl_field_at(object, key);
    if (json_is_number(field->value))
        return sl_field_int(field, NULL, 0, 0, INT32_MAX) * SL_SECOND;
    const char *text = sl_field_str(field, NULL, NULL);
    if (sl_empty(text))
        return fallback_ms;

    int64_t number = 0;
    if (sl_parse_int(text, &number) && number >= 0 && number <= INT32_MAX)
        return number * SL_SECOND;
    sl_error why;
    if (sl_duration_parse(text, &number, &why) < 0)
        sl_field_fail(field, "%s", why.text);
    else if (number < 0)
        sl_field_fail(field, "must not be negative");
    else
        return number;
    return fallback_ms;
}

const char *sl_field_required(sl_field *object, const char *key)
{
    sl_field *field = sl_field_at(object, key);
    const char *text = sl_field_str(field, NULL, "");
    if (!*text)
        sl_field_fail(field, "is required");
    return text;
}

int sl_field_choice(sl_field *object, const char *key, int fallback, const char *const *choices)
{
    sl_field *field = sl_field_at(object, key);
    const char *text = sl_field_str(field, NULL, NULL);
    if (sl_empty(text))
        return fallback;
    sl_strings names = {0};
    for (int i = 0; choices[i]; i++) {
        if (sl_equal(text, choices[i]))
            return i;
        *SL_PUSH(field->arena, names) = choices[i];
    }
    sl_field_fail(field, "\"%.64s\" is not one of %s", text, sl_join(field->arena, names, ", "));
    return fallback;
}

sl_strings sl_field_strings(sl_field *object, const char *key)
{
    sl_field *array = sl_field_at(object, key);
    sl_strings strings = {0};
    for (size_t i = 0; i < sl_field_count(array); i++)
        *SL_PUSH(array->arena, strings) = sl_field_str(sl_field_item(array, i), NULL, "");
    return strings;
}

const char *sl_field_glob(sl_field *object, const char *key)
{
    sl_field *field = sl_field_at(object, key);
    const char *pattern = sl_field_str(field, NULL, NULL);
    if (!sl_glob_valid(pattern))
        sl_field_fail(field, "\"%.200s\" is not a valid pattern: check its brackets and braces",
                      pattern);
    return pattern;
}

sl_strings sl_field_globs(sl_field *object, const char *key)
{
    sl_field *array = sl_field_at(object, key);
    for (size_t i = 0; i < sl_field_count(array); i++)
        sl_field_glob(sl_field_item(array, i), NULL);
    return sl_field_strings(object, key);
}

json_t *sl_field_string_map(sl_field *object, const char *key)
{
    sl_field *map = sl_field_at(object, key);
    if (!expect(map, json_is_object(map->value), "a mapping"))
        return NULL;
    const char *name;
    json_t *value;
    json_object_foreach (map->value, name, value)
        if (!json_is_string(value))
            sl_field_str(map, name, NULL);
    return map->value;
}

json_t *sl_field_selector(sl_field *object, const char *key)
{
    sl_field *selector = sl_field_at(object, key);
    sl_field_only(selector, SL_STRINGS("matchLabels", "matchExpressions"));
    sl_field_string_map(selector, "matchLabels");

    sl_field *expressions = sl_field_at(selector, "matchExpressions");
    for (size_t i = 0; i < sl_field_count(expressions); i++) {
        sl_field *expression = sl_field_item(expressions, i);
        sl_field_only(expression, SL_STRINGS("key", "operator", "values"));
        sl_field_required(expression, "key");
        sl_field_required(expression, "operator");
        sl_field_choice(expression, "operator", 0,
                        SL_STRINGS("In", "NotIn", "Exists", "DoesNotExist"));
        sl_field_strings(expression, "values");
    }
    return selector->value;
}

typedef int paths_parser(sl_arena *arena, const char *text, const sl_field_paths **ret,
                         sl_error *err);

static void add_paths(sl_field *list, paths_parser *parse, sl_field_paths_list *all)
{
    for (size_t i = 0; i < sl_field_count(list); i++) {
        sl_field *item = sl_field_item(list, i);
        const sl_field_paths *paths = NULL;
        sl_error why;
        if (parse(list->arena, sl_field_required(item, NULL), &paths, &why) < 0)
            sl_field_fail(item, "%s", why.text);
        else
            *SL_PUSH(list->arena, *all) = paths;
    }
}

sl_field_paths_list sl_field_ignored_paths(sl_field *object)
{
    sl_field_paths_list all = {0};
    add_paths(sl_field_at(object, "jsonPointers"), sl_field_paths_from_pointer, &all);
    add_paths(sl_field_at(object, "jqPathExpressions"), sl_field_paths_from_jq, &all);
    return all;
}

sl_int_or_percent sl_field_int_or_percent(sl_field *object, const char *key,
                                          sl_int_or_percent fallback)
{
    sl_field *field = sl_field_at(object, key);
    if (!field->value)
        return fallback;
    const char *text = json_string_value(field->value);
    if (!text)
        return (sl_int_or_percent){.value = sl_field_int(field, NULL, 0, 0, INT32_MAX)};

    sl_int_or_percent quantity = {.percent = sl_ends_with(text, "%")};
    const char *digits = sl_arena_strndup(field->arena, text, strlen(text) - quantity.percent);
    if (sl_parse_int(digits, &quantity.value) && quantity.value >= 0 && quantity.value <= INT32_MAX)
        return quantity;
    sl_field_fail(field, "\"%.64s\" is neither a count nor a percentage such as 25%%", text);
    return fallback;
}

int64_t sl_int_or_percent_of(sl_int_or_percent quantity, int64_t total, bool round_up)
{
    return quantity.percent ? (quantity.value * total + (round_up ? 99 : 0)) / 100 : quantity.value;
}

void sl_field_only(sl_field *object, const char *const *keys)
{
    expect(object, json_is_object(object->value), "a mapping");
    const char *key;
    json_t *value;
    json_object_foreach (object->value, key, value)
        if (!json_is_null(value) && !sl_one_of(key, keys))
            sl_field_fail(sl_field_at(object, key), "is not supported");
}

const char *sl_field_path(const sl_field *field)
{
    if (!field->parent)
        return "";
    const char *above = sl_field_path(field->parent);
    if (!field->key)
        return sl_arena_format(field->arena, "%s[%zu]", above, field->index);
    return sl_arena_format(field->arena, "%s%s%s", above, *above ? "." : "", field->key);
}

void sl_field_fail(sl_field *field, const char *format, ...)
{
    sl_field *root = field;
    while (root->parent)
        root = root->parent;
    if (root->error)
        return;

    va_list args;
    va_start(args, format);
    const char *cause = sl_arena_vformat(field->arena, format, args);
    va_end(args);
    const char *path = sl_field_path(field);
    root->error = sl_arena_format(field->arena, "%s%s%s", path, *path ? ": " : "", cause);
}

int sl_field_check(const sl_field *field, sl_error *err)
{
    while (field->parent)
        field = field->parent;
    return field->error ? sl_error_set(err, -EINVAL, "%s", field->error) : 0;
}
