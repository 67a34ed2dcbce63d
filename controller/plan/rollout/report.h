/* report.h: the status that people and other controllers read. */
#pragma once

#include "plan/rollout/context.h"

/* Puts all that was decided into words and conditions, and writes the status. */
void rollout_report(const rollout_context *ro);

/* Says why nothing is done about the spec, and stores the state of the steps. What cannot be read
 * is no verdict on the release, so it is never the reason for Degraded. */
void rollout_report_spec_error(const rollout_observed *seen, sl_step_runner_state steps);
