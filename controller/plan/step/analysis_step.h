/* analysis_step.h: the AnalysisRuns of a runner, whether a step waits for them or they run in the
 * background. The owner stores a run's record first, and a run that is recorded but missing is then
 * created. */
#pragma once

#include "plan/step/step.h"

typedef struct sl_analysis_start {
    sl_field *block;
    const char *name; /* .1, .2 and so on are added while it is taken */
    json_t *labels;
    bool background;
} sl_analysis_start;

/* Starts a run if the record names none, and otherwise brings the record up to date. */
sl_step_result sl_analysis_follow(sl_step_runner *runner, sl_analysis_record *record,
                                  const sl_analysis_start *start);
/* The owner's run of that name, or NULL. */
const sl_object *sl_analysis_own_run(sl_pass *pass, const char *name);

/* Stops the run, if there is one, and clears the record. */
void sl_analysis_drop(sl_step_runner *runner, sl_analysis_record *record);
/* The same, but a run that failed stays recorded, as the reason for the abort. */
void sl_analysis_abort(sl_step_runner *runner, sl_analysis_record *record);
/* Has sl_step_runner_act() terminate the owner's run of that name, unless it is over. */
void sl_analysis_stop(sl_step_runner *runner, const char *name);
/* Writes spec.terminate of an AnalysisRun or an Experiment, unless it is over. */
void sl_analysis_terminate(sl_pass *pass, const sl_object *run);

/* Drops the runner's current run unless it belongs to that step. */
void sl_analysis_step_forget_others(sl_step_runner *runner, size_t index);
