/* route_request.h: a split in the form of plugin.proto's RouteRequest. */
#pragma once

#include "plan/rollout/traffic/routing_spec.h"

/* A split, as one router sees it. */
typedef struct rollout_route_plan {
    const rollout_split *split;
    rollout_service_pair services;
    sl_strings managed_routes;
    const json_t *routes; /* see rollout_routes_at(); it counts only if the split has routes */
} rollout_route_plan;

/* The members of a mark that tell of the split; see marks.h. */
json_t *rollout_route_stamp(sl_arena *arena, const rollout_route_plan *plan);

/* `objects` are whole. Each of `earlier` is a stamp whose experiments and routes they may have. */
json_t *rollout_route_request(sl_arena *arena, const rollout_route_plan *plan, const json_t *config,
                              const json_t *objects, const json_t *earlier);
