/* The end of a set. Kubernetes deletes what it owns, unless a finalizer asks for more care. */
#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "plan/appset/run.h"

/* Held only while a gate's plugin would be left waiting, so that a set can otherwise be deleted
 * when no controller runs. */
#define GATES_FINALIZER "sluice.dev/gates"

static void set_finalizer(sl_pass *pass, const char *name, bool present)
{
    if (present == (sl_finalizer(pass->self->json, name) != NULL))
        return;
    json_t *before = sl_pack(pass, "{s:O}", "metadata", sl_json_at(pass->self->json, "metadata"));
    json_t *after = sl_keep(pass, json_deep_copy(before));
    sl_set_finalizer(after, name, present);
    sl_patch(pass, pass->self, sl_keep(pass, sl_json_diff(before, after)));
}

bool appset_guard_deletion(appset_run *run)
{
    bool missing = run->spec.strategy.deletes_in_reverse &&
                   !sl_finalizer(run->pass->self->json, SL_RESOURCES_FINALIZER);
    if (missing)
        set_finalizer(run->pass, SL_RESOURCES_FINALIZER, true);
    return missing;
}

void appset_guard_gates(appset_run *run)
{
    set_finalizer(run->pass, GATES_FINALIZER, appset_gates_are_open(&run->release));
}

static void close_gates(appset_run *run)
{
    appset_release *release = &run->release;
    run->snapshot = appset_gates_snapshot(run, release->current.id);
    appset_snapshot_load(run->pass, release->stable.id, &run->stable, NULL);
    appset_gates_close(run, "the ApplicationSet is being deleted");
    release->message = "deleting; telling the plugins of its gates";
    appset_release_write(run->pass, release);
    SL_EACH (runner, run->runners)
        sl_step_runner_act(*runner);
    appset_guard_gates(run);
}

static size_t wave_of(const appset_run *run, const sl_object *application)
{
    return appset_wave_of(&run->spec.strategy, sl_json_at(application->json, "metadata", "labels"),
                          0);
}

/* Those in no step go first, as APPSET_NO_WAVE is the greatest. */
static void delete_last_wave(appset_run *run, sl_objects applications)
{
    sl_pass *pass = run->pass;
    const sl_object *awaited = &applications.items[0];
    SL_EACH (application, applications)
        if (wave_of(run, application) > wave_of(run, awaited))
            awaited = application;
    size_t last = wave_of(run, awaited);

    run->release.message =
        sl_sprintf(pass, "deleting, last step first; waiting for %s to go", awaited->ref.name);
    appset_release_write(pass, &run->release);
    SL_EACH (application, applications)
        if (wave_of(run, application) == last && !sl_being_deleted(application->json))
            sl_delete(pass, application);
}

void appset_finalize(appset_run *run)
{
    sl_pass *pass = run->pass;
    if (sl_finalizer(pass->self->json, GATES_FINALIZER)) {
        close_gates(run);
        return;
    }
    if (!sl_finalizer(pass->self->json, SL_RESOURCES_FINALIZER))
        return;
    sl_objects applications = sl_owned(pass, pass->self, &sl_kind_application);
    if (!run->spec.may_delete) {
        SL_EACH (application, applications)
            sl_patch(pass, application, sl_pack(pass, "{s:{s:n}}", "metadata", "ownerReferences"));
    } else if (run->spec.strategy.deletes_in_reverse && applications.count > 0) {
        delete_last_wave(run, applications);
        return;
    }
    set_finalizer(pass, SL_RESOURCES_FINALIZER, false);
}
