#include "plan/appset/inputs.h"

#include "domain/window.h"
#include "plan/appset/apps/revisions.h"
#include "plan/appset/crd.h"
#include "plan/appset/generate/render.h"

static bool read_spec(appset_inputs *in, appset_errors *errors)
{
    sl_pass *pass = in->pass;
    int crd = appset_check_crd(pass, errors);
    in->waiting |= crd == -EINPROGRESS;

    sl_error why;
    if (appset_spec_parse(pass->arena, pass->self->json, &in->spec, &why) < 0) {
        appset_set_error(errors, APPSET_ERROR_SPEC, "%s", why.text);
        return false;
    }
    return crd == 0 && (in->stored.phase != APPSET_PHASE_NONE ||
                        appset_check_nothing_dropped(pass, &in->spec.strategy, errors));
}

/* If either snapshot cannot be read, neither is used, and so nothing is touched. */
static bool load_snapshots(appset_inputs *in, appset_errors *errors)
{
    sl_error why;
    if (appset_snapshot_load(in->pass, in->stored.current.id, &in->snapshot, &why) == 0 &&
        appset_snapshot_load(in->pass, in->stored.stable.id, &in->stable, &why) == 0)
        return true;
    in->snapshot = NULL;
    appset_set_error(errors, APPSET_ERROR_SPEC, "%s", why.text);
    return false;
}

static bool check_rollback_is_possible(const appset_inputs *in, appset_errors *errors)
{
    SL_EACH (app, in->apps)
        if (app->desired->follows_moving_revision && in->spec.strategy.rolls_back) {
            appset_set_error(errors, APPSET_ERROR_SPEC, APPSET_CANNOT_ROLL_BACK, app->name);
            return false;
        }
    return true;
}

appset_inputs appset_observe(sl_pass *pass, appset_errors *errors)
{
    appset_inputs in = {
        pass, .stored = appset_release_read(pass->arena, sl_json_at(pass->self->json, "status"))};
    bool valid = read_spec(&in, errors);
    bool readable = load_snapshots(&in, errors);

    in.apps = appset_collect_apps(pass, valid ? &in.spec : NULL, errors);
    in.waiting |= in.apps.waiting;
    in.usable = readable && in.apps.generated && check_rollback_is_possible(&in, errors);

    if (in.usable && in.spec.strategy.staging != APPSET_STAGES_NOTHING) {
        int r = appset_resolve_revisions(pass, &in.spec, &in.apps, errors);
        in.resolved = r == 0;
        in.waiting |= r == -EINPROGRESS;
    }
    in.has_windows = (in.resolved || in.snapshot) && sl_windows_exist(pass);
    return in;
}
