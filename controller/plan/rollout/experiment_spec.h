/* experiment_spec.h: what a person writes in an `experiment` step, and the Experiment that it
 * stands for. */
#pragma once

#include "plan/rollout/context.h"

void rollout_experiment_parse(sl_field *experiment, sl_step *step);

/* The Experiment to create for a step of the current release. It lives in the pass's arena. */
int rollout_experiment_build(const rollout_context *ro, const sl_step *step, const char *name,
                             json_t **ret, sl_error *err);
