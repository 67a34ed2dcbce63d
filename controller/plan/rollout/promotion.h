/* promotion.h: what promoting a Rollout would do now. */
#pragma once

#include "pass/command.h"
#include "plan/rollout/spec.h"
#include "plan/rollout/status.h"

/* `lags` says that the status tells of an earlier spec. */
sl_promotion rollout_promotion_due(sl_arena *arena, const rollout_spec *spec,
                                   const rollout_status *status, bool lags);
