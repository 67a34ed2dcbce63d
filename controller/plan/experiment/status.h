/* status.h: an Experiment's status. It has only fields that Argo's own CRD keeps. */
#pragma once

#include "plan/experiment/context.h"

/* Each fills in what the stored status says. */
void experiment_status_read(experiment_context *ex);
void experiment_template_status_read(const experiment_context *ex, experiment_template *template);

/* Writes the status, with an event for each change of a phase. */
void experiment_status_write(const experiment_context *ex);
/* Changes only the message, for a pass that can tell nothing else. */
void experiment_status_say(sl_pass *pass, const char *message);
