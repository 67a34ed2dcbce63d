/* templates.h: the life of each template: its pods and its Service come, run, and go. */
#pragma once

#include "plan/experiment/context.h"

/* Sets the phase of each template that has not ended, and fails the Experiment with one that does.
 */
void experiment_templates_assess(experiment_context *ex);
/* Ends one that has not ended yet. */
void experiment_template_end(experiment_context *ex, experiment_template *template);
/* Ends those that the Experiment or its spec no longer needs, and says what each waits for. */
void experiment_templates_conclude(experiment_context *ex);

/* Each template's writes are an independent group. */
void experiment_templates_write(const experiment_context *ex);
