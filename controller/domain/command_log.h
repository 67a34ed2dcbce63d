/* command_log.h: who gave an object which command, and why. The command line adds to the log after
 * a command has taken effect. No planner decides anything from it: whoever may patch the object can
 * write it. */
#pragma once

#include "pass/pass.h"

#define SL_COMMANDS_ANNOTATION "sluice.dev/commands"
#define SL_MAX_REASON_BYTES 500

typedef struct sl_logged_command {
    int64_t time_ms;           /* by the caller's clock */
    const char *command;       /* with its flags: "promote --step 2"; NULL for no command */
    const char *user, *reason; /* either may be NULL */
    /* When the release or sync that the command found had begun, by the controller's clock; or 0.
     */
    int64_t release_started_ms;
} sl_logged_command;

typedef SL_LIST(sl_logged_command) sl_logged_commands;

/* Oldest first. */
sl_logged_commands sl_command_log_read(sl_arena *arena, const json_t *object);

/* Whether the command's first word is `verb`. */
bool sl_logged_command_is(const sl_logged_command *logged, const char *verb);

/* The newest `pause`, unless a later command has ended it. Ask only of an object that is paused. */
sl_logged_command sl_command_log_pause(sl_arena *arena, const json_t *object);

/* For sl_logged_command.release_started_ms: of a Rollout, an Application or a set. */
int64_t sl_release_started_ms(const json_t *object);

/* Lists the write that adds a command to self's log. */
void sl_command_log_add(sl_pass *pass, sl_logged_command logged);
