/* services.h: the Services whose selectors a Rollout narrows to one ReplicaSet. */
#pragma once

#include "plan/rollout/context.h"

/* Checks that those which the spec names exist, and are not another Rollout's. */
int sl_services_check(const sl_rollout *ro, sl_error *err);

/* Lists in ro->switches those of the goal's routes that must change, and whose ReplicaSet can
 * serve. */
void sl_services_decide(sl_rollout *ro);
void sl_services_switch(const sl_rollout *ro);
