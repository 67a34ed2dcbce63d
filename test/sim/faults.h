/* faults.h: the faults and other situations that a run can meet, and how often each was met. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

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
    SIM_ROLLBACK,
    SIM_OUTAGE,
    SIM_PODS_FAIL,
    SIM_LIST_FAILS,
    SIM_WATCH_REFUSED,
    SIM_GET_FAILS,
    SIM_LEASE_POLL_FAILS,

    /* These happen only in the scenarios that name them. */
    SIM_DISCOVERY_FAILS,
    SIM_JOB_FAILS_FOR_LONG,
    SIM_PAUSE_ENDS_IN_OUTAGE,
    SIM_BACKGROUND_MEASURED,
    SIM_METRIC_TURNS_BAD,
    SIM_METRIC_TURNS_BAD_IN_OUTAGE,
    SIM_SERVICE_SWITCHED,
    SIM_WORKLOAD_EDITED,
    SIM_WORKLOAD_SCALED_DOWN,
    SIM_ARGO_HOLDS_LEASE,
    SIM_HOOK_SUCCEEDS,
    SIM_HOOK_FAILS,
    SIM_SEVERAL_SLOTS_FULL,
    SIM_RELEASE_IN_MID_WAVE,
    SIM_DRIFT_IN_MID_WAVE,
    SIM_LAST_WAVE_MANUAL,
    SIM_LAST_WAVE_BROKEN,
    SIM_RESOURCES_PRESERVED,
    SIM_REFUSED_COMES_BACK,
    SIM_STEP_CLEANED_UP,
    SIM_CLEANUP_GOES_ON,
    SIM_CLEANUP_SENT_AGAIN,
    SIM_DELETION_WAITS,
    SIM_TRAFFIC_SHIFTED,
    SIM_ACTIVE_SWITCHED,
    SIM_EXPERIMENT_FED,
    SIM_PODS_DRAINED,
    SIM_ABORT_WITHOUT_ROUTER,
    SIM_FAULT_COUNT,
} sim_fault;

#define SIM_FIRST_SPECIAL SIM_DISCOVERY_FAILS
#define SIM_BIT(fault) (UINT64_C(1) << (fault))

extern const char *const sim_fault_names[SIM_FAULT_COUNT];

typedef struct sim_faults {
    int per_mille[SIM_PLUGINS_HANG];
    bool active, plugins_hang;
    sl_strings read; /* all that the controller has read: plurals, jobs, and SIM_DISCOVERY */
    struct {
        const char *what;
        int code;
        int64_t until_ms;
    } unreadable;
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

#define SIM_DISCOVERY "discovery"
#define SIM_SINGLE_OBJECTS "single objects" /* of any kind: a get, or a dry run */
/* For seconds or minutes, every read fails of one thing that the controller has read before. */
void sim_make_unreadable(struct world *w);
/* The controller reads `what`. Returns 0, or the negative errno with which that fails. */
int sim_read_result(struct world *w, const char *what);

/* How long a message takes. */
int64_t sim_latency_ms(struct world *w);
