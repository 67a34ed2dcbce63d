/* script_runs.h: runs the health scripts of an Application's objects, once for each version of an
 * object, and no more of them in one pass than the loop can spare. */
#pragma once

#include "plan/application/health/status.h"
#include "plan/application/resource.h"

/* If the live object's kind has a script, sets *ret to what it says. While that is not known yet,
 * it is Progressing and the Application is `busy`. */
void app_scripted_health(app_context *app, const app_resource *resource, app_health *ret);

/* Forgets the results that this pass has not used. */
void app_scripts_retain(app_context *app);
