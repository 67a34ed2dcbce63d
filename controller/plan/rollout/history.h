/* history.h: what earlier releases left behind. */
#pragma once

#include "plan/rollout/context.h"

/* The AnalysisRuns that the decided status does not name, newest first. */
sl_objects rollout_history_runs(const rollout_context *ro);

/* Has the runner stop those of them that still run, as after a crash. */
void rollout_history_stop_obsolete(rollout_context *ro, sl_objects runs);

/* Deletes the oldest ReplicaSets and of those runs, down to the spec's limits. */
void rollout_history_prune(const rollout_context *ro, sl_objects runs);
