/* automated.h: decides when an Application with an automated policy syncs by itself. */
#pragma once

#include "plan/application/report.h"

/* Begins an operation if one is due, or says in a condition why not. */
void app_automate(app_context *app, app_desired desired, app_findings findings);
