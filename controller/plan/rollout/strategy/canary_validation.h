/* canary_validation.h: what a canary's plugins say of the steps and analyses that have not begun.
 */
#pragma once

#include "plan/rollout/context.h"
#include "plan/rollout/strategy/canary_spec.h"
#include "plan/step/validation.h"

sl_validation rollout_canary_validate(const rollout_context *ro, const rollout_canary_spec *canary);
