/* resize.h: brings the ReplicaSets as near to the goal as the bounds allow in one pass. */
#pragma once

#include "plan/rollout/context.h"

sl_bounds sl_resize_bounds(const sl_rollout *ro);

/* Sets each ReplicaSet's pods.next. */
void sl_resize_decide(sl_rollout *ro, bool may_shrink);

/* The available pods that are to stay. */
int64_t sl_resize_serving(const sl_rollout *ro);

/* Whether a goal of these sizes would change no ReplicaSet now. */
bool sl_resize_is_idle(const sl_rollout *ro, sl_split_sizes sizes);

/* Whether every ReplicaSet has the pods that it asks for, or fewer, and is to stay as it is. */
bool sl_resize_is_settled(const sl_rollout *ro);
