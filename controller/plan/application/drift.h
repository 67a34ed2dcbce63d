/* drift.h: what others have changed since the last sync. */
#pragma once

#include "plan/application/report.h"

/* Sets DriftWarning while the live objects differ from what the last operation applied, whatever
 * the spec has come to say since; or SelfHealWarning, for objects that repairs leave alone. */
void app_report_drift(app_context *app, app_findings findings);
