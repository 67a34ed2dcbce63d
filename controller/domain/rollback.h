/* rollback.h: how a rollback's sync tells a Rollout to skip its steps. domain/rolled_back.h has
 * what a person's rollback leaves behind.
 *
 * The mark is an annotation that holds a digest of the pod template, and is applied in the same
 * write as that template. It means nothing beside any other template, so one that is left behind
 * can never let a later release past its steps. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* The name of the item in an Application's operation.info that makes its sync a rollback. */
#define SL_ROLLBACK_INFO "sluice.dev/rollback"
#define SL_ROLLBACK_ANNOTATION "sluice.dev/rollback-template"

/* Marks, in place, each Rollout in an array of rendered manifests; or for one with a workloadRef,
 * the manifest that holds its template. */
void sl_rollback_mark(json_t *manifests);

/* Whether a Rollout, or the workload that it refers to, is marked for the template that it has. */
bool sl_rollback_marked(const json_t *holder);

/* The pod template of a Rollout, Deployment, ReplicaSet or PodTemplate. Lent. */
json_t *sl_pod_template_of(const json_t *holder);
