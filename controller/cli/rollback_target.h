/* rollback_target.h: finds the release that a rollback means, in what sl_history() gives. Each
 * function tries the command on the release that it finds, and sends none of the writes. */
#pragma once

#include "base/error.h"
#include "pass/pass.h"

/* The last release that succeeded before the present one, and differs from it. A rollback that
 * has failed, or is now to prune, is repeated. */
int sl_rollback_previous(sl_pass *pass, const json_t *history, bool prune, const json_t **ret,
                         sl_error *err);
/* The one that --to names. */
int sl_rollback_named(sl_pass *pass, const json_t *history, const char *to, bool prune,
                      const json_t **ret, sl_error *err);

/* "cart 1.4.0, ops 4f0c2a9e", fit for a terminal. */
const char *sl_release_title(sl_arena *arena, const json_t *release);
