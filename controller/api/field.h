/* field.h: reads what people wrote into typed structs, with errors that name the field.
 *
 * The first error is remembered and later reads go on with their fallbacks, so a parser is a plain
 * list of fields with one check at its end:
 *
 *     sl_field *spec = sl_field_at(sl_field_root(arena, object), "spec");
 *     sl_field_only(spec, SL_STRINGS("replicas", "soak"));
 *     out.replicas = sl_field_int(spec, "replicas", 1, 0, INT32_MAX);
 *     out.soak_ms = sl_field_duration(spec, "soak", 0);
 *     return sl_field_check(spec, err);   // spec.soak: "10x" is not a duration ...
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "lang/field_paths.h"

typedef struct sl_field {
    json_t *value; /* NULL if absent or null */
    sl_arena *arena;
    struct sl_field *parent;
    const char *key; /* NULL for an element of an array */
    size_t index;
    const char *error; /* on the root: the first, as "path: cause" */
} sl_field;

sl_field *sl_field_root(sl_arena *arena, json_t *value) SL_NONNULL;
/* A member of an object. */
sl_field *sl_field_at(sl_field *object, const char *key) SL_NONNULL;
/* The length of an array, 0 if it is absent; and one of its elements. */
size_t sl_field_count(sl_field *array);
sl_field *sl_field_item(sl_field *array, size_t index) SL_NONNULL;
/* A longer array is an error, and gives 0. */
size_t sl_field_count_at_most(sl_field *array, size_t limit);

/* Each reads a member of `object`, or with a NULL key the field itself. It gives the fallback when
 * the value is absent, and when it is wrong, which is an error. */
const char *sl_field_str(sl_field *object, const char *key, const char *fallback);
bool sl_field_bool(sl_field *object, const char *key, bool fallback);
int64_t sl_field_int(sl_field *object, const char *key, int64_t fallback, int64_t min, int64_t max);
/* Milliseconds, from a Go duration or a number of seconds. Never negative. */
int64_t sl_field_duration(sl_field *object, const char *key, int64_t fallback_ms);
/* A string that must be there and not be empty; "" after an error. */
const char *sl_field_required(sl_field *object, const char *key) SL_NONNULL;
/* The index of the string among `choices`. */
int sl_field_choice(sl_field *object, const char *key, int fallback, const char *const *choices);
sl_strings sl_field_strings(sl_field *object, const char *key);
/* For lang/glob.h. A malformed pattern is an error, since one that denies would deny nothing. */
const char *sl_field_glob(sl_field *object, const char *key);
sl_strings sl_field_globs(sl_field *object, const char *key);
/* An object whose members are all strings, such as labels; NULL if absent. */
json_t *sl_field_string_map(sl_field *object, const char *key);
/* A LabelSelector with known operators, for sl_selector_matches(); NULL if absent. */
json_t *sl_field_selector(sl_field *object, const char *key);

/* What an object's `jsonPointers` and `jqPathExpressions` name. */
typedef SL_LIST(const sl_field_paths *) sl_field_paths_list;
sl_field_paths_list sl_field_ignored_paths(sl_field *object);

/* Kubernetes' "3" or "25%". */
typedef struct sl_int_or_percent {
    int64_t value;
    bool percent;
} sl_int_or_percent;
sl_int_or_percent sl_field_int_or_percent(sl_field *object, const char *key,
                                          sl_int_or_percent fallback);
int64_t sl_int_or_percent_of(sl_int_or_percent quantity, int64_t total, bool round_up);

/* Any other member is an error: what Sluice does not implement is refused, never ignored. */
void sl_field_only(sl_field *object, const char *const *keys);
void sl_field_fail(sl_field *field, const char *format, ...) SL_PRINTF(2, 3);

/* "spec.steps[2].pause" */
const char *sl_field_path(const sl_field *field) SL_NONNULL;
/* -EINVAL and the first error anywhere under the field's root, or 0. */
int sl_field_check(const sl_field *field, sl_error *err);
