#include "status_tree/people.h"

#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "domain/command_log.h"
#include "plan/appset/apps/apps.h"

#define A_PERSON "a person"

/* "alice (year-end freeze)" */
static const char *who_and_why(sl_pass *pass, const char *user, const char *reason)
{
    user = sl_arena_clip(pass->arena, sl_or(user, A_PERSON), 128);
    return sl_empty(reason) ? user
                            : sl_sprintf(pass, "%s (%s)", user,
                                         sl_arena_clip(pass->arena, reason, SL_MAX_REASON_BYTES));
}

const char *sl_credit_pause(sl_pass *pass, const json_t *object, const char *message)
{
    const char *at = message ? strstr(message, "paused by " A_PERSON) : NULL;
    if (!at)
        return message;
    at = strstr(at, A_PERSON);
    sl_logged_command pause = sl_command_log_pause(pass->arena, object);
    return sl_sprintf(pass, "%.*s%s%s", (int)(at - message), message,
                      who_and_why(pass, pause.user, pause.reason), at + strlen(A_PERSON));
}

const char *sl_describe_leave_out(sl_pass *pass, const json_t *app)
{
    if (!sl_annotation(app, APPSET_LEAVE_OUT) ||
        !sl_equal(sl_json_str(sl_controller_of(app), "kind"), "ApplicationSet"))
        return NULL;
    appset_observed observed = appset_observed_of(pass->arena, app);
    if (!appset_is_left_out(pass, &observed))
        return NULL;
    int64_t until_ms = observed.left_out_until_ms;
    return sl_sprintf(
        pass, "left out of the set %s%s by %s",
        sl_or(sl_json_str(sl_controller_of(app), "name"), ""),
        until_ms == INT64_MAX ? "" : sl_sprintf(pass, " until %s", sl_time_format(until_ms).text),
        who_and_why(pass, sl_annotation(app, SL_LEAVE_OUT_BY),
                    sl_annotation(app, SL_LEAVE_OUT_REASON)));
}

const char *sl_describe_hand_sync(sl_pass *pass, const json_t *app)
{
    appset_operation last = appset_observed_of(pass->arena, app).operation;
    if (!last.manual || !last.whole || last.busy)
        return NULL;
    /* The command found the sync before this one. An older entry is of another sync. */
    sl_logged_command logged = {0};
    sl_logged_commands log = sl_command_log_read(pass->arena, app);
    SL_EACH (entry, log)
        if (sl_logged_command_is(entry, "sync") && entry->time_ms > last.started_ms - SL_MINUTE)
            logged = *entry;
    const char *user =
        sl_json_str(app, "status", "operationState", "operation", "initiatedBy", "username");
    return sl_sprintf(pass, "synced by hand by %s",
                      who_and_why(pass, sl_or(logged.user, user), logged.reason));
}
