#include "plan/application/application.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/meta.h"
#include "plan/application/automated.h"
#include "plan/application/cascade.h"
#include "plan/application/operation.h"

/* How often a mere change of words is written, as when pods come up one by one. */
#define CHATTER_MS (3 * SL_SECOND)

int sl_application_validate(sl_arena *arena, json_t *object, sl_error *err)
{
    sl_app_spec spec;
    sl_operation operation;
    int r = sl_app_spec_parse(arena, object, &spec, err);
    return r < 0 || !sl_json_at(object, "operation")
               ? r
               : sl_operation_parse(arena, object, &spec, &operation, err);
}

static int find_cluster(sl_app *app, sl_error *err)
{
    sl_destination destination = app->spec.destination;
    if (!destination.server && !destination.name)
        return sl_error_set(err, -EINVAL, "spec.destination: needs either server or name");
    int r =
        sl_cluster_find(sl_clusters_like(app->pass, destination), destination, &app->cluster, err);
    return r < 0 ? sl_error_wrap(err, r, "spec.destination") : 0;
}

static int admit(sl_app *app, sl_error *err)
{
    sl_pass *pass = app->pass;
    int r = sl_app_spec_parse(pass->arena, app->next, &app->spec, err);
    if (r == 0)
        r = sl_app_project_read(pass, app->spec.project, &app->project, err);
    if (r == 0)
        r = find_cluster(app, err);
    if (r == 0)
        r = sl_project_allow_sources(pass->arena, &app->project, app->spec.sources, err);
    if (r == 0)
        r = sl_project_allow_place(&app->project, app->cluster, app->spec.destination.namespace,
                                   err);
    return r;
}

/* Since when the annotation has asked for a look at the source; 0 if it is not there. */
static int64_t refresh_since(sl_app *app)
{
    return sl_app_first_seen(
        app, "refresh", sl_json_at(app->next, "metadata", "annotations", SL_REFRESH_ANNOTATION));
}

static sl_desire find_desire(sl_app *app)
{
    sl_pass *pass = app->pass;
    sl_target *target = SL_NEW(pass->arena, sl_target, 1);
    sl_desire desire = {0};
    sl_error why;
    int r = sl_sources_resolve(pass, app->spec.sources, &app->project, refresh_since(app),
                               &desire.revisions, &why);
    if (r == 0)
        r = sl_target_load(app, app->spec.sources, desire.revisions, app->spec.options, target,
                           &why);
    if (r == 0)
        desire.target = target;
    else if (r != -EINPROGRESS)
        desire.error = sl_arena_strdup(pass->arena, why.text);
    return desire;
}

static bool is_chatter(const json_t *before, const json_t *after)
{
    json_auto_t *change = sl_json_diff(before, after);
    json_t *status = sl_json_at(change, "status");
    if (!sl_equal(sl_json_str(before, "status", "health", "status"), "Progressing") || !status ||
        json_object_size(change) > 1)
        return false;
    const char *key;
    json_t *part;
    json_object_foreach (status, key, part)
        if (!sl_equal(key, "resources") &&
            !(json_object_size(part) == 1 && sl_json_at(part, "message")))
            return false;
    /* A sync waits for new entries to be stored. */
    return !sl_json_at(status, "resources") || !sl_json_at(after, "operation");
}

static void announce_errors(sl_app *app)
{
    SL_JSON_EACH (condition, sl_json_at(app->status, "conditions")) {
        const char *type = sl_json_str(condition, "type"),
                   *message = sl_json_str(condition, "message");
        if (sl_one_of(type, SL_STRINGS("InvalidSpecError", "ComparisonError")) &&
            !sl_equal(message, sl_json_str(sl_condition(app->pass->self->json, type), "message")))
            sl_record(app->pass, SL_WARNING, type, "%s", message);
    }
}

static void write_status(sl_app *app, const sl_progress *progress)
{
    sl_pass *pass = app->pass;
    const json_t *before = pass->self->json;
    if (!sl_json_at(before, "status") && json_object_size(app->status) == 0)
        return;
    if (sl_json_equal(before, app->next))
        return;
    int64_t written_ms = sl_json_time(before, "status", "reconciledAt");
    if (is_chatter(before, app->next) &&
        !sl_reached(pass, SL_MIN(written_ms, pass->now_ms) + CHATTER_MS))
        return;
    sl_json_set_time(app->status, "reconciledAt", pass->now_ms);
    sl_app_write(app);
    /* An annotation that this write takes off may be back by the next pass, as a new wish. */
    if (!sl_annotation(app->next, SL_REFRESH_ANNOTATION))
        sl_app_first_seen(app, "refresh", NULL);
    sl_operation_conclude(app, progress);
    announce_errors(app);
}

static void end_refresh(sl_app *app)
{
    json_object_del(sl_json_at(app->next, "metadata", "annotations"), SL_REFRESH_ANNOTATION);
}

static void reconcile(sl_app *app, sl_progress *progress)
{
    sl_desire desire = find_desire(app);
    sl_operation_advance(app, desire.target, progress);
    if (app->busy)
        return;

    sl_inventory inventory = sl_inventory_take(app, desire.target, progress->attempt.target);
    sl_findings findings = sl_app_report(app, desire, inventory);
    if (app->unreachable) {
        sl_app_report_unknown(app, "ComparisonError",
                              sl_text(app->pass, "cannot read the cluster %s: %s",
                                      app->cluster->name, app->unreachable));
        end_refresh(app);
        return;
    }
    sl_automate(app, desire, findings);
    if (findings.complete && findings.to_apply == 0)
        sl_app_condition(app, "DriftWarning", NULL);
    else
        sl_app_report_drift(app);
    if (desire.target || desire.error)
        end_refresh(app);
}

/* A deletion needs only the cluster: a project or source that is gone must not hold it up. */
static void finalize(sl_app *app)
{
    sl_error why;
    sl_app_spec_parse(app->pass->arena, app->next, &app->spec, NULL);
    if (find_cluster(app, &why) == 0) {
        sl_cascade(app);
        return;
    }
    sl_app_condition(app, "DeletionError",
                     sl_text(app->pass, "%s, or remove the Application's finalizers", why.text));
    sl_app_write(app);
}

void sl_application_plan(sl_pass *pass)
{
    if (sl_equal(sl_annotation(pass->self->json, SL_ARGOCD "skip-reconcile"), "true"))
        return;
    sl_app *app = sl_app_open(pass);
    if (sl_being_deleted(app->next)) {
        if (sl_cascade_is_due(app->next))
            finalize(app);
        return;
    }

    sl_progress progress = {0};
    sl_error why;
    if (admit(app, &why) < 0) {
        sl_app_report_unknown(app, "InvalidSpecError", why.text);
        sl_operation_refuse(app, why.text, &progress);
        end_refresh(app);
    } else {
        sl_app_condition(app, "InvalidSpecError", NULL);
        reconcile(app, &progress);
    }
    if (!app->busy && (app->unreachable || !app->discovering))
        write_status(app, &progress);
}
