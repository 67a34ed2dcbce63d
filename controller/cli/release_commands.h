/* release_commands.h: carries a person's command to an object, for the commands and for the
 * dashboard. */
#pragma once

#include "cli/logged_command.h"
#include "pass/command.h"

/* The name must be that of one of the commands. */
sl_command_verb sl_command_verb_named(const char *name);

/* Fills in command.user, and logs the command with its reason. Give it SL_REASON_FLAG's value. */
int sl_command_send(sl_session *session, sl_ref object, sl_command command, sl_error *err);

/* As flags or a query give them. NULL is absent. */
typedef struct sl_promotion_words {
    bool resume;
    const char *step, *wave, *gate, *release;
} sl_promotion_words;

/* *ret borrows `release`. Fails with -EINVAL. */
int sl_promotion_read(sl_promotion_words words, sl_promotion *ret, sl_error *err);
