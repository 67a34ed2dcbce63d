/* options.h: reads a plugin's config from a table, for Validate and for Run alike. What is wrong
 * goes to sluice_problem(), with the name of the field. */
#pragma once

#include <sluice/plugin.h>

#include "base/arena.h"

typedef struct reader {
    sluice_call *call;
    sl_arena *arena;
    const sluice_validation *validation; /* NULL in a call that uses the config */
} reader;

/* Set `name` and one destination. It keeps its default if the field is absent, null, "", pending or
 * wrong. Strings and JSON values are lent by the config. */
typedef struct option {
    const char *name;
    const char **string;
    const char **url; /* http or https */
    bool *flag;
    int64_t *seconds_as_ms;  /* a whole number; 0 keeps the default */
    int64_t *duration_as_ms; /* "1m30s" */
    int64_t *count;          /* a whole number, 0 or more */
    sl_strings *names;       /* a list of strings, none empty */
    json_t **string_map;
    json_t **list;
    json_t **any;
    const struct option *object; /* the table of a nested object */
    bool required;
} option;

/* A table, ended by a row with no name. */
#define OPTIONS(...) ((const option[]){__VA_ARGS__, {0}})

/* Reads `object`, the value of `field`. A key that is not in the table is a problem in Run too: a
 * misspelt option must not be ignored. Returns whether each value is right, and none is pending,
 * so that the caller may compare them with each other. */
bool options_read(const reader *in, const char *field, const json_t *object, const option *table);

/* Whether the field's value is not known yet. */
bool option_is_pending(const reader *in, const char *field);

/* Run's answer when there are problems. */
sluice_phase reply_with_problems(sluice_call *call);
