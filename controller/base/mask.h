/* mask.h: takes the values of Secrets out of JSON in a way that can be undone. Whoever has the same
 * Secrets gets the value back, and nobody else learns them.
 *
 * The masked text is the value's JSON, with "${POSITION:FORM}" for each secret and "$$" for "$".
 * POSITION counts in `secrets`, a JSON array of strings, and secret_form.h names the forms. */
#pragma once

#include "base/arena.h"

/* NULL if the value holds none of the secrets. */
const char *sl_mask(sl_arena *arena, const json_t *value, const json_t *secrets);

/* A secret that has changed since gives its new value. NULL if one is missing, or if the result is
 * not JSON or is too large. */
json_t *sl_unmask(sl_arena *arena, const char *masked, const json_t *secrets);
