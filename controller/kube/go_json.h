/* go_json.h: JSON as Go writes it. */
#pragma once

#include <jansson.h>

/* Compact, with sorted keys, Go's escapes and the shortest decimals. The caller frees it.
 *
 * A ControllerRevision's `data` is immutable and is compared as bytes, and every patch makes the
 * API server write it anew. So unless it was created in this form, the object cannot be labelled or
 * orphaned. Numbers that Go writes with an exponent, and reals that are whole, still differ. */
char *sl_go_json_dump(const json_t *value);
