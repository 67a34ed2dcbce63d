/* status.h: a Rollout's status, typed. It has only fields that Argo's own CRD keeps. */
#pragma once

#include "base/text.h"
#include "plan/rollout/passed_steps.h"
#include "plan/rollout/traffic/split.h"

/* Where a Rollout stands. state.c derives it once in each pass. It is stored as the Progressing
 * condition, as Argo does, and only status.c knows how. */
typedef enum rollout_state {
    ROLLOUT_STATE_NEW, /* nothing is stored yet */
    ROLLOUT_STATE_PROGRESSING,
    ROLLOUT_STATE_PLUGIN_WAITING, /* a step's plugin waits for a person or a time of day */
    ROLLOUT_STATE_PAUSED,
    ROLLOUT_STATE_TIMED_OUT,
    ROLLOUT_STATE_ABORTED,
    ROLLOUT_STATE_COMPLETE, /* the stable ReplicaSet runs the spec, and has all the pods */
} rollout_state;

typedef enum rollout_condition_type {
    ROLLOUT_AVAILABLE,
    ROLLOUT_PROGRESSING,
    ROLLOUT_HEALTHY,
    ROLLOUT_COMPLETED,
    ROLLOUT_PAUSED,
    ROLLOUT_REPLICA_FAILURE,
    ROLLOUT_INVALID_SPEC,
    ROLLOUT_STEPS_PASSED,
    ROLLOUT_PLUGIN_REFUSED,
    ROLLOUT_ROLLED_BACK,
    ROLLOUT_CONDITION_TYPES,
} rollout_condition_type;

typedef struct rollout_condition {
    const char *status; /* NULL if the condition is absent */
    const char *reason, *message;
    int64_t updated_ms, transition_ms;
} rollout_condition;

/* How long the latest release took. All zero before the first. */
typedef struct rollout_duration {
    int64_t started_ms, finished_ms;
    const char *outcome;
    int64_t waiting_since_ms; /* for a person */
    int64_t waited_seconds;
    bool has_waited;
} rollout_duration;

typedef struct rollout_pod_counts {
    int64_t total, updated, ready, available;
    int64_t scaled; /* those that an HPA counts */
} rollout_pod_counts;

typedef struct rollout_status {
    int64_t observed_generation, workload_generation, collisions;
    const char *current_hash, *stable_hash, *steps_hash, *selector;
    size_t step;
    bool has_steps;
    rollout_passed_steps passed;
    rollout_state state;
    int64_t state_since_ms; /* while progressing, since the last progress: the deadline's start */

    /* People set these two, and clear the pauses. */
    bool abort, promote_full;
    int64_t aborted_ms; /* when the abort was tied to a template; until then it holds for any */
    bool controller_pause;
    int64_t inconclusive_ms; /* the pause for an analysis; that for a step is in `runner` */

    sl_step_runner_state runner;
    sl_analysis_record background; /* the analysis beside the steps, or after a blue-green switch */
    const char *refusal;           /* sl_validation.record */

    rollout_split split; /* rollout_status_read() leaves it to rollout_split_read() */
    /* Blue-green: the pods that its Services select, and whether the release may have the active
     * one. */
    const char *active_hash, *preview_hash;
    bool past_gate;

    rollout_pod_counts pods;
    int64_t restarted_ms;
    rollout_duration duration;
    rollout_condition conditions[ROLLOUT_CONDITION_TYPES];
    const char *phase, *message;
} rollout_status;

rollout_status rollout_status_read(const json_t *rollout);
/* Members of self's status that the struct does not have are kept as they are. */
json_t *rollout_status_json(sl_pass *pass, const rollout_status *status);

/* Bring the conditions that store the members of those names up to date. */
void rollout_status_store_state(rollout_status *status, const char *message, int64_t now_ms);
void rollout_status_store_passed(sl_pass *pass, rollout_status *status);
void rollout_status_store_refusal(rollout_status *status, int64_t now_ms);

/* Moves the condition's times only as far as its reason and status change. */
void rollout_condition_set(rollout_condition *condition, const char *status, const char *reason,
                           const char *message, int64_t now_ms);

/* Whether the status comes of acting on the spec that `rollout` has now. A workload that holds the
 * template counts as part of the spec; pass NULL to leave it out. */
bool rollout_status_is_current(const rollout_status *status, const json_t *rollout,
                               const json_t *workload);

static inline bool rollout_status_promoted(const rollout_status *status)
{
    return status->stable_hash && sl_equal(status->stable_hash, status->current_hash);
}

/* Taking in an abort clears promoteFull. If both are set after that, the promotion came later. */
static inline bool rollout_status_abort_stands(const rollout_status *status)
{
    return status->abort && !(status->promote_full && status->aborted_ms);
}

/* Whether the stored release is aborted, even if the controller has yet to act on that. */
static inline bool rollout_status_release_is_aborted(const rollout_status *status)
{
    return rollout_status_abort_stands(status) && !rollout_status_promoted(status);
}

/* Whether a person has ended an abort, and the controller has yet to start the release again. */
static inline bool rollout_status_retry_is_pending(const rollout_status *status)
{
    return !rollout_status_abort_stands(status) &&
           (status->aborted_ms || status->state == ROLLOUT_STATE_ABORTED);
}

static inline bool rollout_status_has_pause(const rollout_status *status)
{
    return status->runner.paused_ms || status->inconclusive_ms;
}

/* Reasons in pauseConditions. */
#define ROLLOUT_PAUSE_STEP "CanaryPauseStep"
#define ROLLOUT_PAUSE_BLUE_GREEN "BlueGreenPause"
#define ROLLOUT_PAUSE_INCONCLUSIVE "InconclusiveAnalysisRun"
#define ROLLOUT_PAUSE_EXPERIMENT "InconclusiveExperiment"

/* The reason of the pause that inconclusive_ms stands for. */
static inline const char *rollout_status_inconclusive_reason(const rollout_status *status)
{
    bool experiment =
        status->runner.experiment && status->background.phase != SL_ANALYSIS_INCONCLUSIVE;
    return experiment ? ROLLOUT_PAUSE_EXPERIMENT : ROLLOUT_PAUSE_INCONCLUSIVE;
}
