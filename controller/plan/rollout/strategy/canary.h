/* canary.h: the canary strategy, in which a weight is a share of the pods. */
#pragma once

#include "plan/rollout/context.h"

/* Checks that the analyses could be started. The error begins with the field's path. */
int rollout_canary_check(const rollout_context *ro, sl_error *err);

/* Goes through every step that is over, promotes or aborts if that is due, and fills in ro->goal.
 */
void rollout_canary_decide(rollout_context *ro);
