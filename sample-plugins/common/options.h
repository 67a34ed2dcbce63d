/* options.h: reads a plugin's config from a table, with errors that name the field. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Set `name` and one destination. It keeps its default if the field is absent, null or "". Strings
 * and JSON values are lent by the config. */
typedef struct option {
    const char *name;
    const char **string;
    bool *flag;
    int64_t *seconds_as_ms;  /* a whole number; 0 keeps the default */
    int64_t *duration_as_ms; /* "1m30s" */
    json_t **list;
    json_t **any;
    const struct option *object; /* the table of a nested object */
    bool required;
} option;

/* A table, ended by a row with no name. */
#define OPTIONS(...) ((const option[]){__VA_ARGS__, {0}})

/* A field that is not in the table is an error: a misspelt option must not be ignored. */
int options_read(json_t *config, const option *table, sl_error *err);
