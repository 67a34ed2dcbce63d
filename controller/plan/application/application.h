/* application.h: keeps what an Application's sources render to in its destination, and reports
 * whether it is there and healthy. docs/applications.md is the manual. */
#pragma once

#include "pass/command.h"
#include "pass/pass.h"

void sl_application_plan(sl_pass *pass);

/* Checks as much of an Application as needs no cluster. Errors begin with the field's path. */
int sl_application_validate(sl_arena *arena, json_t *object, sl_error *err);
int sl_app_project_validate(sl_arena *arena, json_t *object, sl_error *err);

/* Takes the commands `sync` and `abort`. An abort ends the running sync. */
sl_command_fn sl_application_apply_command;
/* The `operation` that the command would give self, or NULL. It lists no writes. */
const json_t *sl_application_operation_for(sl_pass *pass, const sl_command *command);

/* The planner of the Secrets that hold the renders of Applications outside the home namespace. It
 * deletes each one once its Application has gone. */
extern const sl_kind sl_kind_unowned_render;
void sl_application_sweep_render(sl_pass *pass);
