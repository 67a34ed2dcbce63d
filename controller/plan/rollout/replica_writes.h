/* replica_writes.h: at most one write for each ReplicaSet, with all that was decided for it. */
#pragma once

#include "plan/rollout/context.h"

/* Each write is independent, so one that the server refuses holds back no other. */
void rollout_replica_sets_write(const rollout_context *ro);

/* Whether the ReplicaSet, or its pods, still lack the metadata of its role. */
bool rollout_role_is_pending(const rollout_context *ro, const sl_replica_set *set);
