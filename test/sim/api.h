/* api.h: a Kubernetes API server in memory, for any number of clusters: preconditions, generations,
 * the status subresource, finalizers and a log of changes to watch. It has no schemas or defaults,
 * and its apply knows one manager. */
#pragma once

#include "model/pass.h"

typedef struct sim_change {
    sl_ref ref;
    json_t *before, *after; /* either may be NULL */
    /* Who made it: the controller's pass, for its writes; else whether it was a call of the
     * controller's. Both are unset for people and for Kubernetes. */
    const sl_pass *pass;
    bool by_controller;
} sim_change;

typedef struct sim_api {
    struct world *world;
    sl_map objects; /* by cluster and path */
    SL_LIST(sim_change) log;
    uint64_t version;
} sim_api;

void sim_api_done(sim_api *api);

/* The reply lasts for the run, and must not be changed. `author` gives `pass` and `by_controller`.
 */
sl_reply sim_api_serve(sim_api *api, const sl_request *request, sim_change author);

/* Lent, and never changed in place. */
json_t *sim_api_get(sim_api *api, sl_ref ref);
/* Those of the kind in ref's cluster, and in its namespace if it has one. With no kind, all. */
sl_objects sim_api_list(sim_api *api, sl_arena *arena, sl_ref ref);
/* Whether a list or watch of `scope` would show the object. */
bool sim_api_shows(sl_ref scope, sl_ref ref, const json_t *object);
/* Makes the table hold what a list would give. */
void sim_api_load(sim_api *api, sl_table *table);
