/* secret_form.h: the ways in which a program is likely to write a Secret's value. */
#pragma once

#include "base/arena.h"

/* A shorter piece of a secret, such as a line that is only "}", would be found everywhere. */
#define SL_SECRET_MIN_PIECE 8

typedef struct sl_secret_form {
    const char *name; /* stored in masked text, so it never changes: "url", "line2" */
    const char *text; /* never empty */
} sl_secret_form;

typedef SL_LIST(sl_secret_form) sl_secret_forms;

/* Line by line, as base64, escaped for JSON and for a URL, trimmed, and as it is. Texts may repeat.
 * `secret` is a JSON string; anything else has no forms. */
sl_secret_forms sl_secret_forms_of(sl_arena *arena, const json_t *secret);
