/* rollout.h: the planner of Rollouts, which moves pods from one template to the next.
 *
 * A pass has three phases, and rollout.c lists what happens in each:
 *
 *     observe   spec, status, workload, replica_sets        JSON to the structs of context.h
 *     decide    release, canary, resize, restart            only those structs change
 *     act       report, replica_writes, services, history   the structs to writes
 *
 * A strategy's whole part is to fill in an rollout_goal. Everything after that is shared, so
 * another strategy needs a file beside canary.c and a parser beside spec.c's. */
#pragma once

#include "pass/command.h"
#include "pass/pass.h"

void sl_rollout_plan(sl_pass *pass);

/* What can be checked without a cluster. The error begins with the field's path. */
int sl_rollout_validate(sl_arena *arena, json_t *object, sl_error *err);

sl_command_fn sl_rollout_apply_command;

/* Plans a Service: hands it back once the Rollout that steered it is gone or no longer names it. */
void sl_rollout_service_plan(sl_pass *pass);
