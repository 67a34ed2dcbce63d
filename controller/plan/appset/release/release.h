/* release.h: status.release, typed: how far the current attempt has come, and what people have
 * ordered. Its JSON members are lent from the status, so they are replaced and never changed. */
#pragma once

#include "base/json.h"
#include "plan/step/step.h"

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
} appset_wave_phase;

typedef struct appset_wave_record {
    appset_wave_phase phase;
    int64_t started_ms;
    int64_t excused_ms; /* time paused by a person, which does not count towards the timeout */
    size_t gate;        /* how many of its gates are over */
    size_t promoted;    /* how many a person has declared over */
    json_t *gates;      /* for people: [{name, phase, message}] */
    sl_step_runner_state runner;
    size_t applications, healthy;
} appset_wave_record;

/* A snapshot, as the status refers to it. */
typedef struct appset_release_ref {
    const char *id;
    int64_t generation; /* the set's newest that describes it */
    int64_t finished_ms;
    json_t *versions;
} appset_release_ref;

typedef struct appset_release {
    appset_phase phase;
    const char *message;
    appset_release_ref current,
        stable;      /* stable is the last one that finished; its id may be NULL */
    int64_t attempt; /* counts releases and retries */
    int64_t started_ms, failed_ms;
    const char *failure;
    size_t wave; /* the newest that is open */
    SL_LIST(appset_wave_record) waves;

    int64_t paused_ms; /* since when a person has paused it. It outlasts the release. */
    bool abort, retry, skip_gates, end_rollback;

    json_t *retired; /* gates of earlier attempts whose plugins have yet to be told */
    json_t *notices; /* changes of phase that have yet to be delivered */
} appset_release;

appset_release appset_release_read(sl_arena *arena, const json_t *status);
/* NULL in APPSET_PHASE_NONE. */
json_t *appset_release_json(sl_arena *arena, const appset_release *release);

/* Writes it, and leaves the rest of self's status as it is. */
void appset_release_write(sl_pass *pass, const appset_release *release);

sl_step_runner_state appset_runner_state_read(const json_t *holder);
void appset_runner_state_write(json_t *holder, sl_step_runner_state runner);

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
