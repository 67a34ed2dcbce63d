/* routers.h: all the routers of a Rollout, those that its spec names and those that it has named.
 *
 * Before a router changes anything, the Rollout records it in SL_ROUTING_ANNOTATION, by its name:
 *
 *     objects   those that may have its mark
 *     pins      it names pods by their hash
 *     endpoints its proxy needs endpoints behind every Service
 *     external  for a router that acts by itself: {config, routes}, for a last call to it
 *
 * So the way back needs neither the plugin nor a valid spec. */
#pragma once

#include "domain/routed.h"
#include "plan/rollout/observed.h"
#include "plan/rollout/traffic/routers_report.h"

typedef struct rollout_routers_order {
    const rollout_split *split;
    const json_t *routes; /* see rollout_routes_at() */
    bool may_ask;         /* the plugins may be given this split now */
    bool aborted;
    bool may_release; /* the stable pods can take all traffic */
} rollout_routers_order;

/* With a spec_error, only the way back is taken. */
rollout_routers_report rollout_routers_follow(const rollout_observed *seen,
                                              const rollout_routers_order *order);
/* Hands back the objects of every router. Done when `leaving` is false. */
rollout_routers_report rollout_routers_release(const rollout_observed *seen);

/* Lists the report's writes, and that of its record. */
void rollout_routers_write(sl_pass *pass, const rollout_routers_report *report);
