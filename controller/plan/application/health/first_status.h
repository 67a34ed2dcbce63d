/* first_status.h: a custom object that is new or changed has some seconds in which its controller
 * may answer. Nothing else shows that it has not, unless the status names a generation. The wait is
 * short because some kinds never get a status, and some changes leave it as it is. */
#pragma once

#include "plan/application/health/status.h"
#include "plan/application/resource.h"

/* Makes `health` Progressing during that time, if it would otherwise let a sync go on. */
app_health app_await_status(app_context *app, const app_resource *resource, app_health health);

/* Forgets the objects that this pass has not asked about. */
void app_awaited_retain(app_context *app);
