/* experiment_step.h: the `experiment` step of a canary. The step records an Experiment's name in
 * the runner's state, and an Experiment that is recorded but missing is then created. */
#pragma once

#include "plan/rollout/context.h"
#include "plan/rollout/traffic/split.h"

/* Its `weight` is the sum of its templates' weights. It needs the rollout_context as the runner's
 * context. It is INCONCLUSIVE if its Experiment is, or was terminated before its own end; the poll
 * after a promotion has cleared that pause starts another Experiment. */
extern const sl_step_type rollout_experiment_step;

/* Whether the step could be started. The error begins with the path of the field. */
int rollout_experiment_check(const rollout_observed *seen, const sl_step *step, sl_error *err);

/* The weighted templates of the current step that may have traffic now. */
rollout_destinations rollout_experiment_destinations(const rollout_context *ro);

/* Creates the current Experiment, terminates the others and prunes the oldest, each as an
 * independent write. Call it after the status write. */
void rollout_experiments_write(const rollout_context *ro);
