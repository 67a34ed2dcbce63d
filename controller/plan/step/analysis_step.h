/* analysis_step.h: the AnalysisRuns of a runner, whether a step waits for them or they go on in the
 * background. A run is known by its record, {name, status, message}, which the owner keeps in its
 * status. The record comes first: a run that is on record but missing is created. */
#pragma once

#include "plan/step/step.h"

typedef struct sl_analysis_start {
    sl_field *block;
    const char *name; /* .1, .2 and so on are added while it is taken */
    json_t *labels;
    bool background;
} sl_analysis_start;

/* Starts a run if *record is NULL, and otherwise brings the record up to date. */
sl_step_result sl_analysis_follow(sl_step_runner *runner, json_t **record,
                                  const sl_analysis_start *start);
/* Stops the run, if there is one, and clears the record. */
void sl_analysis_drop(sl_step_runner *runner, json_t **record);
/* The same, but a run that failed stays on record, as the reason for the abort. */
void sl_analysis_abort(sl_step_runner *runner, json_t **record);
/* Has sl_step_runner_act() terminate the owner's run of that name, unless it is over. */
void sl_analysis_stop(sl_step_runner *runner, const char *name);

/* Whether an AnalysisRun in this phase has its verdict. */
bool sl_analysis_finished(const char *phase);

sl_step_result sl_analysis_step_run(sl_step_runner *runner, size_t index);
/* Drops the runner's current run unless it belongs to that step. */
void sl_analysis_step_forget_others(sl_step_runner *runner, size_t index);
