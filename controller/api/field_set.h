/* field_set.h: the sets of fields in metadata.managedFields, in Kubernetes' form FieldsV1.
 *
 *     {"f:spec": {"f:replicas": {}, "f:ports": {"k:{\"port\":80}": {".": {}, "f:port": {}}}}}
 *
 * Each key is a step: to a member (f:), or to an element by its keys (k:) or its value (v:). A step
 * with nothing under it is a leaf, which stands for the whole value there.
 * json_object_update_recursive() joins two sets. A null counts as absent. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/arena.h"

/* The part of the set that `value` has. A new reference. */
json_t *sl_field_set_within(const json_t *set, const json_t *value);

/* The steps to the first field of the set that `value` lacks, or none. They borrow from the set. */
sl_strings sl_field_set_missing(sl_arena *arena, const json_t *set, const json_t *value);
/* The same for the first field, or the first list's order, in which `a` and `b` differ. */
sl_strings sl_field_set_difference(sl_arena *arena, const json_t *set, const json_t *a,
                                   const json_t *b);

/* Whether the set has that field, something under it, or a leaf above it. */
bool sl_field_set_has(const json_t *set, sl_strings steps);
/* "spec.containers[name=web].image" */
const char *sl_field_set_path(sl_arena *arena, sl_strings steps);

/* Gives the set's fields that both values have the value that they have in `from`. */
void sl_field_set_overwrite(const json_t *set, const json_t *from, json_t *to);
/* Copies the set's fields that only `from` has. */
void sl_field_set_fill(const json_t *set, const json_t *from, json_t *to);
/* Removes the set's fields, and the mappings that this leaves empty. A list goes as a whole. */
void sl_field_set_remove(const json_t *set, json_t *value);
