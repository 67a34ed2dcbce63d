/* history.h: what earlier releases left behind. */
#pragma once

#include "plan/rollout/context.h"

/* Has the runner stop the AnalysisRuns that still run although the decided status does not name
 * them, as after a crash. */
void rollout_history_stop_obsolete(rollout_context *ro);
/* Creates and stops the runner's AnalysisRuns, if the kind is loaded. A run that is not stopped now
 * is found to be obsolete later. */
void rollout_history_write_runs(const rollout_context *ro);

/* Deletes the oldest ReplicaSets and AnalysisRuns, down to the spec's limits. */
void rollout_history_prune(const rollout_context *ro);
