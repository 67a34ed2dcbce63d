/* context.h: what a pass has decided about a Rollout. */
#pragma once

#include "plan/replicaset/sizing.h"
#include "plan/rollout/delays.h"
#include "plan/rollout/traffic/routers_report.h"

/* Why a strategy takes the release no further in this pass. */
typedef struct rollout_wait {
    const char *message; /* NULL if it waits only for pods */
    enum {
        ROLLOUT_DEADLINE_RUNS,
        ROLLOUT_DEADLINE_OFF,       /* the step takes as long as it takes */
        ROLLOUT_DEADLINE_HELD,      /* a plugin has just said that it waits */
        ROLLOUT_DEADLINE_UNCHANGED, /* the step has no news, so a plugin's last word stands */
    } deadline;
    bool pause_is_over;    /* the status still has a pause, but its time is up */
    bool holds_growth;     /* the current ReplicaSet may get no more pods yet */
    bool holds_sizes;      /* for a moment, no ReplicaSet may be resized */
    bool awaits_promotion; /* a pause that is no step waits for a person */
    bool on_traffic;       /* it waits for the split too. Why is known only once that has moved. */
} rollout_wait;

typedef struct rollout_set_target {
    const sl_replica_set *set;
    int64_t replicas;
    bool retired; /* it is on its way out: it is not created, and its unavailable pods go first */
    json_t *metadata; /* the labels and annotations that its role gives its pods, or NULL */
    int64_t delay_ms; /* with `drains`: until its pods go, if it is to have none */
} rollout_set_target;

typedef struct rollout_service_target {
    const char *service;
    const sl_replica_set *set;
    bool at_once; /* whether or not the ReplicaSet can serve */
} rollout_service_target;

/* What a canary with a router wants for its current ReplicaSet. */
typedef struct rollout_traffic_goal {
    bool pods;                   /* the canary destination is to have its pods */
    int64_t weight, pods_needed; /* that many must be available before it gets that weight */
    bool has_routes;
    rollout_destinations experiments;
    bool holds;               /* it may get no more traffic yet */
    bool sizes_stable;        /* the stable side has only the pods for its weight */
    bool shrinks_with_weight; /* and so has a canary that is on its way out */
} rollout_traffic_goal;

/* Where a strategy wants the Rollout to be for now. */
typedef struct rollout_goal {
    /* Earlier ones shrink first and grow last. A ReplicaSet that is not listed is retired. */
    SL_LIST(rollout_set_target) sets;
    sl_bounds bounds;
    SL_LIST(rollout_service_target) services;
    rollout_traffic_goal traffic;
    bool drains; /* ReplicaSets are sized by pods/drain.h, and not within the bounds */
} rollout_goal;

/* A ReplicaSet's wait to shrink. All zero if it has none. */
typedef struct rollout_drain {
    int64_t deadline_ms, size, unselected_ms;
    bool labels_pods; /* its template has SL_SERVING_LABEL */
    bool narrows;     /* so have the selectors of its Services */
} rollout_drain;

/* The pods of each observed ReplicaSet, by its position, with the size that it gets next. */
typedef SL_LIST(sl_pod_group) rollout_sizes;

typedef struct rollout_selector_change {
    const sl_object *service;
    const char *hash;
    bool narrow;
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

    /* Traffic. */
    rollout_delays delays;
    rollout_routers_report routers;

    /* Pods and Services. */
    rollout_goal goal;
    rollout_sizes sizes;
    rollout_drain *drains; /* by position; NULL unless the goal drains */
    SL_LIST(sl_request) pod_patches;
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

/* Why the release skips its steps and analyses, or NULL. */
static inline const char *rollout_shortcut(const rollout_context *ro)
{
    return ro->status.promote_full ? "Full promotion requested" : ro->shortcut;
}

/* Whether no ReplicaSet may be resized. */
static inline bool rollout_is_frozen(const rollout_context *ro)
{
    return ro->seen->spec.paused || ro->status.inconclusive_ms;
}
