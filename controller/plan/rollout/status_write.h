/* status_write.h: when a change of status is worth a write. */
#pragma once

#include "plan/rollout/context.h"

/* Writes ro->status if it differs from what is stored, unless that is only in counts of pods that
 * can wait. */
void rollout_status_write(const rollout_context *ro);
