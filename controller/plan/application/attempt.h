/* attempt.h: puts tasks in order and runs them: by phase, then by wave, then by kind. */
#pragma once

#include "plan/application/task.h"

typedef enum app_outcome {
    APP_OUTCOME_WAITING,
    APP_OUTCOME_SUCCEEDED,
    APP_OUTCOME_FAILED,
} app_outcome;

/* Adds a task for each phase that the manifest runs in. */
void app_attempt_add(app_attempt *attempt, const app_manifest *manifest);

/* Sorts the tasks, and gives each the result that it already has. */
void app_attempt_order(app_attempt *attempt);

/* Takes the tasks of those phases as far as they go in this pass. A wave starts once the one before
 * is healthy; the last is done once it is applied, unless it has hooks. `recorded` is the results
 * as they are stored: no wave starts until each hook that has ended is in them, so that a restart
 * never runs one again. With NULL, none waits for that. */
app_outcome app_attempt_run(app_attempt *attempt, app_sync_phase first, app_sync_phase last,
                            const json_t *recorded);

/* Sets the attempt's message from its first failed task, if it has one. */
bool app_attempt_has_failed(app_attempt *attempt);
