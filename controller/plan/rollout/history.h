/* history.h: what earlier releases left behind. */
#pragma once

#include "plan/rollout/context.h"

/* Has the track stop AnalysisRuns that nothing waits for, as after a crash. */
void sl_history_stop_strays(sl_rollout *ro);

/* Deletes the oldest ReplicaSets and AnalysisRuns, down to the spec's limits. */
void sl_history_prune(const sl_rollout *ro);
