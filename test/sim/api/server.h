/* server.h: a Kubernetes API server in memory: preconditions, generations, the status subresource,
 * finalizers, and a log of changes to watch. It has no schemas or defaults, and its apply knows one
 * manager. test/e2e/test_simulated_api.py compares it with the real one. */
#pragma once

#include <stdio.h>

#include "pass/pass.h"

/* The finalizer that a deletion in the foreground adds, and the garbage collector removes. */
#define SIM_FOREGROUND "foregroundDeletion"

typedef struct sim_change {
    sl_ref ref;
    json_t *before, *after; /* either may be NULL */
    /* If the controller made it: when it sent the first of the requests that led here, one after
     * another, which is when it had planned them. 0 for people and for Kubernetes. */
    int64_t planned_ms;
} sim_change;

/* Whether it is to an object of that kind and, unless that is NULL, name. */
bool sim_is(const sim_change *change, const sl_kind *kind, const char *name);
/* As a watch shows it. */
const char *sim_change_type(const sim_change *change);
json_t *sim_change_object(const sim_change *change);

/* The caller sets the first five members. */
typedef struct sim_api {
    sl_arena *arena; /* for every version of every object */
    const int64_t *now_ms;
    FILE *recording;                                           /* optional: gets each request */
    void (*changed)(const sim_change *change, void *userdata); /* optional */
    void *userdata;

    sl_map objects;
    SL_LIST(sim_change) log;
} sim_api;

void sim_api_done(sim_api *api);

/* The reply lives in the arena. It and all else that is returned here must not be changed. */
sl_reply sim_api_serve(sim_api *api, const sl_request *request, int64_t planned_ms);

/* Stores an object as it is, status and UID too, at the next version. Its kind must be served. */
void sim_api_restore(sim_api *api, json_t *object);

json_t *sim_api_get(const sim_api *api, sl_ref ref);
/* What a list of `scope` would show. With no kind, every object. */
sl_objects sim_api_list(const sim_api *api, sl_arena *arena, sl_ref scope);
/* Fills a table that is not READY yet, as a list would. */
void sim_api_load(const sim_api *api, sl_table *table);
/* The first change after *version that a watch of `scope` would show, or NULL. Moves *version up to
 * just before it. */
const sim_change *sim_api_next_change(const sim_api *api, sl_ref scope, uint64_t *version);
