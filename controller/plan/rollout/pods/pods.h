/* pods.h: a Rollout's live pods. They are not cached, so they are listed only where they are
 * needed: for a restart, and for giving pods the metadata of a new role. */
#pragma once

#include "plan/rollout/context.h"

/* Those that are not being deleted, from a list made after the last change to a ReplicaSet. Fails
 * with -EINPROGRESS until there is one. */
int rollout_pods_list(const rollout_observed *seen, rollout_pods *ret, sl_error *err);
/* The same for those that are being deleted. */
int rollout_pods_list_terminating(const rollout_observed *seen, rollout_pods *ret, sl_error *err);
/* Call it after evicting or patching pods, so that later passes get a newer list. */
void rollout_pods_changed(sl_pass *pass);

/* A restart evicts the pods that are older than spec.restartAt, a few at a time. Evicting and
 * resizing share maxUnavailable, so observing also corrects each ReplicaSet's count of available
 * pods, and deciding comes after the resizing. */
void rollout_restart_observe(rollout_observed *seen);
void rollout_restart_decide(rollout_context *ro);
void rollout_restart_evict(sl_pass *pass);

/* Lists the pods of a ReplicaSet whose role has changed, and then patches them. */
void rollout_relabel_decide(rollout_context *ro);
void rollout_relabel_pods(const rollout_context *ro);

/* Chooses the pods that stay when the ReplicaSet shrinks to `staying`, and lists in ro->pod_patches
 * the labels that are missing. Returns 0 once all have theirs, -EAGAIN until then, and otherwise
 * what rollout_pods_list() fails with. */
int rollout_leavers_choose(rollout_context *ro, const sl_replica_set *set, int64_t staying);
void rollout_leavers_label(const rollout_context *ro);
/* Whether the ReplicaSet's Services have to stay narrow, because deleted pods may still be within
 * their grace period. They do not if a pod that was to go is needed again. */
bool rollout_leavers_linger(const rollout_context *ro, const sl_replica_set *set);
