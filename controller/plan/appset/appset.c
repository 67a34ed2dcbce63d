#include "plan/appset/appset.h"

#include "model/meta.h"
#include "plan/appset/refresh.h"
#include "plan/appset/run.h"

void appset_complain(appset_run *run, const char *reason, const char *format, ...)
{
    if (run->trouble.reason)
        return;
    va_list args;
    va_start(args, format);
    run->trouble = (appset_trouble){reason, sl_arena_vformat(run->pass->arena, format, args)};
    va_end(args);
}

void sl_appset_plan(sl_pass *pass)
{
    json_t *self = pass->self->json;
    appset_run run = {pass,
                      .release = appset_release_read(pass->arena, sl_json_at(self, "status"))};
    sl_error fault;
    bool valid = appset_spec_parse(pass->arena, self, &run.spec, &fault) == 0;
    if (sl_being_deleted(self)) {
        appset_dismantle(&run);
        return;
    }

    bool usable = appset_check_crd(&run);
    if (!valid)
        appset_complain(&run, "ApplicationSetRolloutError", "%s", fault.text);
    usable = usable && valid && appset_check_nothing_dropped(&run);
    if (usable && appset_guard_deletion(&run))
        return;

    /* A release needs only its snapshot, so it can fail and roll back whatever is wrong above. */
    appset_muster(&run, usable);
    appset_recall(&run);
    if (appset_choose_release(&run))
        appset_steer(&run);
    appset_notify(&run);

    appset_write_status(&run);
    SL_EACH (track, run.tracks)
        sl_track_act(*track);
    appset_write_applications(&run);
    /* Late, so that a policy which refuses these cannot keep a rollback from its syncs. */
    appset_guard_gates(&run);
    if (!run.waiting)
        appset_refresh_end(pass);
    appset_forget_releases(&run);
}
