/* context.h: all that one pass knows about a Rollout, and all that it has decided so far. */
#pragma once

#include "api/argo.h"
#include "base/encode.h"
#include "plan/replicaset/sizing.h"
#include "plan/rollout/spec.h"
#include "plan/rollout/status.h"

typedef struct sl_replica_set {
    const sl_object *object; /* NULL if it has yet to be created, or is lost */
    bool lost;               /* the status calls it stable, but it is gone, template and all */
    const char *name, *hash;
    int64_t revision;
    int64_t created_ms, first_revision; /* its age; the second settles ties within a second */
    int64_t ready;
    sl_pod_group pods;
    json_t *metadata; /* decided: the labels and annotations that its role gives its pods */
} sl_replica_set;

typedef SL_LIST(sl_replica_set) sl_replica_sets;

typedef struct rollout_pod {
    json_t *json;
    sl_replica_set *set;
} rollout_pod;

typedef SL_LIST(rollout_pod) rollout_pods;

typedef struct rollout_service_target {
    const char *service;
    const sl_replica_set *set;
} rollout_service_target;

typedef struct rollout_selector_change {
    const sl_object *service;
    const char *hash;
} rollout_selector_change;

/* Where a strategy wants the Rollout to be for now. */
typedef struct rollout_goal {
    sl_split_sizes sizes;
    bool frozen; /* no ReplicaSet is resized */
    SL_LIST(rollout_service_target) service_targets;

    const char *waiting_for; /* for the Rollout's message; NULL if only for pods */
    enum {
        ROLLOUT_DEADLINE_RUNS,
        ROLLOUT_DEADLINE_OFF,    /* the step ends when it ends */
        ROLLOUT_DEADLINE_HELD,   /* a plugin has just said that it waits */
        ROLLOUT_DEADLINE_RESUME, /* a plugin has just said something else */
    } deadline;
} rollout_goal;

typedef struct rollout_context {
    sl_pass *pass;

    /* Observed. */
    rollout_spec spec;
    rollout_status was;
    const sl_object *holder; /* of the pod template: self, or its workload */
    sl_digest template_digest;
    sl_replica_sets sets;    /* oldest first */
    sl_replica_set *current; /* for the template in the spec */
    sl_replica_set *stable;  /* may be the current one */
    struct {
        bool listed;     /* a restart is due, and `pods` is fresh */
        bool counts_lag; /* a ReplicaSet's status still counts pods that were evicted */
        rollout_pods pods;
    } restart;

    /* Decided. */
    rollout_status status;
    sl_step_runner runner; /* its state goes back into the status at the end */
    rollout_goal goal;
    SL_LIST(rollout_selector_change) selector_changes;
    bool restarted_steps;     /* for a new template or new steps */
    bool retried;             /* after an abort */
    const char *abort_reason; /* if this pass aborts */
    const char *shortcut;     /* why this template needs no steps, or NULL */
    const char *unfinished;   /* a chore that keeps the Rollout from being Healthy, or NULL */
    bool undoing;             /* plugins have still to be told that their steps are over */
    struct {
        const sl_replica_set *set; /* whose pods get their role's metadata now, or NULL */
        rollout_pods pods;
    } relabel;
} rollout_context;
