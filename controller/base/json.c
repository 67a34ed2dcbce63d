#include "base/json.h"

#include <string.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/json_read.h"
#include "base/json_write.h"
#include "base/text.h"

/* An API server takes 10,000 levels, and a list or a status adds a few. */
#define MAX_STORED_DEPTH 10100

static const sl_json_rules foreign = {SL_JSON_MAX_DEPTH, SL_JSON_MAX_VALUES};
static const sl_json_rules stored = {MAX_STORED_DEPTH, SIZE_MAX};
static const sl_json_rules reply = {MAX_STORED_DEPTH, SIZE_MAX, .from_cluster = true};

static int explain(const char *text, size_t length, sl_error *err)
{
    if (length && memchr(text, '\0', length)) /* jansson overlooks a NUL after a number */
        return sl_error_set(err, -EINVAL, "not JSON: it holds a NUL byte");
    json_error_t why;
    size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;
    json_decref(json_loadb(text ? text : "", length, flags, &why));
    /* jansson quotes the input, which may be a secret. */
    char *quote = strstr(why.text, " near '");
    if (quote)
        *quote = '\0';
    return sl_error_set(err, -EINVAL, "not JSON: line %d, column %d: %s", why.line, why.column,
                        why.text);
}

int sl_json_parse(const char *text, size_t length, json_t **ret, sl_error *err)
{
    int r = sl_json_read(text, length, foreign, ret);
    if (r == -E2BIG)
        return sl_error_set(err, r, "the JSON has more than %d values", SL_JSON_MAX_VALUES);
    if (r == -ELOOP)
        return sl_error_set(err, -EINVAL, "the JSON is nested deeper than %d", SL_JSON_MAX_DEPTH);
    return r < 0 ? explain(text, length, err) : 0;
}

json_t *sl_json_load(const char *text)
{
    json_t *value = NULL;
    sl_json_read(text, strlen(sl_or(text, "")), foreign, &value);
    return value;
}

json_t *sl_json_load_stored(const char *text)
{
    json_t *value = NULL;
    sl_json_read(text, strlen(sl_or(text, "")), stored, &value);
    return value;
}

json_t *sl_json_load_reply(const char *text, size_t length)
{
    json_t *value = NULL;
    sl_json_read(text, length, reply, &value);
    return value;
}

static char *dump(const json_t *value, bool sort_keys)
{
    sl_buf out = {0};
    sl_json_write(&out, value, sort_keys);
    return sl_buf_take(&out);
}

char *sl_json_dump(const json_t *value)
{
    return dump(value, false);
}

sl_digest sl_json_digest(const json_t *value)
{
    SL_AUTO_FREE char *text = dump(value, true);
    return sl_sha256(text, strlen(text));
}

const char *sl_json_plain(sl_arena *arena, const json_t *value)
{
    if (json_is_real(value))
        return sl_arena_format(arena, "%.15g", json_real_value(value));
    return json_is_string(value) ? json_string_value(value)
                                 : sl_arena_own(arena, sl_json_dump(value));
}

json_t *sl_json_walk(const json_t *value, const char *const *keys)
{
    json_t *found = NULL;
    for (; *keys; keys++)
        value = found = json_object_get(value, *keys);
    return json_is_null(found) ? NULL : found;
}

int64_t sl_json_to_int(const json_t *value)
{
    if (json_is_integer(value))
        return json_integer_value(value);
    double real = json_real_value(value);
    return real > -9e18 && real < 9e18 ? (int64_t)real : 0;
}

int64_t sl_json_to_safe_int(const json_t *value)
{
    int64_t number = sl_json_to_int(value);
    return number >= -SL_JSON_MAX_INT && number <= SL_JSON_MAX_INT ? number : 0;
}

bool sl_json_to_bool(const json_t *value)
{
    return json_is_true(value);
}

json_t *sl_json_make(json_t *object, const char *const *keys)
{
    for (; *keys; keys++) {
        if (!json_is_object(json_object_get(object, *keys)))
            json_object_set_new(object, *keys, json_object());
        object = json_object_get(object, *keys);
    }
    return object;
}

