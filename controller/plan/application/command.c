/* People's commands. Each sets or removes `operation`, which the planner then acts on. */
#include "api/meta.h"
#include "base/text.h"
#include "domain/rolled_back.h"
#include "plan/application/application.h"
#include "plan/application/operation.h"
#include "plan/application/rollback.h"
#include "plan/source/null_values.h"
#include "plan/source/operation.h"

static int pin_as_compared(sl_pass *pass, const json_t *application, json_t *operation,
                           sl_error *err)
{
    const json_t *spec = sl_json_at(application, "spec");
    const json_t *compared = sl_json_at(application, "status", "sync");
    bool several = json_array_size(sl_json_at(spec, "sources")) > 0;
    const char *source = several ? "sources" : "source";
    const char *revision = several ? "revisions" : "revision";
    if (!sl_json_equal(sl_json_at(spec, source), sl_json_at(compared, "comparedTo", source)))
        return sl_error_set(err, -EBUSY, "the controller has yet to compare its source");

    json_t *sync = sl_json_at(operation, "sync");
    sl_json_set(sync, source, sl_json_at(spec, source));
    sl_json_set(sync, revision, sl_json_at(compared, revision));
    size_t count = several ? json_array_size(sl_json_at(spec, source)) : 1;
    if (sl_operation_revisions(pass->arena, operation, count).count == 0)
        return sl_error_set(err, -EAGAIN,
                            "its source has no known revision. To sync whatever it has now: %s",
                            sl_command_for_self(pass, "sync"));
    return 0;
}

static int aim(sl_pass *pass, const sl_command *command, json_t *next, json_t *operation,
               sl_error *err)
{
    if (command->verb == SL_COMMAND_SYNC) {
        if (sl_operation_info(sl_json_at(next, "operation"), SL_REQUESTED_INFO))
            return sl_error_set(err, -EBUSY, "it is being rolled back. To stop that: %s",
                                sl_command_for_self(pass, "abort"));
        const char *rolled_back = sl_rolled_back_message(next);
        if (rolled_back)
            return sl_error_set(err, -EINVAL, "%s", rolled_back);
        return command->as_compared ? pin_as_compared(pass, next, operation, err) : 0;
    }
    /* Like an automated sync, these two finish what they begin. */
    json_object_update_missing(operation,
                               sl_pack(pass, "{s:{s:i}}", "retry", "limit", SL_AUTOMATED_RETRIES));
    if (sl_json_bool(next, "spec", "syncPolicy", "automated", "prune"))
        sl_json_set_bool(sl_json_at(operation, "sync"), "prune", true);
    if (command->verb == SL_COMMAND_RETRY)
        return app_rollback_retry(pass, next, operation, err);
    return app_rollback_begin(pass, command, next, operation, err);
}

static int start_sync(sl_pass *pass, const sl_command *command, json_t *next, sl_error *err)
{
    if (sl_being_deleted(next))
        return sl_error_set(err, -EINVAL, "it is being deleted");
    json_t *person = sl_pack(pass, "{s:s}", "username", sl_or(command->user, "sluice-cli"));
    json_t *operation = app_operation_new(pass, person, command->prune);
    int r = aim(pass, command, next, operation, err);
    if (r < 0)
        return r;
    json_object_set(next, "operation", operation);
    return sl_application_validate(pass->arena, next, err);
}

/* A person who means an Application's canary is told its command. */
static int refuse(sl_pass *pass, int code, const char *why, const char *verb, sl_error *err)
{
    SL_JSON_EACH (entry, sl_json_at(pass->self->json, "status", "resources")) {
        const char *name = sl_json_str(entry, "name"), *namespace = sl_json_str(entry, "namespace");
        if (verb && name && namespace && sl_equal(sl_json_str(entry, "kind"), "Rollout") &&
            sl_one_of(sl_json_str(entry, "health", "status"),
                      SL_STRINGS("Suspended", "Progressing")))
            return sl_error_set(
                err, code,
                "%s. To %s its canary, in the cluster that it deploys to: sluice %s "
                "rollout/%s -n %s",
                why, verb, verb, name, namespace);
    }
    return sl_error_set(err, code, "%s", why);
}

static int apply(sl_pass *pass, const sl_command *command, json_t *next, sl_error *err)
{
    switch (command->verb) {
    case SL_COMMAND_SYNC:
    case SL_COMMAND_RETRY:
    case SL_COMMAND_ROLLBACK:
        return start_sync(pass, command, next, err);
    case SL_COMMAND_ABORT:
        return json_object_del(next, "operation") < 0
                   ? refuse(pass, -EINVAL, "no sync is running", "abort", err)
                   : 0;
    default:
        return refuse(pass, -ENOTSUP, "an Application takes sync, abort, retry and rollback",
                      command->verb == SL_COMMAND_PROMOTE ? "promote" : NULL, err);
    }
}

const json_t *sl_application_operation_for(sl_pass *pass, const sl_command *command)
{
    json_t *next = sl_keep(pass, json_deep_copy(pass->self->json));
    return apply(pass, command, next, &(sl_error){0}) < 0 ? NULL : sl_json_at(next, "operation");
}

int sl_application_apply_command(sl_pass *pass, const sl_command *command, sl_error *err)
{
    json_t *next = sl_keep(pass, json_deep_copy(pass->self->json));
    int r = apply(pass, command, next, err);
    if (r == 0)
        sl_write_with_values(pass, pass->self, next);
    return r;
}
