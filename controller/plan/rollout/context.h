/* context.h: what a pass has decided about a Rollout. */
#pragma once

#include "plan/replicaset/sizing.h"
#include "plan/rollout/observed.h"

/* Why a strategy takes the release no further in this pass. */
typedef struct rollout_wait {
    const char *message; /* NULL if it waits only for pods */
    enum {
        ROLLOUT_DEADLINE_RUNS,
        ROLLOUT_DEADLINE_OFF,       /* the step takes as long as it takes */
        ROLLOUT_DEADLINE_HELD,      /* a plugin has just said that it waits */
        ROLLOUT_DEADLINE_UNCHANGED, /* the step has no news, so a plugin's last word stands */
    } deadline;
    bool pause_is_over; /* the status still has a pause, but its time is up */
    bool holds_growth;  /* the current ReplicaSet may get no more pods yet */
    bool holds_sizes;   /* for a moment, no ReplicaSet may be resized */
} rollout_wait;

typedef struct rollout_set_target {
    const sl_replica_set *set;
    int64_t replicas;
    bool retired; /* it is on its way out: it is not created, and its unavailable pods go first */
    json_t *metadata; /* the labels and annotations that its role gives its pods, or NULL */
} rollout_set_target;

typedef struct rollout_service_target {
    const char *service;
    const sl_replica_set *set;
} rollout_service_target;

/* Where a strategy wants the Rollout to be for now. */
typedef struct rollout_goal {
    /* Earlier ones shrink first and grow last. A ReplicaSet that is not listed is retired. */
    SL_LIST(rollout_set_target) sets;
    sl_bounds bounds;
    SL_LIST(rollout_service_target) services;
} rollout_goal;

/* The pods of each observed ReplicaSet, by its position, with the size that it gets next. */
typedef SL_LIST(sl_pod_group) rollout_sizes;

typedef struct rollout_selector_change {
    const sl_object *service;
    const char *hash;
} rollout_selector_change;

typedef struct rollout_context {
    sl_pass *pass;
    const rollout_observed *seen;

    /* The release. */
    rollout_status status;        /* but for its conditions, phase and message */
    const sl_replica_set *stable; /* the observed one, until this pass promotes; never NULL */
    sl_step_runner runner;        /* its state goes back into the status at the end */
    bool restarted_steps;         /* for a new template or new steps */
    bool retried;                 /* after an abort */
    const char *abort_reason;     /* if this pass aborts */
    const char *shortcut;         /* why this template needs no steps, or NULL */
    bool undoing;                 /* plugins have still to be told that their steps are over */
    const char *runs_unreadable;  /* why no AnalysisRun can be stopped, or NULL */
    const char *refusal;          /* why a plugin holds the release, or NULL */
    rollout_wait wait;

    /* Pods and Services. */
    rollout_goal goal;
    rollout_sizes sizes;
    SL_LIST(rollout_selector_change) selector_changes;
    const char *services_unreadable; /* why no Service can be switched, or NULL */
    const char *pod_cause;           /* why pods are stuck, or NULL */
    const char *unfinished; /* work on pods that keeps the Rollout from being Healthy, or NULL */
    struct {
        const sl_replica_set *set; /* whose pods get their role's metadata now, or NULL */
        rollout_pods pods;
    } relabel;
} rollout_context;

/* Whether the current ReplicaSet is the stable one, so that no release is under way. */
static inline bool rollout_is_promoted(const rollout_context *ro)
{
    return ro->seen->current == ro->stable;
}

/* Whether the stable ReplicaSet was deleted, and with it the only copy of its template. */
static inline bool rollout_stable_is_lost(const rollout_context *ro)
{
    return !ro->stable->object && !rollout_is_promoted(ro);
}

/* Whether no ReplicaSet may be resized. */
static inline bool rollout_is_frozen(const rollout_context *ro)
{
    return ro->seen->spec.paused || ro->status.inconclusive_ms;
}
