#include "plan/application/application.h"

#include "api/meta.h"
#include "base/text.h"
#include "domain/rollback.h"
#include "plan/application/admit.h"
#include "plan/application/adoption.h"
#include "plan/application/automated.h"
#include "plan/application/cascade.h"
#include "plan/application/drift.h"
#include "plan/application/news.h"
#include "plan/application/operation.h"
#include "plan/application/release_log.h"
#include "plan/application/stuck_pods.h"
#include "plan/source/null_values.h"
#include "plan/source/operation.h"
#include "plan/source/resolve.h"

int sl_application_validate(sl_arena *arena, json_t *object, sl_error *err)
{
    app_spec spec;
    app_operation operation;
    int r = app_spec_parse(arena, object, &spec, err);
    return r < 0 || !sl_json_at(object, "operation")
               ? r
               : app_operation_parse(arena, object, &spec, &operation, err);
}

static app_desired find_desired(app_context *app)
{
    sl_pass *pass = app->pass;
    app_target *target = SL_NEW(pass->arena, app_target, 1);
    app_desired desired = {0};
    sl_error why;
    int r = sl_sources_resolve(pass, app->spec.sources, &app->project, app_refresh_since(app),
                               &desired.revisions, &why);
    if (r == 0)
        r = app_target_load(app, app->spec.sources, desired.revisions, app->spec.options, target,
                            &why);
    if (r == 0)
        desired.target = target;
    else if (r != -EINPROGRESS)
        desired.error = sl_arena_strdup(pass->arena, why.text);
    return desired;
}

static bool is_progress_update(const json_t *before, const json_t *after)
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
    /* A sync waits until new entries of status.resources are stored, so those are urgent. */
    return !sl_json_at(status, "resources") || !sl_json_at(after, "operation");
}

static void announce_errors(app_context *app)
{
    SL_JSON_EACH (condition, sl_json_at(app->status, "conditions")) {
        const char *type = sl_json_str(condition, "type"),
                   *message = sl_json_str(condition, "message");
        if (sl_one_of(type, SL_STRINGS("InvalidSpecError", "ComparisonError")) &&
            !sl_equal(message, sl_json_str(sl_condition(app->pass->self->json, type), "message")))
            sl_emit_event(app->pass, SL_WARNING, type, "%s", message);
    }
}

static void write_status(app_context *app, const app_progress *progress)
{
    sl_pass *pass = app->pass;
    const json_t *before = pass->self->json;
    if (!sl_json_at(before, "status") && json_object_size(app->status) == 0)
        return;
    bool changed = !sl_equal_with_values(before, app->next);
    if (sl_debounce(pass, changed && is_progress_update(before, app->next)) || !changed)
        return;
    sl_json_set_time(app->status, "reconciledAt", pass->now_ms);
    app_log_releases(pass, app->next);
    app_write(app);
    /* If the refresh annotation that this write removes comes back, it is a new request. */
    if (!sl_annotation(app->next, SL_REFRESH_ANNOTATION))
        app_first_seen(app, APP_REQUEST_REFRESH, NULL);
    announce_errors(app);
    app_operation_conclude(app, progress);
}

static void end_refresh(app_context *app)
{
    json_object_del(sl_json_at(app->next, "metadata", "annotations"), SL_REFRESH_ANNOTATION);
}

static void reconcile(app_context *app, app_progress *progress)
{
    app_desired desired = find_desired(app);
    app_adopt_labelled(app);
    if (app->busy)
        return;
    /* Not before find_desired(): the source may still name the release that is being undone. */
    if (sl_operation_info(sl_json_at(app->next, "operation"), SL_ROLLBACK_INFO))
        sl_hurry_jobs(app->pass);
    app_operation_advance(app, desired.target, progress);
    if (app->busy)
        return;

    app_inventory inventory = app_inventory_take(app, desired.target, progress->attempt.target);
    app_findings findings = app_report(app, desired, progress->attempt.target, inventory);
    if (app->unreachable) {
        app_report_unknown(app, "ComparisonError",
                           sl_sprintf(app->pass, "cannot read the cluster %s: %s",
                                      app->cluster->title, app->unreachable));
        end_refresh(app);
        return;
    }
    app_automate(app, desired, findings);
    app_report_drift(app, findings);
    app_replace_stuck_pods(app, inventory, progress->attempt.target);
    if (desired.target || desired.error)
        end_refresh(app);
}

/* A deletion needs only the cluster: a project or source that is gone must not hold it up. */
static void finalize(app_context *app)
{
    sl_error why;
    app_spec_parse(app->pass->arena, app->next, &app->spec, NULL);
    if (app_find_cluster(app, &why) == 0) {
        app_cascade(app);
        return;
    }
    app_condition(app, "DeletionError",
                  sl_sprintf(app->pass, "%s, or remove the Application's finalizers", why.text));
    app_write(app);
}

void sl_application_plan(sl_pass *pass)
{
    if (sl_equal(sl_annotation(pass->self->json, SL_ARGOCD "skip-reconcile"), "true"))
        return;
    app_context *app = app_open(pass);
    if (sl_being_deleted(app->next)) {
        if (app_cascade_is_due(app->next))
            finalize(app);
        return;
    }

    app_progress progress = {0};
    sl_error why;
    if (app_admit(app, &why) < 0) {
        app_report_unknown(app, "InvalidSpecError", why.text);
        app_operation_refuse(app, why.text, &progress);
        end_refresh(app);
    } else {
        app_condition(app, "InvalidSpecError", NULL);
        reconcile(app, &progress);
    }
    bool concluded = !app->busy && (app->unreachable || !app->discovering);
    if (sl_notify_is_on(pass)) {
        /* Without its objects, the pass cannot tell whether a Rollout still waits. */
        bool known = concluded && !app->unreachable;
        sl_news news = known ? app_news(app) : (sl_news){0};
        sl_notify(pass, app->next, known ? &news : NULL);
    }
    if (concluded)
        write_status(app, &progress);
}
