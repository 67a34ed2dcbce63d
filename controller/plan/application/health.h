/* health.h: whether an object does its job, in its controller's own words where it has any. The
 * checks are in health/. */
#pragma once

#include "plan/application/health/status.h"
#include "plan/application/resource.h"

/* By the kind's script, or else by Sluice's own check. It may read related objects, such as a
 * Rollout's workload, and may make a call. */
app_health app_resource_health(app_context *app, const app_resource *resource);

/* Call it once the health of all of the Application's objects has been asked for. */
void app_health_conclude(app_context *app);
