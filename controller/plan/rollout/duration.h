/* duration.h: status.duration, which tells how long the latest release took and how it ended. */
#pragma once

#include "plan/rollout/context.h"

void rollout_duration_update(rollout_context *ro);
