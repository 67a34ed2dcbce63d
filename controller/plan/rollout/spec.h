/* spec.h: what a person asked of a Rollout, checked and with its defaults. JSON is lent. */
#pragma once

#include "plan/rollout/traffic/routing_spec.h"

#define ROLLOUT_MAX_STEPS 1000
#define ROLLOUT_REPLICAS_INVALID (-1)

typedef struct rollout_strategy rollout_strategy;

typedef struct rollout_workload_ref {
    const sl_kind *kind; /* NULL if the Rollout has its own template */
    const char *name;
    enum {
        ROLLOUT_SCALE_DOWN_NEVER,
        ROLLOUT_SCALE_DOWN_ON_SUCCESS,
        ROLLOUT_SCALE_DOWN_PROGRESSIVELY,
    } scale_down;
} rollout_workload_ref;

/* When pods go that have lost their traffic. A delay is negative if the spec does not give it. */
typedef struct rollout_scale_down {
    int64_t delay_ms;
    int64_t abort_delay_ms; /* with 0, they stay */
    int64_t revision_limit;
} rollout_scale_down;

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
    const rollout_strategy *strategy;

    /* The strategy fills in the rest. */
    sl_steps steps;
    json_t *steps_json;
    SL_LIST(sl_field *) services; /* the fields that name one */
    json_t *anti_affinity;        /* between the current and the stable pods, or NULL */
    bool directs_traffic;         /* by Services or routers, and not by the number of pods */
    rollout_scale_down scale_down;
    const rollout_routing *routing; /* NULL if it has no router */
    const void *strategy_spec;      /* all that only the strategy reads */
} rollout_spec;

/* Fills in *out even when it fails, because an abort has to work whatever the spec says. A field
 * that is wrong gets its default, except for `replicas`, which gets ROLLOUT_REPLICAS_INVALID. */
int rollout_spec_parse(sl_arena *arena, json_t *object, rollout_spec *out, sl_error *err);
