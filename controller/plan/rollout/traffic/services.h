/* services.h: the Services whose selectors a Rollout narrows to one ReplicaSet. */
#pragma once

#include "plan/rollout/context.h"

/* Checks that those which the spec names exist, and are not another Rollout's. Fails with -EAGAIN
 * if they cannot be read. */
int rollout_services_check(const rollout_observed *seen, sl_error *err);

/* Lists in ro->selector_changes the goal's Services that select another ReplicaSet than they
 * should, once the right one can serve. It holds back the shrinking of the ReplicaSets that they
 * leave. If Services cannot be read, it only sets ro->services_unreadable. */
void rollout_services_decide(rollout_context *ro);
void rollout_services_switch(const rollout_context *ro);
