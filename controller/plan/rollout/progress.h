/* progress.h: whether a Rollout is getting anywhere, and how long it has taken. */
#pragma once

#include "plan/rollout/context.h"

/* Whether the current ReplicaSet is the stable one, and has all the pods and no other has any. */
bool sl_progress_is_healthy(const sl_rollout *ro);
bool sl_progress_is_paused(const sl_rollout *ro);

/* Whether the progress deadline has passed; if it is running, wakes when it will. */
bool sl_progress_timed_out(const sl_rollout *ro);
const char *sl_progress_timeout_message(const sl_rollout *ro);

/* Sets the Progressing condition, whose lastUpdateTime is where the deadline counts from. */
void sl_progress_update(sl_rollout *ro);

/* Keeps status.duration. */
void sl_duration_update(sl_rollout *ro);
