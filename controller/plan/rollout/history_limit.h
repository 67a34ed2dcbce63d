/* history_limit.h: which ReplicaSets revisionHistoryLimit leaves no room for. */
#pragma once

#include "plan/replicaset/read.h"
#include "plan/rollout/status.h"

/* Whether, under that status, the ReplicaSet is deleted as soon as its last pod has gone. */
bool rollout_history_drops(sl_replica_sets sets, const sl_replica_set *set,
                           const rollout_status *status, int64_t revisions_kept);
