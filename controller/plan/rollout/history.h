/* history.h: what earlier releases left behind. */
#pragma once

#include "plan/rollout/context.h"

/* Has the runner stop the AnalysisRuns that still run although the decided status does not name
 * them, as after a crash. */
void rollout_history_stop_obsolete(rollout_context *ro);
/* Creates and stops the runner's AnalysisRuns, if the kind is loaded. A run that is not stopped now
 * is found to be obsolete later. */
void rollout_history_write_runs(const rollout_context *ro);

/* Of these AnalysisRuns or Experiments, those that have ended and that the spec's limits do not
 * keep. It sorts `runs`. */
sl_objects rollout_history_surplus(const rollout_observed *seen, sl_objects runs);
/* No other write depends on the deletion. */
void rollout_history_delete(sl_pass *pass, const sl_object *object);

/* Deletes the oldest ReplicaSets and AnalysisRuns, down to the spec's limits. */
void rollout_history_prune(const rollout_context *ro);
