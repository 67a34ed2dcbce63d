#include "plan/appset/appset.h"

#include "api/meta.h"
#include "plan/appset/generate/refresh.h"
#include "plan/appset/run.h"

void sl_appset_plan(sl_pass *pass)
{
    json_t *self = pass->self->json;
    appset_run run = {pass,
                      .release = appset_release_read(pass->arena, sl_json_at(self, "status"))};
    sl_error error;
    bool valid = appset_spec_parse(pass->arena, self, &run.spec, &error) == 0;
    if (sl_being_deleted(self)) {
        appset_finalize(&run);
        return;
    }

    bool usable = appset_check_crd(&run);
    if (!valid)
        appset_set_error(&run, "ApplicationSetRolloutError", "%s", error.text);
    usable = usable && valid && appset_check_nothing_dropped(&run);
    if (usable && appset_guard_deletion(&run))
        return;

    /* A release needs only its snapshot, so it can fail and roll back whatever is wrong above. */
    appset_collect_apps(&run, usable);
    appset_load_previous_status(&run);
    if (appset_select_release(&run))
        appset_advance(&run);
    appset_notify(&run);

    appset_write_status(&run);
    SL_EACH (runner, run.runners)
        sl_step_runner_act(*runner);
    appset_write_applications(&run);
    /* Late, so that a policy which refuses these cannot keep a rollback from its syncs. */
    appset_guard_gates(&run);
    if (!run.waiting)
        appset_refresh_end(pass);
    appset_forget_releases(&run);
}
