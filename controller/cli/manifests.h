/* manifests.h: objects as people write them in files. Results live in the arena. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* The documents of a file, or of standard input for "-", with the items of each List in its place.
 */
int sl_manifests_read(sl_arena *arena, const char *path, json_t **ret, sl_error *err);

/* The Secret as the API server would store it, with its stringData in its data. */
json_t *sl_manifest_stored_secret(sl_arena *arena, const json_t *secret);
