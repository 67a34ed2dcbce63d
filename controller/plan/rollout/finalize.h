/* finalize.h: what the deletion of a Rollout means for its plugins and its routes. */
#pragma once

#include "plan/rollout/observed.h"

/* Adds or removes the finalizers, as an independent write. `state` is what the status is to have,
 * and `routed` says that a deletion would leave a route to be put back. */
void rollout_guard_deletion(sl_pass *pass, sl_step_runner_state state, bool routed);

/* For a Rollout that is being deleted: puts its routes back, terminates the plugin step that runs,
 * and follows every clean-up for as long as the Rollout is there. */
void rollout_finalize(const rollout_observed *seen);
