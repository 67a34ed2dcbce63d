/* field_paths.h: the places in an object that `jsonPointers` and `jqPathExpressions` name. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

typedef struct sl_field_paths sl_field_paths;

/* For both, *ret lives as long as the arena. */

/* RFC 6901: "/metadata/annotations/example.com~1owner". */
int sl_field_paths_from_pointer(sl_arena *arena, const char *text, const sl_field_paths **ret,
                                sl_error *err);
/* The part of jq that names places: .a, ."a", ["a"], [0], [], ?, | and select(.a.b == VALUE), with
 * != too. A whole jq could run for ever, which no planner may. */
int sl_field_paths_from_jq(sl_arena *arena, const char *text, const sl_field_paths **ret,
                           sl_error *err);

/* Removes those places from `value`. */
void sl_field_paths_remove(const sl_field_paths *path, json_t *value);

/* Copies what `from` has in those places into `to`, making objects on the way where need be.
 * Elements of lists correspond by their "name" if they have one, else by position; one that `to`
 * lacks is not added. */
void sl_field_paths_copy(const sl_field_paths *path, const json_t *from, json_t *to);
