#include "plan/application/cascade.h"

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/application/report.h"
#include "plan/application/sync.h"
#include "plan/application/task_run.h"

/* A deletion reports its progress only after this long. Most are over sooner. */
#define QUIET_MS (3 * SL_SECOND)
#define TRY_AGAIN_MS (10 * SL_SECOND)
/* How long a deletion waits for an apply that was on its way when the deletion began. */
#define LANDING_MS (3 * SL_SECOND)

static bool has_hooks(const app_target *target, app_sync_phase phase)
{
    SL_EACH (manifest, target->manifests)
        if (manifest->role.runs_in[phase])
            return true;
    return false;
}

void app_cascade_note_hooks(app_context *app, const app_target *target)
{
    bool cascades = sl_finalizer(app->next, SL_RESOURCES_FINALIZER);
    sl_set_finalizer(app->next, SL_PRE_DELETE_FINALIZER,
                     cascades && has_hooks(target, APP_PRE_DELETE));
    sl_set_finalizer(app->next, SL_POST_DELETE_FINALIZER,
                     cascades && has_hooks(target, APP_POST_DELETE));
}

static int64_t deleted_ms(const app_context *app)
{
    return sl_json_time(app->next, "metadata", "deletionTimestamp");
}

/* Delete hooks have no stored result. Their live objects show their progress, so a failed hook
 * runs again when a person deletes it. */
static app_outcome run_hooks(app_attempt *attempt, app_sync_phase phase)
{
    app_context *app = attempt->app;
    app_target *target = SL_NEW(app->pass->arena, app_target, 1);
    sl_error why;
    int r = app_project_read(app->pass, app->spec.project, &app->project, &why);
    if (r == 0)
        r = app_target_load_synced(app, target, &why);
    if (r == -EINPROGRESS)
        return APP_OUTCOME_WAITING;
    if (r < 0) {
        attempt->message = sl_sprintf(app->pass, "cannot get its %s hooks: %s",
                                      app_sync_phase_names[phase], why.text);
        return APP_OUTCOME_FAILED;
    }

    attempt->target = target;
    SL_EACH (manifest, target->manifests)
        app_attempt_add(attempt, manifest);
    app_attempt_order(attempt);
    return app_attempt_run(attempt, phase, phase, NULL);
}

/* A sync that was cut short may have made objects that the cache has not seen yet. */
static app_outcome await_stragglers(app_context *app, app_inventory inventory)
{
    const char *phase = sl_json_str(app->status, "operationState", "phase");
    if (!phase || sl_equal(phase, "Succeeded"))
        return APP_OUTCOME_SUCCEEDED;
    const json_t *deletion = sl_json_at(app->next, "metadata", "deletionTimestamp");
    if (!sl_wait_until(app->pass, app_first_seen(app, APP_REQUEST_DELETION, deletion) + LANDING_MS))
        return APP_OUTCOME_WAITING;
    SL_EACH (item, inventory)
        if (!item->resource->live)
            app_resource_confirm_absent(app, item->resource);
    return APP_OUTCOME_SUCCEEDED;
}

static app_outcome delete_objects(app_attempt *attempt)
{
    app_context *app = attempt->app;
    bool background = sl_equal(sl_finalizer(app->next, SL_RESOURCES_FINALIZER), "/background");
    app_inventory inventory = app_inventory_take(app, NULL, NULL);
    SL_EACH (item, inventory) {
        if (!app_item_is_deletable(app, item) ||
            item->role.options.to_delete == APP_CONSENT_REFUSED)
            continue;
        if (item->role.options.to_delete == APP_CONSENT_ASK &&
            !app_deletion_is_approved(app, deleted_ms(app))) {
            attempt->message = app_deletion_question(app->pass, item->resource);
            return APP_OUTCOME_WAITING;
        }
        item->role.hook = false;
        item->role.options.propagation = background ? "Background" : "Foreground";
        *SL_PUSH(app->pass->arena, attempt->tasks) = (app_task){.resource = item->resource,
                                                                .role = item->role,
                                                                .phase = APP_SYNC,
                                                                .wave = -item->role.wave};
    }
    if (attempt->tasks.count == 0)
        return await_stragglers(app, inventory);
    if (app_view_incomplete(app))
        return APP_OUTCOME_WAITING;

    app_attempt_order(attempt);
    if (app_attempt_run(attempt, APP_SYNC, APP_SYNC, NULL) == APP_OUTCOME_FAILED)
        return APP_OUTCOME_FAILED;
    app_task_follow(attempt, &attempt->tasks.items[0]);
    return APP_OUTCOME_WAITING;
}

