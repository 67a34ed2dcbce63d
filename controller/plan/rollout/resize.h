/* resize.h: how near to a goal the ReplicaSets can come in one pass. */
#pragma once

#include "plan/rollout/context.h"

/* Each new size is within the goal's bounds whichever of the others are written, so the writes need
 * not wait for each other. */
rollout_sizes rollout_resize(const rollout_observed *seen, const rollout_goal *goal);
/* Sizes that leave every ReplicaSet as it is. */
rollout_sizes rollout_sizes_unchanged(const rollout_observed *seen, const rollout_goal *goal);

/* The available pods that are to stay. */
int64_t rollout_sizes_serving(rollout_sizes sizes);
/* Whether every ReplicaSet keeps its size, and has no more pods than that. */
bool rollout_sizes_at_rest(rollout_sizes sizes);

/* NULL if the goal does not list the ReplicaSet. */
const rollout_set_target *rollout_goal_target(const rollout_goal *goal, const sl_replica_set *set);
/* The metadata of the role that the goal gives a ReplicaSet, or NULL. */
json_t *rollout_goal_metadata(const rollout_goal *goal, const sl_replica_set *set);
