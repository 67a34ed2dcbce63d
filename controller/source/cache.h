/* cache.h: what jobs keep on disk between runs, in a subfolder for each kind of thing. Whatever has
 * not been used for a day is removed as new entries arrive. */
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "domain/repository.h"
#include "source/job.h"

#define SL_CACHE_KEEP_MS (24 * SL_HOUR)
/* This subfolder is kept longer, since a rollback may need what a URL no longer gives. */
#define SL_CACHE_FILES "files"
#define SL_CACHE_KEEP_FILES_MS (30 * SL_CACHE_KEEP_MS)

/* The path for a file or folder, which may not be there yet. What is there counts as used now.
 *
 * Entries are kept apart by repository and credential, so that nobody is served from the cache what
 * the server would have refused them. */
int sl_cache_entry(sl_arena *arena, const sl_job_context *context, const char *subfolder,
                   const sl_repository *repository, const char *key, const char **ret,
                   sl_error *err);

/* Counts what is at `path` as used now. False if nothing is there. */
bool sl_cache_touch(const char *path);
/* The same for a folder, and also keeps it from being swept until the arena is done. */
bool sl_cache_hold(sl_arena *arena, const char *folder);
/* Whether something is there that has not been used for a day. */
bool sl_cache_is_stale(const char *path);
/* Removes from a folder all that has not been used for that long. */
void sl_cache_sweep(const char *subfolder, int64_t keep_ms);

/* The real path of a new private folder, which is removed when the arena is done. */
int sl_cache_scratch(sl_arena *arena, const sl_job_context *context, const char **ret,
                     sl_error *err);
