/* automated.h: decides when an Application with an automated policy syncs by itself. */
#pragma once

#include "plan/application/report.h"

/* Begins an operation if one is due, or says in a condition why not. */
void sl_automate(sl_app *app, sl_desire desire, sl_findings findings);
