/* operation.h: carries out an Application's `operation`, and keeps status.operationState.
 *
 *     requested -> Running -> Succeeded
 *                   |   ^
 *                   |   `-- back-off, while retries are left: Running with a finishedAt
 *                   `-> Failed, or Error if it could not even be tried
 *
 * An operation is pinned to exact revisions before anything is applied. One that is replaced gives
 * way to the new one, and one that is removed or marked Terminating fails. */
#pragma once

#include "plan/application/sync.h"

/* What a pass has done about the operation. Starts as {0}. */
typedef struct app_progress {
    app_target target;
    app_attempt attempt; /* its target is NULL unless the operation's is loaded */
    app_outcome outcome;
    const char *verdict; /* the phase in which the operation has ended in this pass, or NULL */
} app_progress;

/* Takes the operation, if there is one, as far as this pass can. `desired` may be NULL. */
void app_operation_advance(app_context *app, const app_target *desired, app_progress *progress);

/* Lists the events and deletions that follow the write of the operation's progress. */
void app_operation_conclude(app_context *app, const app_progress *progress);

/* Ends the operation, if there is one, in Error. */
void app_operation_refuse(app_context *app, const char *cause, app_progress *progress);

/* Sets `operation`, and starts it. */
void app_operation_begin(app_context *app, json_t *operation);

/* An operation that syncs as the spec's policy says, with no revision yet. */
json_t *app_operation_new(sl_pass *pass, json_t *initiator, bool prune);
