/* people.h: who has paused, left out or hotfixed something, and why. */
#pragma once

#include "pass/pass.h"

/* Beside sluice.dev/leave-out, on an Application. Both are optional. */
#define SL_LEAVE_OUT_BY "sluice.dev/leave-out-by"
#define SL_LEAVE_OUT_REASON "sluice.dev/leave-out-reason"

/* The message of a paused object, with "a person" replaced by who that was and their reason. */
const char *sl_credit_pause(sl_pass *pass, const json_t *object, const char *message);

/* "left out of its set until TIME by OWNER (REASON)", or NULL if the Application is not. */
const char *sl_describe_leave_out(sl_pass *pass, const json_t *app);

/* "synced by hand by USER (REASON)", or NULL unless a person made the last whole sync. */
const char *sl_describe_hand_sync(sl_pass *pass, const json_t *app);
