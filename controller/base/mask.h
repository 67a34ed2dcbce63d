/* mask.h: takes the values of Secrets out of JSON in a way that can be undone. Whoever has the same
 * Secrets gets the value back, and nobody else learns them.
 *
 * The masked text is the value's JSON, with "${POSITION:FORM}" or "${env.NAME:FORM}" for each
 * secret and "$$" for "$". secret_form.h names the forms. */
#pragma once

#include "base/arena.h"

/* Either may be NULL. */
typedef struct sl_mask_secrets {
    const json_t *listed;    /* an array of strings, whose order never changes */
    const json_t *variables; /* strings by name */
} sl_mask_secrets;

/* NULL if the value holds none of the secrets. */
const char *sl_mask(sl_arena *arena, const json_t *value, sl_mask_secrets secrets);

/* A secret that has changed since gives its new value. NULL if one is missing, or if the result is
 * not JSON or is too large. */
json_t *sl_unmask(sl_arena *arena, const char *masked, sl_mask_secrets secrets);

/* The name of the first variable that the masked text needs, or NULL. The text may be NULL. */
const char *sl_mask_first_variable(sl_arena *arena, const char *masked);
