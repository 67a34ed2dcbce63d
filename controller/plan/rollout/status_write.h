/* status_write.h: when a change of status is worth a write. */
#pragma once

#include "plan/rollout/context.h"

/* Writes ro->status if it differs from what is stored, unless that is only in counts of pods that
 * can wait. */
void sl_status_write(const sl_rollout *ro);
