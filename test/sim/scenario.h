/* scenario.h: the objects of a run, the people who meddle with them, and what must hold for them.
 * Each is in scenarios/, and has a row in main.c. */
#pragma once

#include "world.h"

typedef struct sim_scenario {
    const char *name;
    /* Creates the objects, and sets world->state. */
    void (*begin)(world *w);
    /* A person does something. `turn` counts from 0, and the first comes after the first release.
     */
    void (*meddle)(world *w, int turn);
    /* Answers a plugin call or a job, which the controller may have given up meanwhile. */
    sl_reply (*serve)(world *w, const sl_async_call *call);
    /* After every change to an object. A check that fails calls sim_fail(). */
    void (*check)(world *w, const sim_change *change);
    /* Optional. For minutes there has been no fault, except that no plugin has answered. */
    void (*check_hung)(world *w);
    /* The faults are over, and nothing has been written for a long while. If the status says that
     * it waits for a person, has one do that and returns true. */
    bool (*nudge)(world *w);
    void (*check_end)(world *w);
    /* Optional: how long new pods of this ReplicaSet take to be ready; or SIM_NEVER. */
    int64_t (*startup_ms)(world *w, const json_t *replica_set);
    /* Optional: whether a Job succeeds. */
    bool (*job_succeeds)(world *w, const json_t *job);
    /* Optional: whether the release is in a state where much can go wrong. People and faults often
     * wait for one. */
    bool (*is_delicate)(world *w);
    /* About how many appointments one release takes. People act at most twice as far apart. */
    int64_t pace;
    /* The SIM_BIT() of each special situation that its runs must meet. */
    uint64_t situations;
} sim_scenario;

extern const sim_scenario sim_canary, sim_traffic, sim_chart, sim_waves, sim_story;
