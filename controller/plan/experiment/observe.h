/* observe.h: reads an Experiment and all that belongs to it. */
#pragma once

#include "plan/experiment/context.h"

/* Starts the context from the stored status. Returns why its objects cannot be read, or NULL. */
const char *experiment_observe(sl_pass *pass, experiment_context *ex);
