/* rollback.h: a person's rollback of an Application, after domain/rolled_back.h. It is an operation
 * that syncs an entry of status.history, written together with the refusal of what came later. */
#pragma once

#include "pass/command.h"
#include "plan/application/report.h"

/* Whether the spec means a release that a person has rolled back. It sets the condition too. */
bool app_rollback_refuses(app_context *app, app_desired desired);

/* Whether the objects are still on their way back, so that a newer release has to wait. */
bool app_rollback_is_settling(const app_context *app);

/* The commands. They change `next`, a copy of the Application, and `operation`, which names no
 * source yet. */

/* `rollback`, to the entry of status.history with that id. */
int app_rollback_begin(sl_pass *pass, const sl_command *command, json_t *next, json_t *operation,
                       sl_error *err);
/* `retry`: lifts the refusal of the spec, or else aims at what the last operation synced. */
int app_rollback_retry(sl_pass *pass, json_t *next, json_t *operation, sl_error *err);
