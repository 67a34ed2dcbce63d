/* json.h: what jansson leaves out. Getters lend and accept NULL; everything else returns a new
 * reference or a string to free. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/encode.h"
#include "base/error.h"

#define SL_JSON_MAX_DEPTH 2048
#define SL_JSON_MAX_VALUES 250000 /* which take some 64 MiB at the worst */
/* sl_json_int() reads a number beyond this, on either side, as 0. Whatever a status holds, counting
 * on from it or turning its seconds into milliseconds then cannot overflow. */
#define SL_JSON_MAX_INT (INT64_C(1) << 53)

/* Any JSON value within those limits. Strings may hold NULs. An integer beyond 64 bits becomes a
 * real. */
int sl_json_parse(const char *text, size_t length, json_t **ret, sl_error *err);
/* The same, but NULL for any error. */
json_t *sl_json_load(const char *text);
/* For what sl_json_dump() wrote, which may be as large and as deep as an API server allows. */
json_t *sl_json_load_stored(const char *text);
/* The same for what an API server sent: an object, a list or a watch event. It leaves out
 * managedFields. */
json_t *sl_json_load_reply(const char *text, size_t length);
/* Compact, keys in their own order. "null" for NULL. */
char *sl_json_dump(const json_t *value) SL_NONNULL;
/* A string as it is, a real to 15 digits, and anything else as JSON. It lives as long as both. */
const char *sl_json_plain(sl_arena *arena, const json_t *value);
/* Of the compact text with sorted keys. */
sl_digest sl_json_digest(const json_t *value);

/* The value under a path of keys: sl_json_at(pod, "spec", "containers"). What is absent, null or of
 * another type gives NULL, 0 or false. To read what people wrote, use api/field.h instead. */
json_t *sl_json_walk(const json_t *value, const char *const *keys);
#define sl_json_at(value, ...) sl_json_walk(value, SL_STRINGS(__VA_ARGS__))
#define sl_json_str(value, ...) json_string_value(sl_json_at(value, __VA_ARGS__))
#define sl_json_int(value, ...) sl_json_to_safe_int(sl_json_at(value, __VA_ARGS__))
#define sl_json_bool(value, ...) sl_json_to_bool(sl_json_at(value, __VA_ARGS__))
#define sl_json_time(value, ...) sl_time_parse(sl_json_str(value, __VA_ARGS__))
int64_t sl_json_to_int(const json_t *value);
int64_t sl_json_to_safe_int(const json_t *value);
bool sl_json_to_bool(const json_t *value);

/* The object under a path of keys, made where it is missing. Lent. */
json_t *sl_json_make(json_t *object, const char *const *keys);
#define sl_json_ensure(object, ...) sl_json_make(object, SL_STRINGS(__VA_ARGS__))

/* The same for the array under one key. */
json_t *sl_json_ensure_array(json_t *object, const char *key);

/* The first element of array whose `key` is the string `text`. */
json_t *sl_json_find(const json_t *array, const char *key, const char *text);

/* Declares `element` and walks an array, or nothing if it is none. */
#define SL_JSON_EACH(element, array)                                                               \
    for (size_t element##_index = 0, element##_more = 1; element##_more; element##_more = 0)       \
        for (json_t * (element); ((element) = json_array_get(array, element##_index));             \
             element##_index++)

/* Like json_string(), but never NULL: bad UTF-8 is repaired. */
json_t *sl_json_text(const char *text);

/* Setters that, like Go's omitempty, remove the key instead of writing "", 0, false, [] or {}. */
void sl_json_set_str(json_t *object, const char *key, const char *text);
void sl_json_set_int(json_t *object, const char *key, int64_t number);
void sl_json_set_bool(json_t *object, const char *key, bool flag);
void sl_json_set_time(json_t *object, const char *key, int64_t ms);
/* Takes a reference of its own. */
void sl_json_set(json_t *object, const char *key, json_t *value);

/* Like json_equal(), but 1 equals 1.0, and NULL equals null. */
bool sl_json_equal(const json_t *a, const json_t *b);

/* Whether more than that many arrays and objects lie within each other. */
bool sl_json_is_deeper_than(json_t *value, size_t depth);

/* RFC 7386 merge patches. The diff is NULL when there is nothing to change; a null member of `to`
 * counts as absent. Results share no memory with the arguments. */
json_t *sl_json_merge(const json_t *target, const json_t *patch);
json_t *sl_json_diff(const json_t *from, const json_t *to);