/* Runs the PreDelete hooks, unless a person has removed the resources finalizer to leave
 * everything as it is. */
static app_outcome before_objects(app_attempt *attempt)
{
    return sl_finalizer(attempt->app->next, SL_RESOURCES_FINALIZER)
               ? run_hooks(attempt, APP_PRE_DELETE)
               : APP_OUTCOME_SUCCEEDED;
}

/* Runs the PostDelete hooks, unless objects are left: then a person has removed the resources
 * finalizer. */
static app_outcome after_objects(app_attempt *attempt)
{
    app_inventory inventory = app_inventory_take(attempt->app, NULL, NULL);
    SL_EACH (item, inventory)
        if (app_item_is_prunable(attempt->app, item) &&
            item->role.options.to_delete != APP_CONSENT_REFUSED)
            return APP_OUTCOME_SUCCEEDED;
    return run_hooks(attempt, APP_POST_DELETE);
}

static const struct stage {
    const char *finalizer;
    app_outcome (*run)(app_attempt *attempt);
} stages[] = {
    {SL_PRE_DELETE_FINALIZER, before_objects},
    {SL_RESOURCES_FINALIZER, delete_objects},
    {SL_POST_DELETE_FINALIZER, after_objects},
};

static const struct stage *stage_of(const json_t *application)
{
    for (size_t i = 0; i < SL_COUNT(stages); i++)
        if (sl_finalizer(application, stages[i].finalizer))
            return &stages[i];
    return NULL;
}

bool app_cascade_is_due(const json_t *application)
{
    return stage_of(application);
}

static void report(app_context *app, app_attempt *attempt, app_outcome outcome,
                   const char *finalizer)
{
    sl_pass *pass = app->pass;
    const char *cause = app->unreachable;
    if (!cause && outcome == APP_OUTCOME_FAILED) {
        app_attempt_has_failed(attempt);
        cause = attempt->message;
        app_call_again(app, app_round_began(app) + TRY_AGAIN_MS);
    }
    app_condition(
        app, "DeletionError",
        cause ? sl_sprintf(pass, "%s; to give up, remove the finalizer %s", cause, finalizer)
              : NULL);
    if (cause || (attempt->message && sl_wait_until(pass, deleted_ms(app) + QUIET_MS)))
        app_report_health(app, (app_health){APP_PROGRESSING, sl_or(cause, attempt->message)});
}

void app_cascade(app_context *app)
{
    sl_pass *pass = app->pass;
    const struct stage *stage = stage_of(app->next);
    app_attempt attempt = {app, .id = sl_sprintf(pass, "%.8s", pass->self->uid),
                           .results = sl_pack(pass, "[]")};
    app_outcome outcome = stage->run(&attempt);
    if (app->busy || (app_view_incomplete(app) && !app->unreachable))
        return;

    bool done = outcome == APP_OUTCOME_SUCCEEDED && !app->unreachable;
    if (done)
        sl_set_finalizer(app->next, stage->finalizer, false);
    report(app, &attempt, outcome, stage->finalizer);
    app_write(app);

    /* The hooks are deleted only after their finalizer is gone, or a restart would run them
     * again. */
    SL_EACH (task, attempt.tasks)
        if (done && task->result && app_resource_is_ours(app, task->resource))
            sl_write(pass, app_spent_hook_deletion(pass, task->resource));
}
