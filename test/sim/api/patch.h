/* patch.h: the server's side of the three kinds of patch. Each returns a new reference. */
#pragma once

#include <jansson.h>

/* RFC 6902's add, replace, remove and test. NULL if a test fails or a path leads nowhere. */
json_t *sim_json_patch(const json_t *target, const json_t *operations);

/* RFC 7386. The result shares with `target` all that the patch leaves alone. */
json_t *sim_merge_patch(json_t *target, const json_t *patch);

/* A forced server-side apply, to which every list is atomic. `last` is the body of the one before,
 * or NULL: what that set and this one leaves out goes, unless someone has changed it since. */
json_t *sim_apply(json_t *target, const json_t *last, const json_t *body);
