/* services.h: the Services whose selectors a Rollout narrows to one ReplicaSet. */
#pragma once

#include "plan/rollout/context.h"

/* Checks that those which the spec names exist, and are not another Rollout's. */
int rollout_services_check(const rollout_observed *seen, sl_error *err);

/* Lists in ro->selector_changes the goal's Services that select another ReplicaSet than they
 * should, once the right one can serve. It holds back the shrinking of the ReplicaSets that they
 * leave. */
void rollout_services_decide(rollout_context *ro);
void rollout_services_switch(const rollout_context *ro);
