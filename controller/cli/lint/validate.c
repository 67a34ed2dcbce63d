/* The controller's validation stops at an object's first fault. To find the others, the faulty
 * field is taken out of a copy, and the copy is validated again. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/lint/lint.h"

#define MAX_ROUNDS 100

/* Both sets hold paths in the original object. */
typedef struct working_copy {
    sl_arena *arena;
    json_t *object;
    json_t *removed;
    json_t *thinned; /* the mappings and lists that have lost a member */
} working_copy;

/* The deepest field of an error's path that exists. */
typedef struct error_place {
    json_t *value, *holder; /* the holder is NULL for the whole object */
    const char *key;        /* NULL in a list */
    size_t index;
    const char *path, *holder_path; /* in the original object */
    const char *rest;               /* of the error; begins with ':' if the whole path exists */
} error_place;

static const char *original_item(const working_copy *copy, const char *list, size_t index)
{
    for (size_t i = 0;; i++) {
        const char *path = sl_arena_format(copy->arena, "%s[%zu]", list, i);
        if (!json_object_get(copy->removed, path) && index-- == 0)
            return path;
    }
}

static bool enter_item(const working_copy *copy, error_place *place)
{
    if (*place->rest != '[')
        return false;
    char *end = NULL;
    size_t index = strtoul(place->rest + 1, &end, 10);
    json_t *item = json_array_get(place->value, index);
    if (!item || *end != ']')
        return false;
    *place = (error_place){
        item,        place->value, NULL, index, original_item(copy, place->path, index),
        place->path, end + 1};
    return true;
}

/* A key may hold dots, so the longest that fits is taken. */
static bool enter_member(const working_copy *copy, error_place *place)
{
    const char *dot = place->holder ? "." : "", *text = sl_skip_prefix(place->rest, dot);
    const char *key, *best = NULL;
    json_t *member;
    if (!text)
        return false;
    json_object_foreach (place->value, key, member) {
        const char *after = sl_skip_prefix(text, key);
        if (!sl_empty(after) && strchr(".[:", *after) && (!best || strlen(key) > strlen(best)))
            best = key;
    }
    if (!best)
        return false;
    *place = (error_place){json_object_get(place->value, best),
                           place->value,
                           best,
                           0,
                           sl_arena_format(copy->arena, "%s%s%s", place->path, dot, best),
                           place->path,
                           text + strlen(best)};
    return true;
}

static error_place locate(const working_copy *copy, const char *error)
{
    error_place place = {copy->object, .path = "", .rest = error};
    while (enter_item(copy, &place) || enter_member(copy, &place))
        continue;
    return place;
}

static bool in_scope(const error_place *place, lint_scope scope)
{
    if (scope == LINT_ALL)
        return true;
    if (sl_skip_prefix(place->rest, ": is not supported"))
        return !strstr(sl_or(place->key, ""), "{{");
    if (scope == LINT_UNSUPPORTED)
        return false;
    /* A text stays a text, whatever its tags become. */
    for (const char *const *type =
             SL_STRINGS("true or false", "a list", "a mapping", "a whole number");
         *type; type++)
        if (sl_equal(sl_skip_prefix(place->rest, ": must be "), *type))
            return true;
    return !strstr(sl_or(json_string_value(place->value), ""), "{{");
}

static void take_out(working_copy *copy, const error_place *place)
{
    json_object_set_new(copy->removed, place->path, json_true());
    json_object_set_new(copy->thinned, place->holder_path, json_true());
    if (place->key)
        json_object_del(place->holder, sl_arena_strdup(copy->arena, place->key));
    else
        json_array_remove(place->holder, place->index);
}

/* Whether the error says that its field needs one that has been taken out. */
static bool needs_removed_field(const working_copy *copy, const error_place *place)
{
    const char *path;
    json_t *value;
    json_object_foreach (copy->removed, path, value) {
        const char *dot = strrchr(path, '.');
        for (const char *const *verb = SL_STRINGS("need", "needs"); dot && *verb; verb++)
            if (sl_ends_with(place->rest, sl_arena_format(copy->arena, " %s %s", *verb, dot + 1)) &&
                strncmp(place->path, path, (size_t)(dot - path + 1)) == 0)
                return true;
    }
    return false;
}

/* Each round has an arena of its own, since one round of a large set takes megabytes. */
static int validate_once(json_t *object, lint_validate_fn *validate, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    return validate(&arena, object, err);
}

void lint_validate(lint_subject *subject, json_t *object, lint_validate_fn *validate,
                   lint_scope scope)
{
    sl_error err;
    if (validate_once(object, validate, &err) >= 0)
        return;

    SL_AUTO_ARENA arena = {0};
    working_copy copy = {&arena, sl_arena_json(&arena, json_deep_copy(object)),
                         sl_arena_pack(&arena, "{}"), sl_arena_pack(&arena, "{}")};
    for (int round = 0; round < MAX_ROUNDS; round++) {
        error_place place = locate(&copy, err.text);
        bool caused_by_removal =
            json_object_get(copy.thinned, place.path) || needs_removed_field(&copy, &place);
        if (!caused_by_removal && in_scope(&place, scope))
            lint_fault(subject, "%s%s", place.path, place.rest);
        if (!place.holder)
            return;
        take_out(&copy, &place);
        if (validate_once(copy.object, validate, &err) >= 0)
            return;
    }
}
