/* last_sync.h: what the last operation has done about a target. */
#pragma once

#include "plan/application/target.h"

/* Whether it was a sync of all objects, of the target's sources and revisions. */
bool app_last_sync_tried(const app_context *app, const app_target *target);

/* Whether the target has hooks that no sync has had. No live object shows that. */
bool app_hooks_are_new(const app_context *app, const app_target *target);
/* Records the target's hooks in an operation that has ended. */
void app_hooks_record(sl_pass *pass, json_t *operation, const app_target *target);
/* Gives an operation that is about to begin, if it will run no hook, the last one's record. */
void app_hooks_carry(const app_context *app, json_t *operation);
