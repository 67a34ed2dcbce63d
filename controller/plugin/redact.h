/* redact.h: keeps Secret values out of what plugins send back and print. `secrets` is a JSON array
 * of strings, or NULL. Results live in the arena. */
#pragma once

#include <jansson.h>

#include "base/arena.h"

/* The most forms that a list keeps. The oldest go first. */
#define SL_REDACT_MAX_FORMS 1024

/* Adds to `forms` the ways in which a program is likely to print each secret: as it is, trimmed,
 * line by line, and escaped for JSON, for a URL and as base64. */
void sl_redact_learn(json_t *forms, const json_t *secrets);

const char *sl_redact_text(sl_arena *arena, const char *text, const json_t *forms);
/* For text that was cut short, perhaps in the middle of a secret. */
const char *sl_redact_fragment(sl_arena *arena, const char *text, const json_t *forms);
/* Every string and key. What has nothing to hide may be shared with the argument. */
json_t *sl_redact_json(sl_arena *arena, json_t *value, const json_t *forms);
