/* status.h: a Rollout's status, typed. It has only fields that Argo's own CRD keeps. */
#pragma once

#include "base/text.h"
#include "plan/step/step.h"

typedef enum sl_condition_type {
    SL_AVAILABLE,
    SL_PROGRESSING,
    SL_HEALTHY,
    SL_COMPLETED,
    SL_PAUSED,
    SL_REPLICA_FAILURE,
    SL_INVALID_SPEC,
    SL_CONDITION_TYPES,
} sl_condition_type;

typedef struct sl_rollout_condition {
    const char *status; /* NULL if the condition is absent */
    const char *reason, *message;
    int64_t updated_ms, transition_ms;
} sl_rollout_condition;

/* How long the latest release took. All zero before the first. */
typedef struct sl_rollout_duration {
    int64_t started_ms, finished_ms;
    const char *outcome;
    int64_t waiting_since_ms; /* for a person */
    int64_t waited_seconds;
    bool has_waited;
} sl_rollout_duration;

typedef struct sl_pod_counts {
    int64_t total, updated, ready, available;
} sl_pod_counts;

typedef struct sl_rollout_status {
    int64_t observed_generation, workload_generation, collisions;
    const char *current_hash, *stable_hash, *steps_hash, *selector;
    size_t step;
    bool has_steps;

    /* People set these two, and clear the pauses. */
    bool abort, promote_full;
    int64_t aborted_ms; /* when we took the abort in */
    bool controller_pause;
    int64_t inconclusive_ms; /* the pause for an analysis; that for a step is in `track` */

    sl_track_state track;
    json_t *background; /* the background analysis's record */

    sl_pod_counts pods;
    int64_t restarted_ms;
    sl_rollout_duration duration;
    sl_rollout_condition conditions[SL_CONDITION_TYPES];
    const char *phase, *message;
} sl_rollout_status;

sl_rollout_status sl_rollout_status_read(const json_t *rollout);
/* Members of self's status that the struct does not have are kept as they are. */
json_t *sl_rollout_status_json(sl_pass *pass, const sl_rollout_status *status);

/* Moves the condition's times only as far as its reason and status change. */
void sl_condition_set(sl_rollout_condition *condition, const char *status, const char *reason,
                      const char *message, int64_t now_ms);

/* Whether the status comes of acting on the spec that `rollout` has now. A workload that holds the
 * template counts as part of the spec; pass NULL to leave it out. */
bool sl_status_is_current(const sl_rollout_status *status, const json_t *rollout,
                          const json_t *workload);

static inline bool sl_status_promoted(const sl_rollout_status *status)
{
    return status->stable_hash && sl_equal(status->stable_hash, status->current_hash);
}

static inline bool sl_status_has_pause(const sl_rollout_status *status)
{
    return status->track.paused_ms || status->inconclusive_ms;
}

/* Reasons of the Progressing condition that decide the phase. */
#define SL_REASON_ABORTED "RolloutAborted"
#define SL_REASON_TIMED_OUT "ProgressDeadlineExceeded"

/* Reasons in pauseConditions. */
#define SL_PAUSE_STEP "CanaryPauseStep"
#define SL_PAUSE_INCONCLUSIVE "InconclusiveAnalysisRun"
