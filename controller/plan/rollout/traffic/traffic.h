/* traffic.h: a canary's routed traffic, within a pass.
 *
 *     verify   before the strategy advances: finds out whether the stored split is in effect
 *     decide   once there is a goal: moves the split, and adds to the goal what that still needs
 *     write    after the status
 *
 * They do nothing for a Rollout that has no router and has had none. */
#pragma once

#include "plan/rollout/context.h"

void rollout_traffic_verify(rollout_context *ro);
void rollout_traffic_decide(rollout_context *ro);
void rollout_traffic_write(const rollout_context *ro);

/* Whether the spec has dropped its routers, and their objects have yet to be handed back. Meanwhile
 * the strategy is set aside, and these stand in for it. */
bool rollout_traffic_is_leaving(const rollout_context *ro);
rollout_wait rollout_traffic_leaving_wait(const rollout_context *ro);
rollout_goal rollout_traffic_leaving_goal(const rollout_context *ro);

/* The wait for the split to reach the goal, which has no message. All zero if it has. */
rollout_wait rollout_traffic_wait(const rollout_context *ro, const rollout_traffic_goal *goal);

/* Why it is not, in words for the status. */
const char *rollout_traffic_describe(const rollout_context *ro);

/* Whether a deletion of the Rollout would leave a route to be put back. */
bool rollout_traffic_needs_finalizer(const rollout_context *ro);
