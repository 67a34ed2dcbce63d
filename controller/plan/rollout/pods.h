/* pods.h: a Rollout's live pods. They are not cached, so they are listed only for the two chores
 * that need them: a restart, and giving pods the metadata of a new role. */
#pragma once

#include "plan/rollout/context.h"

/* Those that are not being deleted, from a list made after the last change to a ReplicaSet. Fails
 * with -EINPROGRESS until there is one. */
int sl_pods_list(sl_rollout *ro, sl_pods *ret, sl_error *err);
/* We have changed pods: later passes need a newer list. */
void sl_pods_forget(const sl_rollout *ro);

/* Evicts the pods that are older than spec.restartAt, a few at a time. It stands around the
 * resizing of ReplicaSets, since both draw on maxUnavailable: the first call corrects each
 * ReplicaSet's count of available pods, and says whether it is known well enough to shrink any. */
bool sl_restart_observe(sl_rollout *ro);
void sl_restart_decide(sl_rollout *ro);

/* Lists the pods of a ReplicaSet whose role has changed, and then patches them. */
void sl_relabel_decide(sl_rollout *ro);
void sl_relabel_pods(const sl_rollout *ro);
