#include "plan/application/sync.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/meta.h"
#include "plan/application/apply.h"
#include "plan/application/compare.h"
#include "plan/application/ignore.h"

#define APPROVAL_ANNOTATION SL_ARGOCD "deletion-approved"
/* Waves that people write fit in 32 bits, so these come before and after all of theirs. */
#define FIRST_WAVE INT64_MIN
#define LAST_WAVES (INT64_C(1) << 40)

bool sl_deletion_is_approved(const sl_app *app, int64_t since_ms)
{
    /* People write whole seconds. */
    return sl_time_parse(sl_annotation(app->next, APPROVAL_ANNOTATION)) >=
           since_ms / SL_SECOND * SL_SECOND;
}

const char *sl_deletion_question(sl_pass *pass, const sl_resource *resource)
{
    return sl_text(pass,
                   "waiting for leave to delete %s: set the annotation " APPROVAL_ANNOTATION
                   " to the present time",
                   resource->title);
}

/* ---- The tasks. */

static bool is_selected(const sl_operation *operation, const sl_resource *resource)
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

/* It gets no tracking id, and so outlives the Application. */
static void add_namespace(sl_attempt *attempt)
{
    sl_app *app = attempt->app;
    const char *name = app->spec.destination.namespace;
    if (!name || !app->cluster->cluster_resources)
        return;
    sl_resource *resource = sl_resource_find(app, (sl_identity){"v1", "Namespace", .name = name});
    if (sl_target_find(attempt->target, resource->key) ||
        (resource->live && !app->spec.namespace_metadata))
        return;

    sl_manifest *manifest = SL_NEW(app->pass->arena, sl_manifest, 1);
    *manifest = (sl_manifest){sl_pack(app->pass, "{s:s, s:s, s:{s:s}}", "apiVersion", "v1", "kind",
                                      "Namespace", "metadata", "name", name),
                              resource,
                              {.runs_in[SL_PRE_SYNC] = true, .wave = FIRST_WAVE}};
    json_object_update(sl_json_at(manifest->object, "metadata"), app->spec.namespace_metadata);
    sl_attempt_add(attempt, manifest);
}

static bool may_prune(const sl_operation *operation, const sl_task *task)
{
    return operation->prune && task->role.options.to_prune != SL_CONSENT_REFUSED;
}

/* What came last goes first, so the waves of these are mirrored. */
static void add_prunes(sl_attempt *attempt, const sl_operation *operation, sl_inventory inventory)
{
    sl_arena *arena = attempt->app->pass->arena;
    sl_tasks prunes = {0};
    int64_t first = INT32_MAX, last = INT32_MIN;
    SL_EACH (item, inventory) {
        if (item->syncing || !sl_item_is_prunable(attempt->app, item) ||
            !is_selected(operation, item->resource))
            continue;
        sl_task *task = SL_PUSH(arena, prunes);
        *task = (sl_task){.resource = item->resource, .phase = SL_SYNC};
        sl_role_parse(arena, item->resource->live, operation->options, &task->role, NULL);
        first = SL_MIN(first, task->role.wave);
        last = SL_MAX(last, task->role.wave);
    }
    SL_EACH (task, prunes) {
        task->wave =
            first + last - task->role.wave + (task->role.options.prune_last ? LAST_WAVES : 0);
        if (!may_prune(operation, task))
            task->wave = FIRST_WAVE;
        *SL_PUSH(arena, attempt->tasks) = *task;
    }
}

void sl_sync_prepare(sl_attempt *attempt, const sl_operation *operation, sl_inventory inventory)
{
    if (operation->options.create_namespace)
        add_namespace(attempt);
    SL_EACH (manifest, attempt->target->manifests)
        if (manifest->role.hook ? !operation->skip_hooks && !operation->dry_run
                                : is_selected(operation, manifest->resource))
            sl_attempt_add(attempt, manifest);
    add_prunes(attempt, operation, inventory);
    sl_attempt_order(attempt);
}

