/* shift.h: the order in which traffic moves. Each call takes the split one safe move nearer to the
 * strategy's goal:
 *
 *     - a destination gains traffic only as far as its pods are available
 *     - it gets other pods only once proxies have seen it without traffic
 *     - and it gains traffic again only once they have seen those pods
 *
 * So a promotion goes: all to the canary; the stable destination gets the canary's pods; all back.
 */
#pragma once

#include "plan/rollout/context.h"

/* Moves ro->status.split, and returns whether it did. */
bool rollout_shift(rollout_context *ro);

/* Whether the split has reached the goal, and is in effect. */
bool rollout_shift_is_done(const rollout_context *ro, const rollout_traffic_goal *goal);
/* Whether proxies have had time to follow the last move. If they are only late, wakes then. */
bool rollout_shift_has_settled(const rollout_context *ro);

/* Of all that the routers are told besides the destinations. */
const char *rollout_shift_digest(const rollout_context *ro);

/* The pods that a weight needs, out of `replicas`. */
static inline int64_t rollout_pods_for(int64_t replicas, int64_t weight, int64_t total)
{
    return total ? (replicas * weight + total - 1) / total : 0;
}
