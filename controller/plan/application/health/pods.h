/* pods.h: the pods of a StatefulSet or DaemonSet that is not ready. Unlike a Deployment, neither
 * kind has a deadline, or says in its status that a pod cannot run. */
#pragma once

#include "plan/application/health/status.h"
#include "plan/application/resource.h"

/* The live workload's own pods, as they were some seconds ago. NULL if it has all of them ready,
 * and until they are known. */
const json_t *app_pods_if_unready(app_context *app, const app_resource *workload);

/* Makes `own` a passing fault while one of those pods cannot start or keeps crashing. */
app_health app_health_by_pods(app_context *app, const app_resource *workload, app_health own);
