#include "plan/application/cascade.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/meta.h"
#include "plan/application/report.h"
#include "plan/application/sync.h"

/* Most deletions are over sooner, and need no write to say that they go on. */
#define QUIET_MS (3 * SL_SECOND)
#define TRY_AGAIN_MS (10 * SL_SECOND)
/* For a write that was on its way when the deletion came. */
#define LANDING_MS (3 * SL_SECOND)

static bool has_hooks(const sl_target *target, sl_sync_phase phase)
{
    SL_EACH (manifest, target->manifests)
        if (manifest->role.runs_in[phase])
            return true;
    return false;
}

void sl_cascade_note_hooks(sl_app *app, const sl_target *target)
{
    bool cascades = sl_finalizer(app->next, SL_RESOURCES_FINALIZER);
    sl_set_finalizer(app->next, SL_PRE_DELETE_FINALIZER,
                     cascades && has_hooks(target, SL_PRE_DELETE));
    sl_set_finalizer(app->next, SL_POST_DELETE_FINALIZER,
                     cascades && has_hooks(target, SL_POST_DELETE));
}

static int64_t deleted_ms(const sl_app *app)
{
    return sl_json_time(app->next, "metadata", "deletionTimestamp");
}

/* Nothing is stored: the hooks themselves show how far they are, so one that failed is run again
 * when a person deletes it. */
static sl_outcome run_hooks(sl_attempt *attempt, sl_sync_phase phase)
{
    sl_app *app = attempt->app;
    sl_target *target = SL_NEW(app->pass->arena, sl_target, 1);
    sl_error why;
    int r = sl_app_project_read(app->pass, app->spec.project, &app->project, &why);
    if (r == 0)
        r = sl_target_load_synced(app, target, &why);
    if (r == -EINPROGRESS)
        return SL_OUTCOME_WAITING;
    if (r < 0) {
        attempt->message =
            sl_text(app->pass, "cannot get its %s hooks: %s", sl_sync_phase_names[phase], why.text);
        return SL_OUTCOME_FAILED;
    }

    attempt->target = target;
    SL_EACH (manifest, target->manifests)
        sl_attempt_add(attempt, manifest);
    sl_attempt_order(attempt);
    return sl_attempt_run(attempt, phase, phase, NULL);
}

/* A sync that was cut short may have made objects that the cache has yet to hear of. */
static sl_outcome await_stragglers(sl_app *app, sl_inventory inventory)
{
    const char *phase = sl_json_str(app->status, "operationState", "phase");
    if (!phase || sl_equal(phase, "Succeeded"))
        return SL_OUTCOME_SUCCEEDED;
    const json_t *deletion = sl_json_at(app->next, "metadata", "deletionTimestamp");
    if (!sl_reached(app->pass, sl_app_first_seen(app, "deletion", deletion) + LANDING_MS))
        return SL_OUTCOME_WAITING;
    SL_EACH (item, inventory)
        if (!item->resource->live)
            sl_resource_confirm_absent(app, item->resource);
    return SL_OUTCOME_SUCCEEDED;
}

static sl_outcome delete_objects(sl_attempt *attempt)
{
    sl_app *app = attempt->app;
    bool background = sl_equal(sl_finalizer(app->next, SL_RESOURCES_FINALIZER), "/background");
    sl_inventory inventory = sl_inventory_take(app, NULL, NULL);
    SL_EACH (item, inventory) {
        if (!sl_resource_is_ours(app, item->resource) ||
            item->role.options.to_delete == SL_CONSENT_REFUSED)
            continue;
        if (item->role.options.to_delete == SL_CONSENT_ASK &&
            !sl_deletion_is_approved(app, deleted_ms(app))) {
            attempt->message = sl_deletion_question(app->pass, item->resource);
            return SL_OUTCOME_WAITING;
        }
        item->role.hook = false;
        item->role.options.propagation = background ? "Background" : "Foreground";
        *SL_PUSH(app->pass->arena, attempt->tasks) = (sl_task){.resource = item->resource,
                                                               .role = item->role,
                                                               .phase = SL_SYNC,
                                                               .wave = -item->role.wave};
    }
    if (attempt->tasks.count == 0)
        return await_stragglers(app, inventory);
    if (sl_app_blind(app))
        return SL_OUTCOME_WAITING;

    sl_attempt_order(attempt);
    if (sl_attempt_run(attempt, SL_SYNC, SL_SYNC, NULL) == SL_OUTCOME_FAILED)
        return SL_OUTCOME_FAILED;
    sl_task_follow(attempt, &attempt->tasks.items[0]);
    return SL_OUTCOME_WAITING;
}

/* A person who took the resources' finalizer away means to leave all as it is, hooks included. */
static sl_outcome before_objects(sl_attempt *attempt)
{
    return sl_finalizer(attempt->app->next, SL_RESOURCES_FINALIZER)
               ? run_hooks(attempt, SL_PRE_DELETE)
               : SL_OUTCOME_SUCCEEDED;
}

/* The same, which shows by now in objects that are still there. */
static sl_outcome after_objects(sl_attempt *attempt)
{
    sl_inventory inventory = sl_inventory_take(attempt->app, NULL, NULL);
    SL_EACH (item, inventory)
        if (sl_item_is_prunable(attempt->app, item) &&
            item->role.options.to_delete != SL_CONSENT_REFUSED)
            return SL_OUTCOME_SUCCEEDED;
    return run_hooks(attempt, SL_POST_DELETE);
}

static const struct stage {
    const char *finalizer;
    sl_outcome (*run)(sl_attempt *attempt);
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

bool sl_cascade_is_due(const json_t *application)
{
    return stage_of(application);
}

static void report(sl_app *app, sl_attempt *attempt, sl_outcome outcome, const char *finalizer)
{
    sl_pass *pass = app->pass;
    const char *cause = app->unreachable;
    if (!cause && outcome == SL_OUTCOME_FAILED) {
        sl_attempt_has_failed(attempt);
        cause = attempt->message;
        sl_app_call_again(app, sl_app_round_began(app) + TRY_AGAIN_MS);
    }
    sl_app_condition(
        app, "DeletionError",
        cause ? sl_text(pass, "%s; to give up, remove the finalizer %s", cause, finalizer) : NULL);
    if (cause || (attempt->message && sl_reached(pass, deleted_ms(app) + QUIET_MS)))
        sl_app_report_health(app, (sl_health){SL_PROGRESSING, sl_or(cause, attempt->message)});
}

void sl_cascade(sl_app *app)
{
    sl_pass *pass = app->pass;
    const struct stage *stage = stage_of(app->next);
    sl_attempt attempt = {app, .id = sl_text(pass, "%.8s", pass->self->uid),
                          .results = sl_pack(pass, "[]")};
    sl_outcome outcome = stage->run(&attempt);
    if (app->busy || (sl_app_blind(app) && !app->unreachable))
        return;

    bool done = outcome == SL_OUTCOME_SUCCEEDED && !app->unreachable;
    if (done)
        sl_set_finalizer(app->next, stage->finalizer, false);
    report(app, &attempt, outcome, stage->finalizer);
    sl_app_write(app);

    /* The hooks go only now, or a restart would take them for not yet run. */
    SL_EACH (task, attempt.tasks)
        if (done && task->result && sl_resource_is_ours(app, task->resource))
            sl_write(pass, sl_spent_hook_deletion(pass, task->resource));
}
