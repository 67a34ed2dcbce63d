/* replica_sets.h: a Rollout's ReplicaSets, and which of them runs the template in its spec. */
#pragma once

#include "plan/rollout/context.h"

/* On a ReplicaSet: the digest of the Rollout's template that it was last found to run. */
#define ROLLOUT_TEMPLATE_DIGEST_ANNOTATION "sluice.dev/template-digest"
#define ROLLOUT_REVISION_HISTORY_ANNOTATION "rollout.argoproj.io/revision-history"

/* Those that self controls, oldest first. */
sl_replica_sets sl_replica_sets_read(sl_pass *pass);
sl_replica_set *sl_replica_set_by_hash(sl_replica_sets sets, const char *hash);

/* Fills in ro->sets, ro->current and ro->stable. If no ReplicaSet runs the template, the current
 * one is a new one. Fails with -EINPROGRESS while the answer depends on the API server, and with
 * its words if it refuses the template. */
int sl_replica_sets_observe(rollout_context *ro, sl_error *err);

/* A ReplicaSet for the Rollout's template, with no pods and nothing added but the hash. */
json_t *sl_replica_set_manifest(const rollout_context *ro, const char *hash);
