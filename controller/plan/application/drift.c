#include "plan/application/drift.h"

#include "base/text.h"
#include "pass/command.h"
#include "plan/application/compare.h"
#include "plan/application/repair.h"
#include "plan/source/operation.h"

static bool synced_everything(const app_context *app)
{
    const json_t *state = sl_json_at(app->status, "operationState");
    return sl_equal(sl_json_str(state, "phase"), "Succeeded") &&
           sl_operation_is_whole(sl_json_at(state, "operation"));
}

/* "Deployment shop/web (spec.replicas, which keda has set)" */
static const char *describe_drift(app_context *app, const app_resource *resource)
{
    const char *tracker = app_resource_tracker(app, resource);
    if (tracker && !sl_equal(tracker, app->instance))
        return sl_sprintf(app->pass, "%s (its tracking id, which the Application %s has set)",
                          resource->title, tracker);
    const char *difference =
        resource->live ? app_compare_notes(app, resource).difference : "deleted by another writer";
    return difference ? sl_sprintf(app->pass, "%s (%s)", resource->title, difference)
                      : resource->title;
}

void app_report_drift(app_context *app, app_findings findings)
{
    app_target synced = {0};
    bool may_differ = !findings.complete || findings.to_apply > 0;
    int r =
        may_differ && synced_everything(app) ? app_target_load_synced(app, &synced, NULL) : -ENOENT;
    if (r == -EINPROGRESS)
        return;

    sl_strings drifted = {0}, past_repair = {0};
    SL_EACH (manifest, synced.manifests) {
        const char *error = NULL;
        if (manifest->role.hook || app_job_has_expired(manifest) ||
            app_compare(app, manifest, &error) != APP_MATCH_DIFFERENT)
            continue;
        if (app_repairs_are_over(app, manifest->resource))
            *SL_PUSH(app->pass->arena, past_repair) = describe_drift(app, manifest->resource);
        else
            *SL_PUSH(app->pass->arena, drifted) = manifest->resource->title;
    }
    const char *what =
        sl_sprintf(app->pass, "self-heal has stopped, since %d repairs in a row were undone",
                   APP_MOST_REPAIRS);
    const char *stopped = app_name_some(app->pass, past_repair, what);
    app_condition(
        app, SL_SELF_HEAL_WARNING,
        stopped ? sl_sprintf(app->pass,
                             "%s; leave the field out of the source or list it in "
                             "ignoreDifferences, or stop the other writer. To repair it again: %s",
                             stopped, sl_command_for_self(app->pass, "sync"))
                : NULL);
    app_condition(app, "DriftWarning",
                  app_name_some(app->pass, drifted, "changed or deleted since the last sync"));
}
