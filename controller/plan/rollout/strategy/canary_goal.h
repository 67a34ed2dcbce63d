/* canary_goal.h: the pods and the traffic that a canary has at each step, and the steps that set
 * them. Without a router, a weight is a share of the pods. */
#pragma once

#include "plan/rollout/context.h"

extern const sl_step_type rollout_set_weight_step, rollout_set_scale_step,
    rollout_header_route_step, rollout_mirror_route_step;

/* Whether the step is one of those four, which wait only for pods and traffic. */
bool rollout_canary_step_shapes(const sl_step *step);

rollout_goal rollout_canary_goal(const rollout_context *ro);

/* These are for the current step, or past the last one for the promotion. */
int64_t rollout_canary_size(const rollout_context *ro);
/* Whether enough of those pods are available. */
bool rollout_canary_is_up(const rollout_context *ro);
/* All zero if its traffic is as it should be, or if there is no router. */
rollout_wait rollout_canary_traffic_wait(const rollout_context *ro);
