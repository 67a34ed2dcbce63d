/* router.h: one router, from its config to the writes that give its objects a split. */
#pragma once

#include "plan/rollout/observed.h"
#include "plan/rollout/traffic/route_request.h"
#include "plan/rollout/traffic/routers_report.h"

/* What a router's Describe has said, with the objects found. */
typedef struct rollout_router_setup {
    const rollout_router *router;
    const json_t *abilities; /* the DescribeResponse */
    rollout_routing_objects objects;
} rollout_router_setup;

/* Why a router with those abilities cannot serve the spec, or NULL. */
const char *rollout_router_lacks(sl_arena *arena, const rollout_spec *spec,
                                 const json_t *abilities);

/* Each adds what it finds to the report. */

/* Has the router check its config and name its objects. False until all is well. */
bool rollout_router_set_up(const rollout_observed *seen, const rollout_router *router,
                           rollout_routers_report *report, rollout_router_setup *out);

/* Asks the router for the split and for the way back from it. Returns whether it has answered. */
bool rollout_router_route(sl_pass *pass, const rollout_router_setup *setup,
                          const rollout_route_plan *plan, rollout_routers_report *report);

/* Marks the report as pending, with these words unless it has some. With `fault`, as that too. */
void rollout_router_note(sl_pass *pass, rollout_routers_report *report, const char *router,
                         const char *message, bool fault);
