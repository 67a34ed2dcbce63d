/* rollout.h: the planner of Rollouts, which moves pods from one template to the next.
 *
 * A pass has three phases, and rollout.c lists what happens in each:
 *
 *     observe   the cluster becomes a rollout_observed (observed.h), which is const from then on
 *     decide    the release moves on, and the result is a rollout_context (context.h)
 *     act       the context, now const too, becomes the status and the other writes
 *
 * Everything but the strategy/ folder is shared by all strategies; see strategy/strategy.h. */
#pragma once

#include "pass/command.h"
#include "pass/pass.h"

void sl_rollout_plan(sl_pass *pass);

/* What can be checked without a cluster. The error begins with the field's path. */
int sl_rollout_validate(sl_arena *arena, json_t *object, sl_error *err);

sl_command_fn sl_rollout_apply_command;

/* Plans a Service: restores its selector once its Rollout is gone or no longer names it. */
void sl_rollout_service_plan(sl_pass *pass);
