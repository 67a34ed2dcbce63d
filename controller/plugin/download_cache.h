/* download_cache.h: the folder of downloaded programs. Each is named by its digest, so an upgrade
 * never writes to a file that runs. Any thread but the loop's. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/error.h"

#define SL_DOWNLOAD_MAX_BYTES (256 * SL_MIB)
/* Long enough to go back to the last version, and to share the folder with another controller. */
#define SL_DOWNLOAD_LIFE_MS (SL_HOUR * 24 * 7)

/* The path of the program with this digest, in upper or lower case. NULL if the program is missing
 * or damaged. */
const char *sl_download_cache_find(sl_arena *arena, const char *folder, const char *sha256);

/* Adds a program, and sets *ret to its path. */
int sl_download_cache_add(sl_arena *arena, const char *folder, const sl_buf *program,
                          const char **ret, sl_error *err);

/* Removes what was neither added nor found within SL_DOWNLOAD_LIFE_MS, except for the digests in
 * the JSON array `wanted`. */
void sl_download_cache_prune(const char *folder, const json_t *wanted);
