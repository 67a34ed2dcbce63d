#include "plan/application/sync.h"

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/application/apply.h"
#include "plan/application/compare.h"
#include "plan/application/ignore.h"
#include "plan/application/repair.h"

#define APPROVAL_ANNOTATION SL_ARGOCD "deletion-approved"
/* Waves that people write fit in 32 bits, so these come before and after all of theirs. */
#define FIRST_WAVE INT64_MIN
#define LAST_WAVES (INT64_C(1) << 40)

bool app_deletion_is_approved(const app_context *app, int64_t since_ms)
{
    /* An approval's time has whole seconds. */
    return sl_time_parse(sl_annotation(app->next, APPROVAL_ANNOTATION)) >=
           since_ms / SL_SECOND * SL_SECOND;
}

const char *app_deletion_question(sl_pass *pass, const app_resource *resource)
{
    return sl_sprintf(pass,
                      "waiting for approval to delete %s: set the annotation " APPROVAL_ANNOTATION
                      " to the present time",
                      resource->title);
}

/* ---- The tasks. */

static bool is_selected(const app_operation *operation, const app_resource *resource)
{
    SL_JSON_EACH (entry, operation->only)
        if (sl_equal(sl_json_str(entry, "group"), resource->group) &&
            sl_equal(sl_json_str(entry, "kind"), resource->id.kind) &&
            sl_equal(sl_json_str(entry, "name"), resource->id.name) &&
            sl_one_of(sl_json_str(entry, "namespace"),
                      SL_STRINGS("", sl_or(resource->id.namespace, ""))))
            return true;
    return !operation->only;
}

static bool is_due(app_context *app, const app_operation *operation, const app_resource *resource)
{
    return is_selected(operation, resource) &&
           !(operation->repairs && app_repairs_are_over(app, resource));
}

/* The namespace gets no tracking id, and so outlives the Application. */
static void add_namespace(app_attempt *attempt)
{
    app_context *app = attempt->app;
    const char *name = app->spec.destination.namespace;
    if (!name || !app->cluster->cluster_resources)
        return;
    app_resource *resource =
        app_resource_find(app, (app_identity){"v1", "Namespace", .name = name});
    if (app_target_find(attempt->target, resource->key) ||
        (resource->live && !sl_being_deleted(resource->live) && !app->spec.namespace_metadata))
        return;

    app_manifest *manifest = SL_NEW(app->pass->arena, app_manifest, 1);
    *manifest = (app_manifest){sl_pack(app->pass, "{s:s, s:s, s:{s:s}}", "apiVersion", "v1", "kind",
                                       "Namespace", "metadata", "name", name),
                               resource,
                               {.runs_in[APP_PRE_SYNC] = true, .wave = FIRST_WAVE}};
    json_object_update(sl_json_at(manifest->object, "metadata"), app->spec.namespace_metadata);
    app_attempt_add(attempt, manifest);
}

static bool may_prune(const app_operation *operation, const app_task *task)
{
    return operation->prune && task->role.options.to_prune != APP_CONSENT_REFUSED;
}

/* Objects are pruned in the reverse order of their waves. A Service stays until the routes of its
 * own wave lead elsewhere. */
static void add_prunes(app_attempt *attempt, const app_operation *operation,
                       app_inventory inventory)
{
    sl_arena *arena = attempt->app->pass->arena;
    app_tasks prunes = {0};
    int64_t first = INT32_MAX, last = INT32_MIN;
    SL_EACH (item, inventory) {
        if (item->syncing || !app_item_is_prunable(attempt->app, item) ||
            !is_selected(operation, item->resource))
            continue;
        app_task *task = SL_PUSH(arena, prunes);
        *task = (app_task){.resource = item->resource, .phase = APP_SYNC};
        app_role_parse(arena, item->resource->live, operation->options, &task->role, NULL);
        first = SL_MIN(first, task->role.wave);
        last = SL_MAX(last, task->role.wave);
    }
    SL_EACH (task, prunes) {
        task->ends_wave = sl_skip_prefix(task->resource->key, "/Service:");
        int64_t mirrored = first + last - task->role.wave;
        task->wave = (task->ends_wave ? SL_MAX(mirrored, task->role.wave) : mirrored) +
                     (task->role.options.prune_last ? LAST_WAVES : 0);
        if (!may_prune(operation, task))
            task->wave = FIRST_WAVE;
        *SL_PUSH(arena, attempt->tasks) = *task;
    }
}

void app_sync_prepare(app_attempt *attempt, const app_operation *operation, app_inventory inventory)
{
    if (operation->options.create_namespace)
        add_namespace(attempt);
    SL_EACH (manifest, attempt->target->manifests)
        if (manifest->role.hook ? !operation->skip_hooks && !operation->dry_run
                                : is_due(attempt->app, operation, manifest->resource))
            app_attempt_add(attempt, manifest);
    app_attempt_hoist(attempt);
    add_prunes(attempt, operation, inventory);
    app_attempt_order(attempt);
}

