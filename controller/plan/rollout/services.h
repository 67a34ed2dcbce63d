/* services.h: the Services whose selectors a Rollout narrows to one ReplicaSet. */
#pragma once

#include "plan/rollout/context.h"

/* Checks that those which the spec names exist, and are not another Rollout's. */
int sl_services_check(const sl_rollout *ro, sl_error *err);

/* Points each of the goal's routes at its ReplicaSet, once that can serve. */
void sl_services_switch(const sl_rollout *ro);
