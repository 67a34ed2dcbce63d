/* rows.h: a router's tests as tables. Requests are YAML, about the Rollout shop/cart with the
 * Services stable and canary, and the hashes old and new. */
#pragma once

#include <sluice/testing.h>

#include "routers/routers.h"
#include "support/check.h"

typedef struct route_row {
    const char *name;
    const char *request; /* a merge patch on the table's request */
    const char *objects; /* a merge patch for each of the table's objects, and any further ones */
    const char *want;    /* the answer's objects have this; NULL if they must not change */
    const char *fatal;   /* a part of the message */
    const char *running;
    const char *remark;
} route_row;

typedef struct config_row {
    const char *name;
    const char *config;
    const char *problem; /* a part of it; or else what Describe says: */
    const char *needs;
    unsigned features;
    const char *canary; /* the Rollout's strategy, which only Describe gets */
} config_row;

/* Sets what the functions below test, and the request that their patches apply to. */
void use_router(const sluice_plugin *plugin, const char *request);

/* Also checks that the router changes nothing in its own result. */
void check_route(void **state);
void check_config(void **state);

/* The objects after a call that must succeed, on those given or else the table's. A new reference.
 */
json_t *routed(const char *patch, const json_t *given);
