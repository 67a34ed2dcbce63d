/* world.h: one simulated run. The planners, the store and the subscriptions are the real ones. The
 * API server, the clock, the network, the pods, the plugins and the people are made up from a seed,
 * and take their turns in an order that the seed decides. */
#pragma once

#include "api.h"
#include "base/error.h"
#include "model/order.h"

#define SIM_NAMESPACE "shop"

typedef struct world world;

typedef struct scenario {
    const char *name;
    /* Creates the objects, and sets world->state. Once all is at rest, the faults begin. */
    void (*begin)(world *w);
    /* A person does something. `turn` counts from 0, and the first comes at once. */
    void (*meddle)(world *w, int turn);
    /* Answers a plugin call or a job. It runs even if the controller has crashed meanwhile. */
    sl_reply (*serve)(world *w, const sl_ask *ask);
    /* After every change to an object. Breaks a promise by calling sim_fail(). */
    void (*check)(world *w, const sim_change *change);
    /* The faults are over and nothing has been written for a long while. Either checks the end, or
     * has a person do what the release waits for and returns false. */
    bool (*conclude)(world *w);
    /* Optional: whether the pods of this ReplicaSet can become ready. */
    bool (*runs)(world *w, const json_t *replica_set);
} scenario;

struct world {
    const scenario *scenario;
    void *state;
    sl_arena arena; /* lasts for the run */
    uint64_t seed, random;
    int64_t now_ms;
    sl_settings settings;
    sim_api api;
    struct sim_controller *controller;

    bool verbose;
    bool unreliable;  /* faults are on */
    int64_t effects;  /* moments so far at which the controller could have crashed */
    int64_t crash_at; /* the one at which it does; 0 for none */
    const char *failure;
};

/* From 0 up to, but without, `bound`. */
int64_t sim_pick(world *w, int64_t bound);
bool sim_chance(world *w, int percent);

/* Ends the run as failed, unless it already has. */
void sim_fail(world *w, const char *format, ...) SL_PRINTF(2, 3);
/* Printed when a run is replayed. */
void sim_trace(world *w, const char *format, ...) SL_PRINTF(2, 3);

/* These last for the run. */
json_t *sim_yaml(world *w, const char *format, ...) SL_PRINTF(2, 3);
#define sim_text(w, ...) sl_arena_format(&(w)->arena, __VA_ARGS__)

/* What people do, in SIM_NAMESPACE unless the object names another. */
void sim_create(world *w, const sl_kind *kind, json_t *object);
void sim_edit(world *w, const sl_kind *kind, const char *name, json_t *patch);
void sim_delete(world *w, const sl_kind *kind, const char *name);
/* As the command line does it. Returns whether the order was accepted. */
bool sim_order(world *w, const sl_kind *kind, const char *name, sl_order_fn *obey, sl_order order);
/* Lent until it changes. */
json_t *sim_get(world *w, const sl_kind *kind, const char *name);

typedef struct sim_options {
    const scenario *scenario;
    uint64_t seed;
    bool faults;
    int64_t crash_at;
    bool verbose;
} sim_options;

/* Returns the number of moments at which it could have crashed, or fails with what went wrong. */
int64_t sim_run(const sim_options *options, sl_error *err);
