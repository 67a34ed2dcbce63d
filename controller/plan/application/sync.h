/* sync.h: one attempt at an operation: checks all of it, then applies and prunes it. */
#pragma once

#include "plan/application/attempt.h"
#include "plan/application/inventory.h"

/* Fills in the attempt's tasks. */
void sl_sync_prepare(sl_attempt *attempt, const sl_operation *operation, sl_inventory inventory);

/* Finds what would fail before anything is touched, and notes which tasks have nothing to do. With
 * `trust_cache` false, none is left out for being in sync. */
sl_outcome sl_sync_check(sl_attempt *attempt, const sl_operation *operation, bool trust_cache);

/* Runs the tasks, and after a failure the SyncFail hooks. `recorded` is as in attempt.h. */
sl_outcome sl_sync_run(sl_attempt *attempt, const sl_operation *operation, const json_t *recorded);

/* Lists the deletes of the hooks whose policy asks for it after that outcome. */
void sl_sync_discard_hooks(const sl_attempt *attempt, sl_outcome outcome);

/* Whether a person has confirmed deletions since that time; and what to tell one who has not. */
bool sl_deletion_is_approved(const sl_app *app, int64_t since_ms);
const char *sl_deletion_question(sl_pass *pass, const sl_resource *resource);