json_t *sl_json_ensure_array(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

json_t *sl_json_find(const json_t *array, const char *key, const char *text)
{
    SL_JSON_EACH (element, array)
        if (sl_equal(sl_json_str(element, key), text))
            return element;
    return NULL;
}

json_t *sl_json_text(const char *text)
{
    json_t *value = json_string(sl_or(text, ""));
    if (value)
        return value;
    SL_AUTO_FREE char *repaired = sl_strdup(text);
    sl_utf8_repair(repaired);
    return json_string(repaired);
}

static void set_or_remove(json_t *object, const char *key, json_t *stolen)
{
    if (stolen)
        json_object_set_new(object, key, stolen);
    else
        json_object_del(object, key);
}

void sl_json_set_str(json_t *object, const char *key, const char *text)
{
    set_or_remove(object, key, sl_empty(text) ? NULL : sl_json_text(text));
}

void sl_json_set_int(json_t *object, const char *key, int64_t number)
{
    set_or_remove(object, key, number ? json_integer(number) : NULL);
}

void sl_json_set_bool(json_t *object, const char *key, bool flag)
{
    set_or_remove(object, key, flag ? json_true() : NULL);
}

void sl_json_set_time(json_t *object, const char *key, int64_t ms)
{
    set_or_remove(object, key, ms ? json_string(sl_time_format(ms).text) : NULL);
}

void sl_json_set(json_t *object, const char *key, json_t *value)
{
    bool empty = json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0) ||
                 (json_is_object(value) && json_object_size(value) == 0);
    set_or_remove(object, key, empty ? NULL : json_incref(value));
}

static bool absent(const json_t *value)
{
    return !value || json_is_null(value);
}

static bool members_equal(const json_t *a, const json_t *b)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)a, key, value)
        if (!sl_json_equal(value, json_object_get(b, key)))
            return false;
    json_object_foreach ((json_t *)b, key, value)
        if (!json_object_get(a, key) && !absent(value))
            return false;
    return true;
}

static bool elements_equal(const json_t *a, const json_t *b)
{
    if (json_array_size(a) != json_array_size(b))
        return false;
    for (size_t i = 0; i < json_array_size(a); i++)
        if (!sl_json_equal(json_array_get(a, i), json_array_get(b, i)))
            return false;
    return true;
}

bool sl_json_equal(const json_t *a, const json_t *b)
{
    if (absent(a) || absent(b))
        return absent(a) && absent(b);
    if (json_is_object(a) && json_is_object(b))
        return members_equal(a, b);
    if (json_is_array(a) && json_is_array(b))
        return elements_equal(a, b);
    if (json_is_number(a) && json_is_number(b) && json_typeof(a) != json_typeof(b))
        return json_number_value(a) == json_number_value(b);
    return json_equal(a, b);
}

/* Steals target, which nothing else refers to. */
static json_t *merge_into(json_t *target, const json_t *patch)
{
    if (!json_is_object(patch) || !json_is_object(target)) {
        json_decref(target);
        if (!json_is_object(patch))
            return json_deep_copy(patch);
        target = json_object();
    }
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)patch, key, value) {
        json_t *old = json_object_get(target, key);
        set_or_remove(target, key, absent(value) ? NULL : merge_into(json_incref(old), value));
    }
    return target;
}

json_t *sl_json_merge(const json_t *target, const json_t *patch)
{
    json_t *copy = json_deep_copy(target);
    return patch ? merge_into(copy, patch) : copy;
}

json_t *sl_json_diff(const json_t *from, const json_t *to)
{
    if (!json_is_object(from) || !json_is_object(to)) {
        if (sl_json_equal(from, to))
            return NULL;
        return to ? json_deep_copy(to) : json_null();
    }

    json_auto_t *patch = json_object();
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)to, key, value)
        set_or_remove(patch, key, sl_json_diff(json_object_get(from, key), value));
    json_object_foreach ((json_t *)from, key, value)
        if (!json_object_get(to, key) && !absent(value))
            json_object_set_new(patch, key, json_null());
    return json_object_size(patch) ? json_incref(patch) : NULL;
}

bool sl_json_is_deeper_than(json_t *value, size_t depth)
{
    if (depth == 0)
        return json_is_array(value) || json_is_object(value);
    SL_JSON_EACH (item, value)
        if (sl_json_is_deeper_than(item, depth - 1))
            return true;
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        if (sl_json_is_deeper_than(member, depth - 1))
            return true;
    return false;
}
