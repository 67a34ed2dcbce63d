#include "handlers.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Returns the folder, or NULL if it has reported a problem. */
static const char *read_config(sluice_call *call, const json_t *config)
{
    sluice_refuse_unknown_keys(call, "", config, SLUICE_KEYS("folder"));
    const char *folder = json_string_value(json_object_get(config, "folder"));
    if (!folder || folder[0] != '/')
        sluice_problem(call, "folder", "must be an absolute path");
    return sluice_problems(call) ? NULL : folder;
}

/* Any call can be repeated. The execution id stays the same, so a repeat finds the same ticket. */
static bool find_ticket(sluice_call *call, const sluice_step *step, char path[PATH_MAX])
{
    const char *folder = read_config(call, step->config);
    if (folder && snprintf(path, PATH_MAX, "%s/%s", folder, step->execution_id) >= PATH_MAX)
        sluice_problem(call, "folder", "is too long");
    return !sluice_problems(call);
}

void validate(sluice_call *call, const sluice_validation *validation)
{
    read_config(call, validation->config);
}

sluice_phase run(sluice_call *call, const sluice_step *step)
{
    const char *id = step->execution_id;
    char path[PATH_MAX];
    if (!find_ticket(call, step, path)) /* no retry can mend a bad config */
        return sluice_reply_fatal(call, "%s", sluice_problems(call));

    bool is_new = access(path, F_OK) != 0;
    FILE *ticket = fopen(path, "a+");
    if (!ticket)
        return sluice_reply_error(call, "cannot open %s: %s", path, strerror(errno));
    if (is_new)
        sluice_log(call, "opened ticket %s", id);
    char decision[16];
    if (fscanf(ticket, "%15s", decision) != 1)
        decision[0] = '\0';
    fclose(ticket);

    if (strcmp(decision, "approved") == 0) {
        sluice_set_output(call, "ticket", "%s", id);
        return sluice_reply_successful(call, "ticket %s is approved", id);
    }
    if (strcmp(decision, "rejected") == 0)
        return sluice_reply_failed(call, "ticket %s is rejected", id);
    return sluice_reply_waiting(call, 0, "write approved or rejected to %s", path);
}

sluice_phase withdraw(sluice_call *call, const sluice_step *step)
{
    char path[PATH_MAX];
    if (!find_ticket(call, step, path))
        return sluice_reply_successful(call, "no ticket was opened");
    if (unlink(path) != 0 && errno != ENOENT)
        return sluice_reply_error(call, "cannot remove %s: %s", path, strerror(errno));
    return sluice_reply_successful(call, "ticket %s is withdrawn", step->execution_id);
}
