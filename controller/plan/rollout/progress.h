/* progress.h: whether a Rollout is getting anywhere, and how long it has taken. */
#pragma once

#include "plan/rollout/context.h"

/* Whether the current ReplicaSet is the stable one, and has all the pods and no other has any. */
bool rollout_progress_is_healthy(const rollout_context *ro);
bool rollout_progress_is_paused(const rollout_context *ro);

/* Whether the progress deadline has passed; if it is running, wakes when it will. */
bool rollout_progress_timed_out(const rollout_context *ro);
const char *rollout_progress_timeout_message(const rollout_context *ro);

/* Sets the Progressing condition, whose lastUpdateTime is where the deadline counts from. */
void rollout_progress_update(rollout_context *ro);

/* Keeps status.duration. */
void rollout_duration_update(rollout_context *ro);
