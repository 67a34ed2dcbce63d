/* history.h: what earlier releases left behind. */
#pragma once

#include "plan/rollout/context.h"

/* The AnalysisRuns that the decided status does not name, newest first. */
sl_objects sl_history_runs(const sl_rollout *ro);

/* Has the track stop those of them that still run, as after a crash. */
void sl_history_stop_strays(sl_rollout *ro, sl_objects runs);

/* Deletes the oldest ReplicaSets and of those runs, down to the spec's limits. */
void sl_history_prune(const sl_rollout *ro, sl_objects runs);
