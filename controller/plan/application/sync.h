/* sync.h: one attempt at an operation: checks all of it, then applies and prunes it. */
#pragma once

#include "plan/application/attempt.h"
#include "plan/application/inventory.h"

/* Fills in the attempt's tasks. */
void app_sync_prepare(app_attempt *attempt, const app_operation *operation,
                      app_inventory inventory);

/* Finds what would fail before anything is touched, and notes which tasks have nothing to do. With
 * `trust_cache` false, none is left out for being in sync. */
app_outcome app_sync_check(app_attempt *attempt, const app_operation *operation, bool trust_cache);

/* Runs the tasks, and after a failure the SyncFail hooks. `recorded` is as in attempt.h. */
app_outcome app_sync_run(app_attempt *attempt, const app_operation *operation,
                         const json_t *recorded);

/* Lists the deletes of the hooks whose policy asks for it after that outcome. */
void app_sync_delete_hooks(const app_attempt *attempt, app_outcome outcome);

/* Whether a person has confirmed deletions since that time; and what to tell one who has not. */
bool app_deletion_is_approved(const app_context *app, int64_t since_ms);
const char *app_deletion_question(sl_pass *pass, const app_resource *resource);
