/* header.h: the HTTP headers that have a grammar of their own. Both functions accept NULL. */
#pragma once

#include <jansson.h>

#include "base/arena.h"

/* WWW-Authenticate as {SCHEME: {PARAMETER: value}}, with schemes and parameters in lower case. */
json_t *sl_header_challenges(sl_arena *arena, const char *header);

/* The target of Link's rel="next", exactly as it is written, or NULL. */
const char *sl_header_next_link(sl_arena *arena, const char *header);
