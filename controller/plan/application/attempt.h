/* attempt.h: puts tasks in order and runs them: by phase, then by wave, then by kind. */
#pragma once

#include "plan/application/task.h"

typedef enum sl_outcome {
    SL_OUTCOME_WAITING,
    SL_OUTCOME_SUCCEEDED,
    SL_OUTCOME_FAILED,
} sl_outcome;

/* Adds a task for each phase that the manifest runs in. */
void sl_attempt_add(sl_attempt *attempt, const sl_manifest *manifest);

/* Sorts the tasks, and gives each the result that it already has. */
void sl_attempt_order(sl_attempt *attempt);

/* Takes the tasks of those phases as far as they go in this pass. A wave starts once the one before
 * is healthy; the last is done once it is applied, unless it has hooks. `recorded` is the results
 * as they are stored: no wave starts until each hook that has ended is in them, so that a restart
 * never runs one again. With NULL, none waits for that. */
sl_outcome sl_attempt_run(sl_attempt *attempt, sl_sync_phase first, sl_sync_phase last,
                          const json_t *recorded);

/* Sets the attempt's message from its first failed task, if it has one. */
bool sl_attempt_has_failed(sl_attempt *attempt);
