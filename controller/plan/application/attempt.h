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

/* Moves each Namespace and CRD forward to the wave of the first object of the sync that needs it.
 */
void app_attempt_hoist(app_attempt *attempt);

/* Sorts the tasks, and gives each the result that it already has. */
void app_attempt_order(app_attempt *attempt);

/* Runs the tasks of those phases as far as this pass can. A wave starts once the wave before it
 * is healthy. The last wave is done once it is applied, unless it has hooks. `recorded` holds the
 * stored results: a wave waits until every finished hook is among them, so that a restart never
 * runs a hook again. With NULL, no wave waits for that. */
app_outcome app_attempt_run(app_attempt *attempt, app_sync_phase first, app_sync_phase last,
                            const json_t *recorded);

/* Sets the attempt's message from its first failed task, if it has one. */
bool app_attempt_has_failed(app_attempt *attempt);
