/* release_log.h: a set's releases, as domain/release_log.h describes them. */
#pragma once

#include "domain/release_log.h"
#include "plan/appset/release/release.h"

/* The release, if there is one, and then its rollback, if that has begun. */
sl_release_log appset_present_release(sl_arena *arena, const json_t *set,
                                      const appset_release *release);

/* Those of status.history. */
sl_release_log appset_kept_releases(sl_arena *arena, const appset_release *release);
