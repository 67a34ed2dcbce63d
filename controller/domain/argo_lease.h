/* argo_lease.h: two controllers must never work on one Rollout or AnalysisRun, so Sluice stands
 * back while Argo Rollouts' controller is alive. */
#pragma once

#include "pass/pass.h"

/* True while such a controller holds its Lease and would manage self, which an event then says
 * once; and until that has been looked up. The planner must do nothing. */
bool sl_yields_to_argo(sl_pass *pass);
