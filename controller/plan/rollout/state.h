/* state.h: where a Rollout stands once its strategy has moved the release along. */
#pragma once

#include "plan/rollout/context.h"

/* Sets the status's counts of pods, its state, and since when it is in that state. If the progress
 * deadline is running, wakes when that will pass. */
void rollout_state_decide(rollout_context *ro);

/* A sentence about a state other than ABORTED, for the Progressing condition. */
const char *rollout_state_message(const rollout_context *ro, rollout_state state);
