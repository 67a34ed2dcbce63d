/* related.h: what an object's health owes to other objects, such as a Rollout's ReplicaSets or a
 * claim's StorageClass. */
#pragma once

#include "plan/application/health/status.h"
#include "plan/application/resource.h"

/* Corrects `own`, the health that the live object itself shows. It may make a call. */
app_health app_health_in_context(app_context *app, const app_resource *resource, app_health own);

/* Whether the live object is this very Application, one that deploys it, or its set. Each would
 * wait for the other's health for ever. */
bool app_child_waits_for_parent(const app_context *app, const app_resource *resource);
