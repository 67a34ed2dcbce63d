/* release.h: status.release, typed. Reading accepts any JSON, and gives a record that is in range.
 * Only state.h changes the phase. `versions` is lent from the status, and is never changed. */
#pragma once

#include "base/json.h"
#include "plan/step/step.h"

#define APPSET_MAX_HISTORY 5

typedef enum appset_phase {
    APPSET_PHASE_NONE, /* there is no release */
    APPSET_PHASE_PROGRESSING,
    APPSET_PHASE_PAUSED,
    APPSET_PHASE_HEALTHY,
    APPSET_PHASE_HALTED,
    APPSET_PHASE_ROLLING_BACK,
    APPSET_PHASE_ROLLED_BACK,
} appset_phase;

typedef enum appset_wave_phase {
    APPSET_WAVE_WAITING,
    APPSET_WAVE_PROGRESSING,
    APPSET_WAVE_GATING,
    APPSET_WAVE_PASSED,
    APPSET_WAVE_FAILED,
    APPSET_WAVE_SKIPPED, /* it had no Application to release to */
    APPSET_WAVE_STOPPED, /* it was open when an earlier wave failed */
} appset_wave_phase;

typedef enum appset_gate_phase {
    APPSET_GATE_PENDING,
    APPSET_GATE_RUNNING,
    APPSET_GATE_SUCCESSFUL,
    APPSET_GATE_FAILED,
    APPSET_GATE_SKIPPED, /* it did not run, or did not run to its end */
} appset_gate_phase;

typedef struct appset_gate_record {
    const char *name;
    appset_gate_phase phase;
    const char *message;
    const char *analysis_run; /* stays when the gate is over, so that people can look at the run */
} appset_gate_record;

typedef struct appset_wave_record {
    appset_wave_phase phase;
    int64_t started_ms;
    int64_t paused_for_ms; /* by a person; this does not count towards the timeout */
    size_t gates_over;
    size_t gates_promoted; /* how many a person has declared over */
    SL_LIST(appset_gate_record) gates;
    sl_step_runner_state runner;
    size_t applications, healthy;
    bool rolled_back; /* a rollback has found something to change in it */
} appset_wave_record;

/* A snapshot, as the status refers to it. */
typedef struct appset_release_ref {
    const char *id;     /* NULL for none */
    int64_t generation; /* the set's newest that describes it */
    int64_t finished_ms;
    json_t *versions;
} appset_release_ref;

typedef SL_LIST(appset_release_ref) appset_history;

/* Who gave a command, and why. Either may be NULL. It is only for notices. */
typedef struct appset_requester {
    const char *user, *reason;
} appset_requester;

/* All zero unless this attempt has begun to roll back. */
typedef struct appset_rollback {
    const char *from; /* the id of the release that is left, which does not start again by itself */
    appset_release_ref target;
    int64_t started_ms;
    bool requested; /* by a person, and not by onFailure */
} appset_rollback;

typedef enum appset_slot_reason {
    APPSET_SLOT_SYNC,
    APPSET_SLOT_REPAIR,
    APPSET_SLOT_ROLLBACK,
} appset_slot_reason;

/* One of a wave's maxUpdate slots. slots.h has the rules. */
typedef struct appset_slot {
    const char *application;
    appset_slot_reason reason;
    int64_t since_ms;
    /* The slot's write is conditional on the Application's resourceVersion, which is 0 if the write
     * creates it. So while the Application is seen at that version, the write may yet arrive. */
    bool write_pending;
    uint64_t version;
} appset_slot;

typedef struct appset_slots {
    appset_slot *items; /* in the order in which they were taken */
    size_t count;
    bool stored; /* the status has the field, though the list may be empty */
} appset_slots;

/* The gates of one wave of an earlier attempt, whose plugins have yet to be told that it is over.
 */
typedef struct appset_retired_gates {
    const char *release;
    size_t wave;
    sl_step_runner_state runner;
} appset_retired_gates;

typedef SL_LIST(appset_retired_gates) appset_retired;

/* A change of phase that has yet to reach every receiver. */
typedef struct appset_notice {
    appset_phase phase;
    const char *message, *release;
    int64_t attempt, time_ms;
    json_t *versions;
    json_t *target; /* of a rollback: {release, versions} */
    appset_requester by;
} appset_notice;

typedef SL_LIST(appset_notice) appset_notices;

/* Commands that the planner has yet to act on. The transition that carries one out clears it. */
typedef struct appset_requests {
    bool abort, retry, end_rollback;
    const char *rollback_to; /* the id of a release in the history */
    appset_requester by;     /* of the abort or the rollback */
} appset_requests;

typedef struct appset_release {
    appset_phase phase;
    const char *message;
    appset_requests requests;

    /* The current attempt. */
    appset_release_ref current;
    int64_t attempt; /* counts releases and retries */
    int64_t started_ms;
    size_t wave; /* the newest that is open */
    SL_LIST(appset_wave_record) waves;
    bool retried;        /* a person's retry began it */
    bool aborted;        /* a person's abort stopped it */
    bool skip_gates;     /* `promote --full` */
    const char *failure; /* why it stopped; set exactly when appset_has_stopped() */
    int64_t failed_ms;
    appset_requester stopped_by; /* of the last abort or rollback that was carried out */
    appset_rollback rollback;

    /* What outlasts an attempt. */
    appset_release_ref stable; /* the last that finished, or that a rollback aimed at */
    appset_history history;    /* releases that finished, newest first */
    json_t *refused;           /* releases that a person has left; see domain/rolled_back.h */
    int64_t paused_ms;         /* since when a person has paused the set */
    appset_slots slots;
    appset_retired retired;
    const char *refusal; /* sl_validation.record */
    appset_notices notices;
} appset_release;

appset_release appset_release_read(sl_arena *arena, const json_t *status);
/* NULL in APPSET_PHASE_NONE. */
json_t *appset_release_json(sl_arena *arena, const appset_release *release);
/* status.history. It is outside status.release, because an older `sluice promote` rewrites that
 * with only the members that it knows, and a release that left the history would be deleted. */
json_t *appset_history_json(sl_arena *arena, const appset_release *release);
/* A copy whose waves, gates and slots can be changed in place. Other lists are only replaced. */
appset_release appset_release_copy(sl_arena *arena, const appset_release *release);

/* Writes it, and leaves the rest of self's status as it is. */
void appset_release_write(sl_pass *pass, const appset_release *release);

json_t *appset_notice_json(sl_arena *arena, const appset_notice *notice);
const char *appset_phase_name(appset_phase phase);

static inline bool appset_under_way(const appset_release *release)
{
    return release->phase == APPSET_PHASE_PROGRESSING || release->phase == APPSET_PHASE_PAUSED;
}

/* Forwards or back. */
static inline bool appset_moving(const appset_release *release)
{
    return appset_under_way(release) || release->phase == APPSET_PHASE_ROLLING_BACK;
}

static inline bool appset_reversed(const appset_release *release)
{
    return release->phase == APPSET_PHASE_ROLLING_BACK ||
           release->phase == APPSET_PHASE_ROLLED_BACK;
}

static inline bool appset_has_stopped(const appset_release *release)
{
    return release->phase == APPSET_PHASE_HALTED || appset_reversed(release);
}

/* The release that an Application gets when it is not to get the current one. */
static inline const appset_release_ref *appset_fallback(const appset_release *release)
{
    return appset_reversed(release) ? &release->rollback.target : &release->stable;
}
