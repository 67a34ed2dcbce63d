/* spec.h: what a person asked of a Rollout, checked and with its defaults. JSON is lent. */
#pragma once

#include "plan/step/step.h"

typedef struct sl_canary_spec {
    sl_steps steps;   /* setWeight is their only SL_STEP_OTHER */
    int64_t *weights; /* the percentage in force at each step */
    json_t *steps_json;
    sl_amount max_surge, max_unavailable;
    sl_amount threshold; /* of canary pods that must be available to move on */
    bool has_threshold;
    sl_field *analysis; /* in the background; NULL if there is none */
    size_t starting_step;
    const char *canary_service, *stable_service;
    json_t *canary_metadata, *stable_metadata;
    json_t *anti_affinity;
} sl_canary_spec;

typedef struct sl_workload_ref {
    const sl_kind *kind; /* NULL if the Rollout has its own template */
    const char *name;
    enum {
        SL_SCALE_DOWN_NEVER,
        SL_SCALE_DOWN_ON_SUCCESS,
        SL_SCALE_DOWN_PROGRESSIVELY,
    } scale_down;
} sl_workload_ref;

typedef struct sl_rollout_spec {
    int64_t replicas, min_ready_seconds;
    json_t *selector, *template; /* with a workloadRef, workload.c fills them in */
    sl_workload_ref workload;
    bool paused;
    int64_t restart_ms;
    int64_t deadline_ms;
    bool abort_at_deadline;
    int64_t rollback_window;
    int64_t revisions_kept, successful_runs_kept, unsuccessful_runs_kept;
    sl_canary_spec canary;
} sl_rollout_spec;

#define SL_MAX_CANARY_STEPS 1000

int sl_rollout_spec_parse(sl_arena *arena, json_t *object, sl_rollout_spec *ret, sl_error *err);

/* The weight at a step, and 100 past the last. */
int64_t sl_canary_weight(const sl_canary_spec *canary, size_t index);
