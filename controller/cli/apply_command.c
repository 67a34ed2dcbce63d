#include "cli/apply_command.h"

#include "plan/application/application.h"
#include "plan/appset/appset.h"
#include "plan/experiment/experiment.h"
#include "plan/rollout/rollout.h"

/* A set with waves would not know of the rollback, and would wait for ever or undo it. */
static int check_not_staged(sl_pass *pass, sl_error *err)
{
    const char *set = sl_appset_staging(pass, pass->self->json);
    if (!set)
        return 0;
    return sl_error_set(err, -ENOTSUP,
                        "its releases come from a set. Roll that back: sluice rollback "
                        "applicationset/%s -n %s. Or first leave this Application out, with the "
                        "annotation sluice.dev/leave-out=true",
                        set, pass->self->ref.namespace);
}

int sl_command_apply(sl_pass *pass, const sl_command *command, sl_error *err)
{
    const sl_kind *kind = pass->self->ref.kind;
    sl_command_fn *fn = kind == &sl_kind_rollout           ? sl_rollout_apply_command
                        : kind == &sl_kind_experiment      ? sl_experiment_apply_command
                        : kind == &sl_kind_application_set ? sl_appset_apply_command
                                                           : sl_application_apply_command;
    bool takes_app_back = kind == &sl_kind_application && command->verb == SL_COMMAND_ROLLBACK;
    int r = takes_app_back ? check_not_staged(pass, err) : 0;
    if (r == 0)
        r = fn(pass, command, err);
    return r < 0 ? sl_error_wrap(err, r, "%s", sl_ref_text(pass->arena, pass->self->ref)) : 0;
}
