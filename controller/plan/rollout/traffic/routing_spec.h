/* routing_spec.h: a canary's `trafficRouting`, and the routes that its steps ask for. */
#pragma once

#include "plan/rollout/traffic/split.h"
#include "plan/step/step.h"

#define ROLLOUT_MAX_ROUTERS 8
#define ROLLOUT_MAX_MANAGED_ROUTES 100

typedef struct rollout_router {
    const char *name; /* of its plugin */
    sl_field *config;
} rollout_router;

/* The Services that stand for the two destinations. Either both have a name, or neither. */
typedef struct rollout_service_pair {
    const char *stable, *canary;
} rollout_service_pair;

typedef struct rollout_routing {
    SL_LIST(rollout_router) routers;
    sl_strings managed_routes;
    int64_t total_weight;
    rollout_service_pair services;
    const char *ping, *pong;
} rollout_routing;

/* All but the Services. NULL if the field is absent. */
rollout_routing *rollout_routing_parse(sl_field *routing);

/* Ping and pong in the roles that they have under that split. */
rollout_service_pair rollout_routing_ping_pong(const rollout_routing *routing,
                                               const rollout_split *split);
/* The pair for a router, which is the other one if the Rollout lacks the one that it prefers. */
rollout_service_pair rollout_routing_pair(const rollout_routing *routing,
                                          const rollout_split *split, bool prefers_ping_pong);

#define ROLLOUT_HEADER_STEP "setHeaderRoute"
#define ROLLOUT_MIRROR_STEP "setMirrorRoute"

/* The `parse` of those two types of step. Each leaves the step's body in step->config. */
void rollout_header_route_parse(sl_field *route, sl_step *step);
void rollout_mirror_route_parse(sl_field *route, sl_step *step);

/* The routes that the steps up to and including `index` leave on, by name, each as plugin.proto's
 * ManagedRoute. There are none past the last step. */
json_t *rollout_routes_at(sl_arena *arena, sl_steps steps, size_t index);
