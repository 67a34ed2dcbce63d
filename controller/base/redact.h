/* redact.h: keeps the values of Secrets out of text. `secrets` and `forms` are JSON arrays of
 * strings, or NULL. Results live in the arena, or are the argument itself. NULL text gives NULL.
 *
 * Data, which a program reads again, loses only whole secrets. A message, which only people read,
 * also loses whatever gives a part of a secret away. Redact before clipping wherever you can. */
#pragma once

#include <jansson.h>

#include "base/arena.h"

#define SL_REDACTED "*****"
/* The most forms that a list keeps. The oldest go first. */
#define SL_REDACT_MAX_FORMS 1024

/* Replaces each exact occurrence of a secret with SL_REDACTED. */
const char *sl_redact(sl_arena *arena, const char *text, const json_t *secrets);
/* The same in every string and key. */
json_t *sl_redact_json(sl_arena *arena, json_t *value, const json_t *secrets);
/* The same for text that was cut short, perhaps in the middle of a secret. */
const char *sl_redact_fragment(sl_arena *arena, const char *text, const json_t *secrets);

/* Adds to `forms` the texts of secret_form.h for each secret. */
void sl_redact_learn(json_t *forms, const json_t *secrets);
/* Adds the host, password and path of each secret that is a URL. These are for messages only. */
void sl_redact_learn_url_parts(json_t *forms, const json_t *secrets);

/* Hides all of the forms above, and also: the part of a secret on either side of a "..." where
 * someone else cut the text, a secret number in any notation, and the password of any URL. */
const char *sl_redact_message(sl_arena *arena, const char *text, const json_t *secrets);

/* The password in "scheme://user:password@host", as it is written there, or NULL. The URL need not
 * be valid, since errors quote invalid ones. */
const char *sl_url_password(sl_arena *arena, const char *url);
/* Hides that password. Use it for text that is one URL: in a message, sl_redact_message() cannot
 * tell a URL with no scheme from a name, nor a password such as "12/34" from a port and a path. */
const char *sl_redact_url(sl_arena *arena, const char *url);
