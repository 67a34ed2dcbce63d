/* resize.h: brings the ReplicaSets as near to the goal as the bounds allow in one pass. */
#pragma once

#include "plan/rollout/context.h"

sl_bounds rollout_resize_bounds(const rollout_context *ro);

/* Sets each ReplicaSet's pods.next. */
void rollout_resize_decide(rollout_context *ro, bool may_shrink);

/* The available pods that are to stay. */
int64_t rollout_resize_serving(const rollout_context *ro);

/* Whether a goal of these sizes would change no ReplicaSet now. */
bool rollout_resize_is_idle(const rollout_context *ro, sl_split_sizes sizes);

/* Whether every ReplicaSet has the pods that it asks for, or fewer, and is to stay as it is. */
bool rollout_resize_is_settled(const rollout_context *ro);
