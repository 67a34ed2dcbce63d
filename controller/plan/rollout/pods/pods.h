/* pods.h: a Rollout's live pods. They are not cached, so they are listed only for the two chores
 * that need them: a restart, and giving pods the metadata of a new role. */
#pragma once

#include "plan/rollout/context.h"

/* Those that are not being deleted, from a list made after the last change to a ReplicaSet. Fails
 * with -EINPROGRESS until there is one. */
int rollout_pods_list(rollout_context *ro, rollout_pods *ret, sl_error *err);
/* We have changed pods: later passes need a newer list. */
void rollout_pods_forget(const rollout_context *ro);

/* Evicts the pods that are older than spec.restartAt, a few at a time. It stands around the
 * resizing of ReplicaSets, since both draw on maxUnavailable: the first call corrects each
 * ReplicaSet's count of available pods, and says whether it is known well enough to shrink any. */
bool rollout_restart_observe(rollout_context *ro);
void rollout_restart_decide(rollout_context *ro);

/* Lists the pods of a ReplicaSet whose role has changed, and then patches them. */
void rollout_relabel_decide(rollout_context *ro);
void rollout_relabel_pods(const rollout_context *ro);
