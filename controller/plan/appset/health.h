/* health.h: status.health, which says how the set's Applications are doing now. A release that has
 * finished stays Healthy whatever happens to them later, and a set without waves has no release. */
#pragma once

#include "plan/appset/release/plan.h"

/* {status, message}. Once no release is moving or stopped, it is that of the worst Application. */
json_t *appset_health_json(const appset_plan *plan);