/* ---- The checks. */

static void check_prune(app_attempt *attempt, const app_operation *operation, app_task *task)
{
    app_context *app = attempt->app;
    int64_t started_ms = sl_json_time(app->status, "operationState", "startedAt");
    if (!may_prune(operation, task))
        app_task_note(attempt, task, APP_TASK_SUCCEEDED, "PruneSkipped",
                      operation->prune ? "its annotations keep it" : "pruning is off");
    else if (app_target_is_empty(attempt->target) && !app->spec.allow_empty)
        app_task_fail(attempt, task, APP_EMPTY_TARGET);
    else if (operation->dry_run)
        app_task_note(attempt, task, APP_TASK_SUCCEEDED, "Pruned", "pruned (dry run)");
    else if (task->role.options.to_prune == APP_CONSENT_ASK &&
             !app_deletion_is_approved(app, started_ms))
        attempt->message = app_deletion_question(app->pass, task->resource);
}

static void check_rights(app_attempt *attempt, app_task *task)
{
    app_context *app = attempt->app;
    const app_resource *resource = task->resource;
    const char *tracker = app_resource_tracker(app, resource);
    sl_error why;
    if (app_project_allow_object(&app->project, app->cluster, resource->group, resource->id.kind,
                                 resource->id.namespace, resource->id.name, &why) < 0)
        app_task_fail(attempt, task, why.text);
    else if (task->role.options.fail_on_shared && tracker && !sl_equal(tracker, app->instance))
        app_task_fail(attempt, task,
                      sl_sprintf(app->pass, "it belongs to the Application %s", tracker));
    else if (!resource->ref.kind && !task->role.options.kind_may_be_missing &&
             !app_target_crd_of(attempt->target, resource))
        app_task_fail_unserved(attempt, task);
}

/* A sync that a person asks for also applies the objects that look in sync. So does a release, if
 * it may have changed their ignored fields, or may teach the server their unknown ones. */
static bool may_skip(const app_context *app, const app_operation *operation, const app_task *task)
{
    /* Nothing can be made in a namespace that is being deleted, so the sync must make it anew. */
    if (sl_skip_prefix(task->resource->key, "/Namespace:") &&
        sl_being_deleted(task->resource->live))
        return false;
    bool sets_ignored =
        app_has_ignore_rule(app, task->resource) && !task->role.options.respect_ignored;
    return task->role.options.out_of_sync_only || operation->repairs ||
           (operation->automated && !sets_ignored &&
            !app_compare_notes(app, task->resource).unknown_fields);
}

/* A dry run is useless for an object that depends on something which the sync replaces first. */
static bool can_dry_run(const app_attempt *attempt, const app_task *task)
{
    return task->resource->ref.kind && !task->role.options.force && !task->role.options.replace &&
           !app_target_crd_of(attempt->target, task->resource) &&
           !(task->resource->live && task->role.options.respect_ignored &&
             app_has_ignore_rule(attempt->app, task->resource));
}

typedef SL_LIST(app_task *) task_list;

static const sl_reply *dry_run(app_attempt *attempt, const app_task *task)
{
    sl_pass *pass = attempt->app->pass;
    const char *id = sl_sprintf(pass, "dry-run %s %s", attempt->id, task->resource->key);
    return app_manifest_apply(attempt->app, task->manifest, task->manifest->object, id, true).reply;
}

/* Whether the sync prunes or changes another object of that kind, which may free a port or a host.
 */
static bool may_make_room(const app_attempt *attempt, const app_task *task)
{
    SL_EACH (other, attempt->tasks)
        if (other != task && other->resource->live && !other->role.hook &&
            app_task_state_of(other) != APP_TASK_SUCCEEDED &&
            !sl_equal(sl_json_str(other->result, "message"), APP_UNCHANGED) &&
            sl_equal(other->resource->id.kind, task->resource->id.kind))
            return true;
    return false;
}

/* Waits for every dry run, so that one sync names every mistake. Only an invalid object fails
 * the sync. The server may refuse others for want of something that the sync makes first, such as
 * the namespace. */
static bool dry_run_all(app_attempt *attempt, task_list tasks)
{
    bool answered = true;
    SL_EACH (task, tasks)
        answered &= dry_run(attempt, *task) != NULL;
    SL_EACH (task, tasks) {
        const sl_reply *reply = answered ? dry_run(attempt, *task) : NULL;
        if (reply && app_reply_is_invalid(reply) &&
            !(app_reply_is_collision(reply) && may_make_room(attempt, *task)))
            app_task_fail(attempt, *task,
                          app_manifest_refusal(attempt->app->pass, (*task)->manifest, reply));
    }
    return answered;
}

