/* pods.h: what a workload's pods add to its health: why they are stuck. For a StatefulSet or a
 * DaemonSet they also decide it, since neither kind has a deadline. */
#pragma once

#include "plan/application/health/status.h"
#include "plan/application/resource.h"

/* The live workload's own pods, as they were some seconds ago. NULL if it has all of them ready,
 * and until they are known. */
const json_t *app_pods_if_unready(app_context *app, const app_resource *workload);

/* Makes `own` a passing fault while one of those pods cannot start or keeps crashing. */
app_health app_health_by_pods(app_context *app, const app_resource *workload, app_health own);

/* These add the cause to the message: of a Deployment or ReplicaSet, of a Job, and of a pod. */
app_health app_explain_replicas(app_context *app, const app_resource *workload, app_health own);
app_health app_explain_job(app_context *app, const app_resource *job, app_health own);
app_health app_explain_pod(app_context *app, const app_resource *resource, const json_t *pod,
                           app_health own);
