/* report.h: the status that people and other controllers read. */
#pragma once

#include "plan/rollout/context.h"

/* Adds up the ReplicaSets' counts. */
void rollout_report_count_pods(rollout_context *ro);

/* Completes ro->status from all that was decided, and writes it. */
void rollout_report(rollout_context *ro);

/* Says why nothing is done, and changes nothing else. */
void rollout_report_invalid(sl_pass *pass, const char *why);
/* The same when the API server withholds something that the spec names. That is no verdict on the
 * release, so it is never the reason for Degraded. */
void rollout_report_unreadable(const rollout_context *ro, const char *why);
