/* experiment.h: the planner of Experiments, which runs pods for a time, with analyses beside them.
 * docs/experiments.md describes the behaviour. */
#pragma once

#include "pass/command.h"

void sl_experiment_plan(sl_pass *pass);

/* What can be checked without a cluster. The error begins with the field's path. */
int sl_experiment_validate(sl_arena *arena, json_t *object, sl_error *err);

/* Only `abort` applies: the Experiment ends as Failed. */
sl_command_fn sl_experiment_apply_command;
