/* finalize.h: what the deletion of a Rollout means for its plugins. */
#pragma once

#include "plan/rollout/observed.h"

/* Adds or removes the finalizer, as an independent write. `state` is what the status is to have. */
void rollout_guard_deletion(sl_pass *pass, sl_step_runner_state state);

/* For a Rollout that is being deleted: terminates the plugin step that runs, and follows every
 * clean-up for as long as the Rollout is there. */
void rollout_finalize(const rollout_observed *seen);
