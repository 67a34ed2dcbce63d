/* faults.h: all that can go wrong in a run, and how often it has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct world;

typedef enum sim_fault {
    SIM_CRASH_BEFORE_WRITE,
    SIM_CRASH_AFTER_WRITE,
    SIM_CRASH_BEFORE_CALL,
    SIM_CRASH_AFTER_CALL,
    SIM_CONFLICT,
    SIM_THROTTLED,
    SIM_SERVER_ERROR,
    SIM_DELAYED,
    SIM_REQUEST_LOST,
    SIM_REPLY_LOST,
    SIM_WATCH_LAGS,
    SIM_WATCH_BREAKS,
    SIM_WATCH_GOES_SILENT,
    SIM_EVENT_REPEATED,
    SIM_EVENTS_DROPPED,
    SIM_CALL_FAILS,
    SIM_CALL_REPLY_LOST,

    /* These have no odds of their own. Whoever brings them about notes them. */
    SIM_PLUGINS_HANG,
    SIM_RECREATED,
    SIM_EDIT,
    SIM_ABORT,
    SIM_PROMOTE,
    SIM_FAULT_COUNT,
} sim_fault;

extern const char *const sim_fault_names[SIM_FAULT_COUNT];

typedef struct sim_faults {
    int per_mille[SIM_PLUGINS_HANG];
    bool plugins_hang;
    int64_t crash_points; /* passed so far */
    int64_t crash_at;     /* the one at which the controller is sure to crash; 0 for none */
    int64_t *counts;      /* by sim_fault; they outlast the run */
} sim_faults;

/* Gives each fault odds of its own, and many none, so that the common ones hide no rare one. */
void sim_faults_begin(struct world *w);
void sim_faults_end(struct world *w);

/* Whether the fault happens here. If so, it has been noted. */
bool sim_strikes(struct world *w, sim_fault fault);
void sim_note(struct world *w, sim_fault fault);

/* How long a message takes. */
int64_t sim_latency_ms(struct world *w);
