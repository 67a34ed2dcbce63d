/* report.h: the status that people and other controllers read. */
#pragma once

#include "plan/rollout/context.h"

/* Adds up the ReplicaSets' counts. */
void sl_report_count_pods(sl_rollout *ro);

/* Completes ro->status from all that was decided, and writes it. */
void sl_report(sl_rollout *ro);

/* Says why nothing is done, and changes nothing else. */
void sl_report_invalid(sl_pass *pass, const char *why);
