/* grace.h: a fault that usually passes must last before its object is Degraded. Until then the
 * object is Progressing, which fails no sync and no release.
 *
 * The time starts when the fault is first seen. It starts again with each sync and each change of
 * the object's spec, since either may be the cure; then a status that may be stale gets that time
 * too. The start is stored as the health's lastTransitionTime in status.resources. */
#pragma once

#include "plan/application/health/status.h"
#include "plan/application/resource.h"

app_health app_apply_grace(app_context *app, const app_resource *resource, app_health health);

/* Forgets the faults that this pass has not seen. */
void app_grace_retain(app_context *app);
