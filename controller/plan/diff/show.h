/* show.h: fields as a diff shows them: without secrets, and within its limits of size. */
#pragma once

#include "plan/diff/fields.h"

/* What may not be shown of one object. Any member may be NULL. The sets are JSON objects, of which
 * only the keys count. */
typedef struct diff_mask {
    bool is_secret;         /* only its labels and its type are shown */
    const json_t *secrets;  /* from diff_secret_forms() */
    const json_t *unsteady; /* a set of lines: those that a chart has looked up or made up */
    const json_t *random;   /* a set of lines: those that the sync will make up anew */
} diff_mask;

/* Adds each line of each string and number in `value` to the set. */
void diff_collect_lines(sl_arena *arena, const json_t *value, json_t *set);

/* An array of the ways in which the values of these Secrets are likely to be written. */
json_t *diff_secret_forms(sl_arena *arena, const json_t *secret_objects);

/* Sets `fields` and `omittedFields` of an entry, as docs/diff.md has them. */
void diff_show_fields(sl_arena *arena, const diff_mask *mask, diff_fields fields, json_t *entry);

/* For a server's words about the object. */
const char *diff_show_message(sl_arena *arena, const diff_mask *mask, const char *text);
