/* istio.h: the parts of the Istio router. */
#pragma once

#include "routers/router.h"

/* Picks the TLS or TCP routes that match just this port and these hosts. */
typedef struct istio_match {
    int64_t port;
    sl_strings sni_hosts;
} istio_match;
typedef SL_LIST(istio_match) istio_matches;

typedef struct istio_virtual_service {
    const char *name;
    const char *namespace_name; /* NULL for the Rollout's */
    sl_strings http;
    istio_matches tls, tcp;
} istio_virtual_service;

typedef struct istio_config {
    SL_LIST(istio_virtual_service) virtual_services;
    const char *destination_rule; /* NULL when traffic is split by host */
    const char *stable_subset, *canary_subset;
    sl_strings additional_subsets;
} istio_config;

typedef struct istio_call {
    router_call *rc;
    const istio_config *cfg;
    const char *subset_host; /* the DestinationRule's */
} istio_call;

typedef enum istio_side {
    ISTIO_STABLE,
    ISTIO_CANARY
} istio_side;

/* Whether a destination, {host, subset, port}, is this side of the Rollout. */
bool istio_is_side(const istio_call *ic, const json_t *destination, istio_side side);

/* The entry for this side in a route's list of weighted destinations, or NULL. */
json_t *istio_find_side(const istio_call *ic, const json_t *route, istio_side side);

/* Whether the VirtualService is in the Rollout's namespace, or the route's canary names that. */
bool istio_is_own_route(const istio_call *ic, const json_t *virtual_service, const json_t *route);

/* Gives a route that has both sides the split's weights and experiments. */
void istio_weigh(const istio_call *ic, json_t *route);

/* Whether an HTTP route is one of this Rollout's header or mirror routes. */
bool istio_is_managed(const istio_call *ic, const json_t *route);

/* Makes those in spec.http the split's. They take their destinations from `weighted`, and with
 * NULL are all taken out. */
void istio_set_managed_routes(const istio_call *ic, json_t *http, const json_t *weighted);
