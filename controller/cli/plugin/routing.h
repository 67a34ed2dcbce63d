/* routing.h: stands in for the controller and the cluster when `sluice plugin` drives a
 * router. The routing objects come from files. Everything lives in the driver's arena, and no
 * function changes the objects that it is given. */
#pragma once

#include "cli/plugin/driver.h"

typedef struct sl_routing {
    sl_driver *driver;
    json_t *base; /* what every request has */
    const char *namespace, *stable_service, *canary_service;
    int64_t total_weight, sequence;

    /* By sl_routing_load(). */
    const json_t *description;
    json_t *objects; /* those of the files that the router described, in its order */
} sl_routing;

typedef struct sl_routing_split {
    int64_t weight;          /* the canary's; the stable pods get what is left */
    int64_t total_weight;    /* 0 for the Rollout's */
    const char *canary_hash; /* NULL for the usual one */
    json_t *routes;          /* as in a RouteRequest; all three may be NULL */
    json_t *experiments, *former_experiments;
} sl_routing_split;

/* Takes the Rollout from --objects if --resource gave none, and from the Rollout the router's name
 * and config unless flags gave those. Call it before the router's first call. */
void sl_routing_init(sl_routing *routing, sl_driver *driver);

const sl_reply *sl_routing_describe(sl_routing *routing);
/* Finds the objects that a reply to Describe names. Fails if one is in no file. */
int sl_routing_load(sl_routing *routing, const json_t *description, sl_error *err);

/* Each request has a higher sequence than the last. */
json_t *sl_routing_request(sl_routing *routing, sl_routing_split split, const json_t *objects);
sl_driver_call *sl_routing_send(sl_routing *routing, json_t *request);
/* Sends the request, and repeats it for up to timeout_ms while an external router answers RUNNING.
 * No other router is waited for, since the status in a file never catches up. */
const sl_reply *sl_routing_follow(sl_routing *routing, json_t *request, int64_t timeout_ms);

/* The objects once a reply to Route is written. Fails if it has an object that was not described.
 * *ret_ignored, unless NULL, gets the first change that the controller would not write, or NULL. */
int sl_routing_apply(const sl_routing *routing, const json_t *objects, const json_t *reply,
                     json_t **ret, const char **ret_ignored, sl_error *err);

/* A line for each difference, such as "HTTPRoute shop/cart: spec.rules[0].weight: 0 -> 20". */
sl_strings sl_routing_changes(const sl_routing *routing, const json_t *before, const json_t *after);
/* The item of `objects` with the same kind, namespace and name, or NULL. */
json_t *sl_routing_find(const sl_routing *routing, const json_t *objects, const json_t *object);
/* Whether the object is one that the router makes. */
bool sl_routing_creates(const sl_routing *routing, const json_t *object);
