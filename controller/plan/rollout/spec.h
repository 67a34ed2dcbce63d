/* spec.h: what a person asked of a Rollout, checked and with its defaults. JSON is lent. */
#pragma once

#include "plan/step/step.h"

typedef struct rollout_canary_spec {
    sl_steps steps;
    json_t *steps_json;
    sl_int_or_percent max_surge, max_unavailable;
    sl_int_or_percent threshold; /* of canary pods that must be available to move on */
    bool has_threshold;
    sl_field *analysis; /* in the background; NULL if there is none */
    size_t starting_step;
    const char *canary_service, *stable_service;
    json_t *canary_metadata, *stable_metadata;
    json_t *anti_affinity;
} rollout_canary_spec;

typedef struct rollout_workload_ref {
    const sl_kind *kind; /* NULL if the Rollout has its own template */
    const char *name;
    enum {
        ROLLOUT_SCALE_DOWN_NEVER,
        ROLLOUT_SCALE_DOWN_ON_SUCCESS,
        ROLLOUT_SCALE_DOWN_PROGRESSIVELY,
    } scale_down;
} rollout_workload_ref;

typedef struct rollout_spec {
    int64_t replicas, min_ready_seconds;
    json_t *selector, *template; /* with a workloadRef, workload.c fills them in */
    rollout_workload_ref workload;
    bool paused;
    int64_t restart_ms;
    int64_t deadline_ms;
    bool abort_at_deadline;
    int64_t rollback_window;
    int64_t revisions_kept, successful_runs_kept, unsuccessful_runs_kept;
    rollout_canary_spec canary;
} rollout_spec;

extern const sl_step_type rollout_set_weight_step;

#define ROLLOUT_MAX_CANARY_STEPS 1000

int rollout_spec_parse(sl_arena *arena, json_t *object, rollout_spec *ret, sl_error *err);

/* The weight at a step, and 100 past the last. */
int64_t rollout_canary_weight(const rollout_canary_spec *canary, size_t index);
