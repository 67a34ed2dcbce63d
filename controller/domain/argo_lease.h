/* argo_lease.h: two controllers must never work on one Rollout or AnalysisRun, so Sluice stands
 * back while Argo Rollouts' controller is alive. */
#pragma once

#include "pass/pass.h"

/* Whether the planner must do nothing: Argo's controller holds its Lease and would manage self,
 * or the Lease has not been looked up yet. Sends one event when it begins to yield. */
bool sl_yields_to_argo(sl_pass *pass);
/* Whether Argo's controller is known to hold its Lease for self's namespace. */
bool sl_argo_holds_lease(sl_pass *pass);
