/* world.h: what every part of a simulated run shares: chance, the clock, the agenda of things to
 * happen, and the verdict. Nothing in a run comes from anywhere but its seed. */
#pragma once

#include "api/server.h"
#include "faults.h"

#define SIM_NAMESPACE "shop"

typedef struct world world;
typedef void sim_action(void *subject);

typedef struct sim_appointment {
    int64_t due_ms;
    sim_action *action;
    void *subject;
} sim_appointment;

struct world {
    const struct sim_scenario *scenario;
    void *state;    /* the scenario's */
    sl_arena arena; /* lasts for the run */
    uint64_t random;
    int64_t started_ms, now_ms;
    SL_LIST(sim_appointment) agenda; /* the next one last */
    size_t agenda_room;

    sim_api api;
    sim_faults faults;
    sl_settings settings;
    struct sim_controller *controller;
    struct sim_network *network;
    struct sim_ledger *ledger;
    sl_plugin_policy plugin_policy; /* of every plugin */
    int64_t last_write_ms;   /* of the controller, even if it changed nothing or was an event */
    int64_t down_ms, up_ms;  /* when the controller last stopped, and when it starts again */
    sl_map deliveries, pods; /* by UID, for knowledge.c and pods.c */

    struct sim_samples *samples; /* optional */
    bool verbose;
    const char *failure;
};

/* From 0 up to, but without, `bound`. */
int64_t sim_pick(world *w, int64_t bound);
bool sim_chance(world *w, int percent);
#define SIM_ANY(w, array) ((array)[sim_pick(w, SL_COUNT(array))])

/* A subject has one appointment at most, so this replaces the one that it had. Those that are due
 * at the same time keep their order. */
void sim_after(world *w, int64_t ms, sim_action *action, void *subject);
void sim_cancel(world *w, const void *subject);
/* Keeps the next appointment. If there is none until `limit_ms`, moves the clock there instead and
 * returns false. */
bool sim_step(world *w, int64_t limit_ms);

/* Ends the run as failed, unless it already has. */
void sim_fail(world *w, const char *format, ...) SL_PRINTF(2, 3);
/* Printed when a run is replayed. */
#define sim_trace(w, ...) ((w)->verbose ? sim_print(w, __VA_ARGS__) : (void)0)
void sim_print(world *w, const char *format, ...) SL_PRINTF(2, 3);

/* These last for the run. */
json_t *sim_yaml(world *w, const char *format, ...) SL_PRINTF(2, 3);
#define sim_text(w, ...) sl_arena_format(&(w)->arena, __VA_ARGS__)
#define sim_pack(w, ...) sl_arena_pack(&(w)->arena, __VA_ARGS__)

/* What the API server has in SIM_NAMESPACE. A version of an object lasts for the run. */
sl_ref sim_ref(const sl_kind *kind, const char *name);
json_t *sim_get(world *w, const sl_kind *kind, const char *name);
/* With no owner, all of that kind. */
sl_objects sim_owned(world *w, const json_t *owner, const sl_kind *kind);
