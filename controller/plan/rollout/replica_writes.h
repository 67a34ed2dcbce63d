/* replica_writes.h: at most one write for each ReplicaSet, with all that was decided for it. */
#pragma once

#include "plan/rollout/context.h"

/* On a ReplicaSet whose live pods have yet to get their role's metadata: as JSON, what they may
 * still have from earlier roles. */
#define ROLLOUT_STALE_METADATA_ANNOTATION "sluice.dev/stale-metadata"

void sl_replica_sets_write(const rollout_context *ro);

/* Whether the ReplicaSet, or its pods, lack the metadata of its role. */
bool sl_replica_set_needs_metadata(const rollout_context *ro, const sl_replica_set *set);

/* Adds to `operations` the JSON Patch that turns an object's annotations into `wanted`. */
void rollout_annotation_operations(sl_pass *pass, json_t *operations, const json_t *object,
                                   json_t *wanted);