/* ---- The checks. */

static void check_prune(sl_attempt *attempt, const sl_operation *operation, sl_task *task)
{
    sl_app *app = attempt->app;
    int64_t started_ms = sl_json_time(app->status, "operationState", "startedAt");
    if (!may_prune(operation, task))
        sl_task_note(attempt, task, SL_TASK_SUCCEEDED, "PruneSkipped",
                     operation->prune ? "its annotations keep it" : "pruning is off");
    else if (sl_target_is_empty(attempt->target) && !app->spec.allow_empty)
        sl_task_fail(attempt, task, SL_EMPTY_TARGET);
    else if (operation->dry_run)
        sl_task_note(attempt, task, SL_TASK_SUCCEEDED, "Pruned", "pruned (dry run)");
    else if (task->role.options.to_prune == SL_CONSENT_ASK &&
             !sl_deletion_is_approved(app, started_ms))
        attempt->message = sl_deletion_question(app->pass, task->resource);
}

static void check_rights(sl_attempt *attempt, sl_task *task)
{
    sl_app *app = attempt->app;
    const sl_resource *resource = task->resource;
    const char *tracker = sl_resource_tracker(app, resource);
    sl_error why;
    if (sl_project_allow_object(&app->project, app->cluster, resource->group, resource->id.kind,
                                resource->id.namespace, resource->id.name, &why) < 0)
        sl_task_fail(attempt, task, why.text);
    else if (task->role.options.fail_on_shared && tracker && !sl_equal(tracker, app->instance))
        sl_task_fail(attempt, task,
                     sl_text(app->pass, "it belongs to the Application %s", tracker));
    else if (!resource->ref.kind && !task->role.options.kind_may_be_missing &&
             !sl_target_crd_of(attempt->target, resource))
        sl_task_fail_unserved(attempt, task);
}

/* A person's sync applies everything, as a way to be sure. */
static bool may_skip(const sl_app *app, const sl_operation *operation, const sl_task *task)
{
    bool sets_ignored =
        sl_has_ignore_rule(app, task->resource) && !task->role.options.respect_ignored;
    return task->role.options.out_of_sync_only || (operation->automated && !sets_ignored);
}

/* A dry run would judge these against something that the sync replaces first. */
static bool can_rehearse(const sl_attempt *attempt, const sl_task *task)
{
    return task->resource->ref.kind && !task->role.options.force && !task->role.options.replace &&
           !sl_target_crd_of(attempt->target, task->resource) &&
           !sl_has_ignore_rule(attempt->app, task->resource);
}

typedef SL_LIST(sl_task *) task_list;

static const sl_reply *rehearsal(sl_attempt *attempt, const sl_task *task)
{
    sl_pass *pass = attempt->app->pass;
    return sl_app_call(attempt->app,
                       sl_text(pass, "rehearse %s %s", attempt->id, task->resource->key),
                       sl_manifest_apply(pass, task->manifest, task->manifest->object, true));
}

/* Waits for all answers, so that one sync names every mistake. Only an invalid object counts: other
 * refusals may be for want of something that comes earlier in the sync, such as the namespace. */
static bool rehearse(sl_attempt *attempt, task_list tasks)
{
    bool answered = true;
    SL_EACH (task, tasks)
        answered &= rehearsal(attempt, *task) != NULL;
    SL_EACH (task, tasks) {
        const sl_reply *reply = rehearsal(attempt, *task);
        if (answered && sl_reply_is_invalid(reply))
            sl_task_fail(attempt, *task,
                         sl_manifest_refusal(attempt->app->pass, (*task)->manifest, reply));
    }
    return answered;
}

