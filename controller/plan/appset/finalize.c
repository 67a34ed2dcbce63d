#include "plan/appset/finalize.h"

#include "api/argo.h"
#include "api/meta.h"
#include "plan/appset/release/runners.h"
#include "plan/step/cleanup.h"

/* Kubernetes's own, for `kubectl delete --cascade=orphan`. */
#define ORPHAN_FINALIZER "orphan"

bool appset_guard_deletion(sl_pass *pass, const appset_spec *spec)
{
    bool missing = spec->strategy.deletes_in_reverse &&
                   !sl_finalizer(pass->self->json, SL_RESOURCES_FINALIZER);
    if (missing)
        sl_patch_finalizer(pass, SL_RESOURCES_FINALIZER, true);
    return missing;
}

void appset_guard_gates(sl_pass *pass, const appset_release *release)
{
    sl_begin_independent_writes(pass);
    sl_patch_finalizer(pass, APPSET_GATES_FINALIZER, appset_gates_are_open(pass, release));
}

static void close_gates(sl_pass *pass, appset_release *release)
{
    appset_runners runners = {0};
    appset_gates_close(pass, release, "the ApplicationSet is being deleted", &runners);
    release->message =
        sl_cleanups_describe_deletion(pass, appset_retired_entries(pass->arena, release));
    appset_release_write(pass, release);
    SL_EACH (runner, runners)
        sl_step_runner_act(*runner);
    appset_guard_gates(pass, release);
}

static size_t wave_of(const appset_spec *spec, const sl_object *application)
{
    return appset_wave_of(&spec->strategy, sl_json_at(application->json, "metadata", "labels"), 0);
}

/* Applications in no wave go first, as APPSET_NO_WAVE is the greatest. */
static void delete_last_wave(sl_pass *pass, const appset_spec *spec, appset_release *release,
                             sl_objects applications)
{
    const sl_object *awaited = &applications.items[0];
    SL_EACH (application, applications)
        if (wave_of(spec, application) > wave_of(spec, awaited))
            awaited = application;
    size_t last = wave_of(spec, awaited);

    release->message =
        sl_sprintf(pass, "deleting, last wave first; waiting for %s to go", awaited->ref.name);
    appset_release_write(pass, release);
    SL_EACH (application, applications)
        if (wave_of(spec, application) == last && !sl_being_deleted(application->json)) {
            sl_begin_independent_writes(pass);
            sl_delete(pass, application);
        }
}

static void release_applications(sl_pass *pass, appset_release *release)
{
    appset_spec spec;
    appset_spec_parse(pass->arena, pass->self->json, &spec, NULL);
    sl_objects applications = sl_owned(pass, pass->self, &sl_kind_application);
    if (!spec.may_delete) {
        SL_EACH (application, applications)
            sl_patch(pass, application, sl_pack(pass, "{s:{s:n}}", "metadata", "ownerReferences"));
    } else if (spec.strategy.deletes_in_reverse && applications.count > 0) {
        delete_last_wave(pass, &spec, release, applications);
        return;
    }
    sl_patch_finalizer(pass, SL_RESOURCES_FINALIZER, false);
}

/* The garbage collector orphans the Applications. It cannot orphan a ControllerRevision whose data
 * is not in the API server's own form, and would try for ever. No other set can use the snapshots,
 * so they are deleted. */
static void orphan_applications(sl_pass *pass)
{
    sl_patch_finalizer(pass, SL_RESOURCES_FINALIZER, false);
    appset_snapshots_keep(pass, (sl_strings){0});
}

void appset_finalize(sl_pass *pass)
{
    const json_t *self = pass->self->json;
    appset_release release = appset_release_read(pass->arena, sl_json_at(self, "status"));
    if (sl_finalizer(self, APPSET_GATES_FINALIZER))
        close_gates(pass, &release);
    else if (sl_finalizer(self, ORPHAN_FINALIZER))
        orphan_applications(pass);
    else if (sl_finalizer(self, SL_RESOURCES_FINALIZER))
        release_applications(pass, &release);
}