/* Returns whether all answers are in. */
static bool check_changes(app_attempt *attempt, const app_operation *operation, bool trust_cache)
{
    task_list to_dry_run = {0};
    size_t changes = 0;
    bool answered = true;
    SL_EACH (task, attempt->tasks) {
        if (app_task_state_of(task) != APP_TASK_UNSENT || task->phase > APP_POST_SYNC)
            continue;
        if (operation->repairs && task->manifest && !task->role.hook &&
            app_job_has_expired(task->manifest)) {
            app_task_note(attempt, task, APP_TASK_SUCCEEDED, "Synced", APP_UNCHANGED);
            continue;
        }
        bool comparable = task->manifest && !app_task_renews(task);
        const char *error = NULL;
        app_match match =
            comparable ? app_compare(attempt->app, task->manifest, &error) : APP_MATCH_DIFFERENT;
        answered &= match != APP_MATCH_PENDING;
        changes += match != APP_MATCH_SAME;
        if (match == APP_MATCH_SAME && trust_cache && may_skip(attempt->app, operation, task))
            app_task_note(attempt, task, APP_TASK_RUNNING, "Synced", APP_UNCHANGED);
        else if (match == APP_MATCH_UNKNOWN && operation->repairs)
            app_task_note(attempt, task, APP_TASK_SUCCEEDED, NULL,
                          "left alone: it cannot be compared");
        else if (match > APP_MATCH_SAME && comparable && can_dry_run(attempt, task))
            *SL_PUSH(attempt->app->pass->arena, to_dry_run) = task;
    }
    /* A single change cannot leave the sync half done, so it needs no dry run. */
    if (!answered || (changes < 2 && !operation->dry_run))
        return answered;
    return dry_run_all(attempt, to_dry_run);
}

app_outcome app_sync_check(app_attempt *attempt, const app_operation *operation, bool trust_cache)
{
    SL_EACH (task, attempt->tasks) {
        if (app_task_state_of(task) == APP_TASK_UNSENT && !task->manifest)
            check_prune(attempt, operation, task);
        if (app_task_state_of(task) == APP_TASK_UNSENT && task->phase <= APP_POST_SYNC)
            check_rights(attempt, task);
    }
    if (app_attempt_has_failed(attempt))
        return APP_OUTCOME_FAILED;
    if (attempt->message || !check_changes(attempt, operation, trust_cache))
        return APP_OUTCOME_WAITING;
    if (app_attempt_has_failed(attempt))
        return APP_OUTCOME_FAILED;

    SL_EACH (task, attempt->tasks)
        if (operation->dry_run && app_task_state_of(task) == APP_TASK_UNSENT)
            app_task_note(attempt, task, APP_TASK_SUCCEEDED, "Synced", "applied (dry run)");
    return APP_OUTCOME_SUCCEEDED;
}

/* ---- The run. */

app_outcome app_sync_run(app_attempt *attempt, const app_operation *operation,
                         const json_t *recorded)
{
    /* Prunes follow the live objects, which may have changed since the checks. */
    SL_EACH (task, attempt->tasks)
        if (app_task_state_of(task) == APP_TASK_UNSENT && !task->manifest)
            check_prune(attempt, operation, task);
    if (attempt->message)
        return APP_OUTCOME_WAITING;

    app_outcome outcome = app_attempt_run(attempt, APP_PRE_SYNC, APP_POST_SYNC, recorded);
    if (outcome != APP_OUTCOME_FAILED)
        return outcome;
    attempt->message = NULL;
    if (app_attempt_run(attempt, APP_SYNC_FAIL, APP_SYNC_FAIL, recorded) == APP_OUTCOME_WAITING)
        return APP_OUTCOME_WAITING;
    app_attempt_has_failed(attempt);
    return APP_OUTCOME_FAILED;
}

void app_sync_delete_hooks(const app_attempt *attempt, app_outcome outcome)
{
    sl_pass *pass = attempt->app->pass;
    json_t *deleted = sl_pack(pass, "{}"); /* a hook has a task in each of its phases */
    SL_EACH (task, attempt->tasks) {
        bool failed = app_task_state_of(task) == APP_TASK_FAILED;
        bool is_due = outcome == APP_OUTCOME_SUCCEEDED || (task->phase == APP_SYNC_FAIL && !failed)
                          ? task->role.delete_on_success
                          : task->role.delete_on_failure;
        if (is_due && task->role.hook && task->result &&
            app_resource_is_ours(attempt->app, task->resource) &&
            sl_annotation(task->resource->live, APP_ATTEMPT_ANNOTATION) &&
            !sl_json_at(deleted, task->resource->key)) {
            sl_json_set_bool(deleted, task->resource->key, true);
            sl_write(pass, app_spent_hook_deletion(pass, task->resource));
        }
    }
}