/* Returns whether all answers are in. */
static bool check_changes(sl_attempt *attempt, const sl_operation *operation, bool trust_cache)
{
    task_list doubted = {0};
    size_t changes = 0;
    bool answered = true;
    SL_EACH (task, attempt->tasks) {
        if (sl_task_state_of(task) != SL_TASK_UNSENT || task->phase > SL_POST_SYNC)
            continue;
        bool comparable = task->manifest && !sl_task_renews(task);
        const char *error = NULL;
        sl_match match =
            comparable ? sl_compare(attempt->app, task->manifest, &error) : SL_MATCH_DIFFERENT;
        answered &= match != SL_MATCH_PENDING;
        changes += match != SL_MATCH_SAME;
        if (match == SL_MATCH_SAME && trust_cache && may_skip(attempt->app, operation, task))
            sl_task_note(attempt, task, SL_TASK_RUNNING, "Synced", "unchanged");
        else if (match > SL_MATCH_SAME && comparable && can_rehearse(attempt, task))
            *SL_PUSH(attempt->app->pass->arena, doubted) = task;
    }
    /* A lone change cannot leave the rest half done, so its apply is its own rehearsal. */
    if (!answered || (changes < 2 && !operation->dry_run))
        return answered;
    return rehearse(attempt, doubted);
}

sl_outcome sl_sync_check(sl_attempt *attempt, const sl_operation *operation, bool trust_cache)
{
    SL_EACH (task, attempt->tasks) {
        if (sl_task_state_of(task) == SL_TASK_UNSENT && !task->manifest)
            check_prune(attempt, operation, task);
        if (sl_task_state_of(task) == SL_TASK_UNSENT && task->phase <= SL_POST_SYNC)
            check_rights(attempt, task);
    }
    if (sl_attempt_has_failed(attempt))
        return SL_OUTCOME_FAILED;
    if (attempt->message || !check_changes(attempt, operation, trust_cache))
        return SL_OUTCOME_WAITING;
    if (sl_attempt_has_failed(attempt))
        return SL_OUTCOME_FAILED;

    SL_EACH (task, attempt->tasks)
        if (operation->dry_run && sl_task_state_of(task) == SL_TASK_UNSENT)
            sl_task_note(attempt, task, SL_TASK_SUCCEEDED, "Synced", "applied (dry run)");
    return SL_OUTCOME_SUCCEEDED;
}

/* ---- The run. */

sl_outcome sl_sync_run(sl_attempt *attempt, const sl_operation *operation, const json_t *recorded)
{
    /* Prunes follow the live objects, which may have changed since the checks. */
    SL_EACH (task, attempt->tasks)
        if (sl_task_state_of(task) == SL_TASK_UNSENT && !task->manifest)
            check_prune(attempt, operation, task);
    if (attempt->message)
        return SL_OUTCOME_WAITING;

    sl_outcome outcome = sl_attempt_run(attempt, SL_PRE_SYNC, SL_POST_SYNC, recorded);
    if (outcome != SL_OUTCOME_FAILED)
        return outcome;
    attempt->message = NULL;
    if (sl_attempt_run(attempt, SL_SYNC_FAIL, SL_SYNC_FAIL, recorded) == SL_OUTCOME_WAITING)
        return SL_OUTCOME_WAITING;
    sl_attempt_has_failed(attempt);
    return SL_OUTCOME_FAILED;
}

void sl_sync_discard_hooks(const sl_attempt *attempt, sl_outcome outcome)
{
    sl_pass *pass = attempt->app->pass;
    SL_EACH (task, attempt->tasks) {
        bool failed = sl_task_state_of(task) == SL_TASK_FAILED;
        bool discard = outcome == SL_OUTCOME_SUCCEEDED || (task->phase == SL_SYNC_FAIL && !failed)
                           ? task->role.discard_on_success
                           : task->role.discard_on_failure;
        if (discard && task->role.hook && task->result &&
            sl_resource_is_ours(attempt->app, task->resource) &&
            sl_annotation(task->resource->live, SL_ATTEMPT_ANNOTATION))
            sl_write(pass, sl_spent_hook_deletion(pass, task->resource));
    }
}
