/* observed.h: all that a pass has read about a Rollout before it decides anything. */
#pragma once

#include "api/argo.h"
#include "base/encode.h"
#include "plan/replicaset/read.h"
#include "plan/rollout/spec.h"
#include "plan/rollout/status.h"

typedef struct rollout_pod {
    json_t *json;
    const sl_replica_set *set;
} rollout_pod;

typedef SL_LIST(rollout_pod) rollout_pods;

/* Why the spec cannot be acted on. */
typedef struct rollout_spec_error {
    const char *message; /* NULL if it can */
    bool unreadable;     /* something that it names could not be read, so it may well be valid */
} rollout_spec_error;

/* All zero unless a person's rollback is in force. See rollback.h. */
typedef struct rollout_rollback {
    bool in_force;
    const char *hash; /* of the ReplicaSet to go back to; NULL once that is the stable one */
    bool refused;     /* the spec's template is */
    const json_t *spec_template; /* which spec.template is not */
    const char *digest;          /* of the template that stands in, as its ReplicaSet notes it */
} rollout_rollback;

typedef struct rollout_observed {
    sl_pass *pass;
    rollout_spec spec;
    rollout_spec_error spec_error;
    rollout_status stored;
    rollout_rollback rollback;

    const sl_object *holder; /* of the pod template: self or its workload; NULL if that is gone */
    sl_digest template_digest;
    int64_t collisions; /* the count that went into the current ReplicaSet's hash */

    /* Oldest first. Two of them may have no object: a current one that has yet to be created, and
     * a stable one that was deleted. */
    sl_replica_sets sets;
    /* For the spec's template; with a spec_error, for the last template that was accepted. */
    const sl_replica_set *current;
    /* As the stored status has it. It may be the current one, and is NULL before the first. */
    const sl_replica_set *stable;

    struct {
        bool due;
        bool listed;       /* `pods` is fresh */
        bool counts_known; /* false while pods may have gone that the ReplicaSets still count */
        bool counts_lag;   /* a ReplicaSet's status still counted pods that were evicted */
        const char *error; /* of the list */
        rollout_pods pods;
    } restart;
} rollout_observed;
