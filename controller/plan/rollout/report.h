/* report.h: the status that people and other controllers read. */
#pragma once

#include "plan/rollout/context.h"

/* Adds up the ReplicaSets' counts. */
void sl_report_count_pods(sl_rollout *ro);

/* Completes ro->status from all that was decided, and writes it. */
void sl_report(sl_rollout *ro);

/* Says why nothing is done, and changes nothing else. */
void sl_report_invalid(sl_pass *pass, const char *why);
/* The same when the API server withholds something that the spec names. That is no verdict on the
 * release, so it is never the reason for Degraded. */
void sl_report_unreadable(const sl_rollout *ro, const char *why);
