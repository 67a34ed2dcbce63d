/* logged_command.h: runs a command that changes an object, and logs who gave it and why. */
#pragma once

#include "cli/session.h"

/* clang-format off */
#define SL_REASON_FLAG {"reason", 0, "TEXT", "Why, for `sluice history`"}
/* clang-format on */

typedef struct sl_command_run {
    const char *words;  /* for the log: "promote --step 2" */
    const char *reason; /* optional */
    sl_session_fn *fn;
    void *userdata;
    const char **user; /* optional: set to the caller's name before fn runs, if that is known */
} sl_command_run;

/* As sl_session_run(). If fn has written anything, the command is then added to the object's log.
 * A failure to do so is only a warning on standard error. A reason that is too long or is not UTF-8
 * fails with -EINVAL, before anything is done. */
int sl_run_logged(sl_session *session, sl_ref object, sl_command_run run, sl_error *err);
