#include "api/meta.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

bool sl_is_valid_name(const char *text)
{
    size_t length = strlen(text);
    return length > 0 && length <= SL_MAX_NAME_LENGTH && sl_has_only(text, SL_NAME_CHARACTERS) &&
           !strchr("-.", text[0]) && !strchr("-.", text[length - 1]) && !strstr(text, "..") &&
           !strstr(text, "-.") && !strstr(text, ".-");
}

const char *sl_name(const json_t *object)
{
    return sl_json_str(object, "metadata", "name");
}

const char *sl_namespace(const json_t *object)
{
    return sl_json_str(object, "metadata", "namespace");
}

const char *sl_uid(const json_t *object)
{
    return sl_json_str(object, "metadata", "uid");
}

const char *sl_label(const json_t *object, const char *key)
{
    return sl_json_str(object, "metadata", "labels", key);
}

const char *sl_annotation(const json_t *object, const char *key)
{
    return sl_json_str(object, "metadata", "annotations", key);
}

int64_t sl_generation(const json_t *object)
{
    return sl_json_int(object, "metadata", "generation");
}

int64_t sl_created_ms(const json_t *object)
{
    return sl_json_time(object, "metadata", "creationTimestamp");
}

uint64_t sl_version(const json_t *object)
{
    return strtoull(sl_or(sl_json_str(object, "metadata", "resourceVersion"), "0"), NULL, 10);
}

bool sl_being_deleted(const json_t *object)
{
    return sl_json_at(object, "metadata", "deletionTimestamp") != NULL;
}

static bool contains(const json_t *strings, const char *text)
{
    SL_JSON_EACH (element, strings)
        if (sl_equal(json_string_value(element), text))
            return true;
    return false;
}

static const char *suffix_after(const json_t *finalizer, const char *name)
{
    const char *rest = sl_skip_prefix(json_string_value(finalizer), name);
    return rest && (!*rest || *rest == '/') ? rest : NULL;
}

const char *sl_finalizer(const json_t *object, const char *name)
{
    SL_JSON_EACH (finalizer, sl_json_at(object, "metadata", "finalizers"))
        if (suffix_after(finalizer, name))
            return suffix_after(finalizer, name);
    return NULL;
}

void sl_set_finalizer(json_t *object, const char *name, bool present)
{
    if (present == (sl_finalizer(object, name) != NULL))
        return;
    json_auto_t *kept = json_array();
    SL_JSON_EACH (finalizer, sl_json_at(object, "metadata", "finalizers"))
        if (!suffix_after(finalizer, name))
            json_array_append(kept, finalizer);
    if (present)
        json_array_append_new(kept, json_string(name));
    sl_json_set(sl_json_ensure(object, "metadata"), "finalizers", kept);
}

json_t *sl_controller_of(const json_t *object)
{
    const json_t *owners = sl_json_at(object, "metadata", "ownerReferences");
    SL_JSON_EACH (owner, owners)
        if (sl_json_bool(owner, "controller"))
            return owner;
    return NULL;
}

bool sl_is_controlled_by(const json_t *object, const char *uid)
{
    return sl_equal(sl_json_str(sl_controller_of(object), "uid"), uid);
}

void sl_set_controller(json_t *object, const json_t *owner)
{
    json_object_set_new(sl_json_ensure(object, "metadata"), "ownerReferences",
                        json_pack("[{s:s?, s:s?, s:s?, s:s?, s:b, s:b}]", "apiVersion",
                                  sl_json_str(owner, "apiVersion"), "kind",
                                  sl_json_str(owner, "kind"), "name", sl_name(owner), "uid",
                                  sl_uid(owner), "controller", true, "blockOwnerDeletion", true));
}

json_t *sl_condition(const json_t *object, const char *type)
{
    return sl_json_find(sl_json_at(object, "status", "conditions"), "type", type);
}

json_t *sl_condition_that_is(const json_t *object, const char *type, const char *status)
{
    json_t *condition = sl_condition(object, type);
    return sl_equal(sl_json_str(condition, "status"), status) ? condition : NULL;
}

char *sl_secret_value(const json_t *secret, const char *key)
{
    return sl_base64_decode(sl_json_str(secret, "data", key), NULL);
}

static bool expression_matches(const json_t *expression, const json_t *labels)
{
    const char *relation = sl_json_str(expression, "operator");
    const char *value = sl_json_str(labels, sl_or(sl_json_str(expression, "key"), ""));
    bool listed = value && contains(sl_json_at(expression, "values"), value);

    if (sl_equal(relation, "In"))
        return listed;
    if (sl_equal(relation, "NotIn"))
        return !listed;
    return sl_equal(relation, value ? "Exists" : "DoesNotExist");
}

bool sl_selector_matches(const json_t *selector, const json_t *labels)
{
    json_t *wanted = sl_json_at(selector, "matchLabels");
    const char *key;
    json_t *value;
    json_object_foreach (wanted, key, value)
        if (!json_equal(value, json_object_get(labels, key)))
            return false;

    const json_t *expressions = sl_json_at(selector, "matchExpressions");
    SL_JSON_EACH (expression, expressions)
        if (!expression_matches(expression, labels))
            return false;
    return true;
}

static const char *expression_text(sl_arena *arena, const json_t *expression)
{
    const char *key = sl_or(sl_json_str(expression, "key"), "");
    const char *relation = sl_json_str(expression, "operator");
    if (sl_equal(relation, "Exists"))
        return key;
    if (sl_equal(relation, "DoesNotExist"))
        return sl_arena_format(arena, "!%s", key);

    sl_strings values = {0};
    SL_JSON_EACH (value, sl_json_at(expression, "values"))
        *SL_PUSH(arena, values) = sl_or(json_string_value(value), "");
    sl_sort(values);
    return sl_arena_format(arena, "%s %s (%s)", key, sl_equal(relation, "In") ? "in" : "notin",
                           sl_join(arena, values, ","));
}

char *sl_selector_text(const json_t *selector)
{
    SL_AUTO_ARENA arena = {0};
    sl_strings terms = {0};
    json_t *labels = sl_json_at(selector, "matchLabels");
    const char *key;
    json_t *value;
    json_object_foreach (labels, key, value)
        *SL_PUSH(&arena, terms) =
            sl_arena_format(&arena, "%s=%s", key, sl_or(json_string_value(value), ""));
    SL_JSON_EACH (expression, sl_json_at(selector, "matchExpressions"))
        *SL_PUSH(&arena, terms) = expression_text(&arena, expression);
    sl_sort(terms);
    return sl_strdup(sl_join(&arena, terms, ","));
}
