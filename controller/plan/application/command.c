/* People's commands. Each sets or removes `operation`, which the planner then acts on. */
#include "api/meta.h"
#include "plan/application/application.h"
#include "plan/application/operation.h"
#include "plan/source/null_values.h"

int sl_application_apply_command(sl_pass *pass, const sl_command *command, sl_error *err)
{
    const sl_object *self = pass->self;
    json_t *next = sl_keep(pass, json_deep_copy(self->json));
    if (command->verb == SL_COMMAND_SYNC) {
        if (sl_being_deleted(self->json))
            return sl_error_set(err, -EINVAL, "it is being deleted");
        json_t *person = sl_pack(pass, "{s:s}", "username", "sluice-cli");
        json_object_set(next, "operation", app_operation_new(pass, person, command->prune));
        int r = sl_application_validate(pass->arena, next, err);
        if (r < 0)
            return r;
    } else if (command->verb != SL_COMMAND_ABORT) {
        return sl_error_set(err, -ENOTSUP, "an Application takes only sync and abort");
    } else if (json_object_del(next, "operation") < 0) {
        return sl_error_set(err, -EINVAL, "no sync is running");
    }
    sl_write_with_values(pass, self, next);
    return 0;
}
