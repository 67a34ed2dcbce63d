/* analyses.h: the AnalysisRuns of an Experiment. */
#pragma once

#include "plan/experiment/context.h"

typedef struct experiment_analyses {
    bool has_required;
    const char *awaited; /* what a required analysis that has not ended says, or NULL */
    int64_t required_ended_ms;
} experiment_analyses;

/* Holds the Experiment, or ends it as Error, unless the analyses that lie ahead could be started.
 */
void experiment_analyses_check(experiment_context *ex);
/* Starts and follows the runs, and ends the Experiment with the first that ends badly. */
experiment_analyses experiment_analyses_follow(experiment_context *ex);
/* A run that is not required counts as good only while its measurements are up to date. This says
 * which one is missing for an end at `end_ms`, or gives NULL. */
const char *experiment_analyses_overdue(const experiment_context *ex, int64_t end_ms);
/* Ends the Experiment with a run that has ended badly, and starts none. */
void experiment_analyses_take_failure(experiment_context *ex);
/* Has the runs of an Experiment that has ended stopped, and those that its spec no longer has. */
void experiment_analyses_conclude(experiment_context *ex);
