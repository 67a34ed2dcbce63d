/* workload.h: a Rollout that takes its template from another object, and takes over its pods. */
#pragma once

#include "plan/rollout/context.h"

/* Sets seen->holder, and with a workloadRef fills in the spec's template and selector. Fails with
 * -ENOENT if the workload is missing, and with -EAGAIN if it cannot be read. */
int rollout_workload_observe(rollout_observed *seen, sl_error *err);

/* The workload that was observed; NULL if there is none. */
const json_t *rollout_workload_of(const rollout_observed *seen);
/* The Rollout with its workload's template and selector in its spec; NULL if it has no workload. */
json_t *rollout_workload_resolved(const rollout_observed *seen);

/* Scales the Deployment down as `scaleDown` says, during the Rollout's first revision only. */
void rollout_workload_scale_down(const rollout_context *ro);
