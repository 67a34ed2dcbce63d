/* gateway_api.h: the parts of the Gateway API router. */
#pragma once

#include "routers/backends.h"

backend_list gateway_backends(const router_call *rc, const json_t *route, const json_t *rule);

int gateway_check_header_route(sl_arena *arena, const json_t *step, sl_error *err);

/* Makes the route's header rules for this Rollout those of the split, or with `wanted` false, takes
 * them all out. */
int gateway_set_header_rules(router_call *rc, json_t *route, bool wanted);

/* Sets rc->waiting_for unless the route's gateways have taken it as it is. */
void gateway_check_status(router_call *rc, const json_t *route);
