/* services.h: the Services whose selectors a Rollout narrows to one ReplicaSet. */
#pragma once

#include "plan/rollout/context.h"

/* Checks that those which the spec names exist, and are not another Rollout's. */
int rollout_services_check(const rollout_context *ro, sl_error *err);

/* Lists in ro->switches those of the goal's routes that must change, and whose ReplicaSet can
 * serve. */
void rollout_services_decide(rollout_context *ro);
void rollout_services_switch(const rollout_context *ro);
