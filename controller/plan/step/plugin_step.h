/* plugin_step.h: the life of a plugin step. plugin_run.c runs it, and plugin_close.c terminates or
 * undoes it. Only this folder calls these. */
#pragma once

#include "plan/step/step.h"

/* Records a Terminate for each unfinished step before `index`. */
void sl_plugin_steps_terminate(sl_step_runner *runner, size_t index, const char *reason);
/* Records an Abort for each step that began and did not fail, last first. */
void sl_plugin_steps_undo(sl_step_runner *runner, const char *reason);

/* Keeps only the entries of steps whose plugins have still to be told that they are over, and marks
 * them as an earlier attempt's. sl_step_runner_settle() drops them when that is done. */
void sl_plugin_steps_supersede(sl_step_runner *runner);
bool sl_plugin_steps_superseded(const sl_step_runner *runner);
