/* services.h: the Services whose selectors a Rollout narrows to one ReplicaSet. */
#pragma once

#include "plan/rollout/context.h"

/* Checks that those which the spec names exist, and are not another Rollout's. Fails with -EAGAIN
 * if they cannot be read. */
int rollout_services_check(const rollout_observed *seen, sl_error *err);

/* The hash that a Service selects. NULL if it selects none, is missing, or cannot be read. */
const char *rollout_service_hash(sl_pass *pass, const char *name);

/* Call it once there is a goal, before those below. Sets ro->services_unreadable, and adds to the
 * goal the Services that a spec with an error hides. */
void rollout_services_find(rollout_context *ro);

/* How many of the goal's Services select a ReplicaSet or are about to, and how many of those only
 * its pods that have SL_SERVING_LABEL. Services that cannot be read count as one that does. */
typedef struct rollout_selection {
    int services, narrowed;
} rollout_selection;

rollout_selection rollout_services_select(const rollout_context *ro, const sl_replica_set *set);

/* Lists in ro->selector_changes the goal's Services that select other pods than they should, once
 * the right ones can serve. It holds back the shrinking of the ReplicaSets that they leave. */
void rollout_services_decide(rollout_context *ro);
void rollout_services_switch(const rollout_context *ro);
