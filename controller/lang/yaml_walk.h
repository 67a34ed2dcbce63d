/* yaml_walk.h: visits each value of a YAML stream where it is written, without building anything.
 * Aliases are not followed. For the values themselves, use base/yaml.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct sl_yaml_step {
    const char *key; /* NULL in a sequence */
    size_t index;
} sl_yaml_step;

typedef struct sl_yaml_place {
    size_t document; /* from 0 */
    const sl_yaml_step *steps;
    size_t depth;
    const char *scalar; /* NULL for a mapping, a sequence or an alias */
    /* In characters, not counting a byte order mark. They take in quotes and tags. */
    size_t start, end;
} sl_yaml_place;

/* The place is lent for the call. A mapping or a sequence comes before what it holds. */
typedef void sl_yaml_visit_fn(const sl_yaml_place *place, void *userdata);

int sl_yaml_walk(const char *text, size_t length, sl_yaml_visit_fn *visit, void *userdata,
                 sl_error *err);
