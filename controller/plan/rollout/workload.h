/* workload.h: a Rollout that takes its template from another object, and takes over its pods. */
#pragma once

#include "plan/rollout/context.h"

/* Sets ro->holder, and with a workloadRef fills in the spec's template and selector. */
int rollout_workload_observe(rollout_context *ro, sl_error *err);

/* The workload that was observed; NULL if there is none. */
const json_t *rollout_workload_of(const rollout_context *ro);
/* The Rollout with its workload's template and selector in its spec; NULL if it has no workload. */
json_t *rollout_workload_resolved(const rollout_context *ro);

/* Scales the Deployment down as `scaleDown` says, during the Rollout's first revision only. */
void rollout_workload_scale_down(const rollout_context *ro);
