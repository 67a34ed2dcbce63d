/* replica_sets.h: which of a Rollout's ReplicaSets is the current one, and which the stable one. */
#pragma once

#include "plan/rollout/observed.h"

/* On a ReplicaSet: the digest of the Rollout's template that it was last found to run. */
#define ROLLOUT_TEMPLATE_DIGEST_ANNOTATION "sluice.dev/template-digest"

/* Each fills in seen->sets, seen->current and seen->stable. */

/* By the spec's template. If no ReplicaSet runs it, the current one is a new one. Fails with
 * -EINPROGRESS while the answer depends on the API server, and with the server's words if it
 * refuses the template. */
int rollout_replica_sets_observe(rollout_observed *seen, sl_error *err);
/* By the stored status alone. False unless a release is under way and its stable ReplicaSet exists.
 */
bool rollout_replica_sets_observe_stored(rollout_observed *seen);
