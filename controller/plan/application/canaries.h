/* canaries.h: passes an abort or a retry on to the Application's Rollouts. A set cannot reach them
 * itself, since they may be in another cluster. plan/source/operation.h has the requests. */
#pragma once

#include "plan/application/report.h"

/* Whether every Rollout that is aborted has been told to retry, or has refused the write. */
bool app_canaries_retry(app_context *app);

/* Whether the annotation asks for an abort that is not done yet. */
bool app_abort_is_pending(const app_context *app);

/* Aborts the Rollouts' releases if the annotation asks for that, and notes when it is done. */
void app_canaries_abort(app_context *app, app_desired desired, app_findings findings);
