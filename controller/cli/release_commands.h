/* release_commands.h: carries a person's command to an object, for the commands and for the
 * dashboard. */
#pragma once

#include "cli/session.h"
#include "pass/command.h"

/* The name must be that of one of the commands. */
sl_command_verb sl_command_verb_named(const char *name);

int sl_command_send(sl_session *session, sl_ref object, sl_command command, sl_error *err);
