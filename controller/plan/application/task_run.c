#include "plan/application/task_run.h"

#include "api/meta.h"
#include "base/text.h"
#include "domain/pod_cause.h"
#include "plan/application/compare.h"
#include "plan/application/health.h"
#include "plan/application/task_apply.h"

#define HOOK_FINALIZER SL_ARGOCD "hook-finalizer"

/* Argo CD holds a hook with this finalizer while it runs, and may have been stopped meanwhile. */
static void release_from_argo(app_attempt *attempt, const app_task *task)
{
    sl_pass *pass = attempt->app->pass;
    const json_t *live = task->resource->live;
    if (!sl_being_deleted(live) || !sl_finalizer(live, HOOK_FINALIZER))
        return;
    json_t *released = sl_keep(pass, json_deep_copy(live));
    sl_set_finalizer(released, HOOK_FINALIZER, false);
    json_t *patch = sl_pack(pass, "{s:{s:O?, s:O?}}", "metadata", "finalizers",
                            sl_json_at(released, "metadata", "finalizers"), "resourceVersion",
                            sl_json_at(live, "metadata", "resourceVersion"));
    app_call(attempt->app, sl_sprintf(pass, "release %s", sl_uid(live)),
             (sl_request){SL_MERGE, task->resource->ref, .body = patch});
}

/* A pruned object has no task once it is gone, so its result is noted before the delete. */
static void prune(app_attempt *attempt, app_task *task)
{
    app_task_note(attempt, task, APP_TASK_UNSENT, "Pruned", "pruned");
    if (app_task_delete_live(attempt, task, task->role.options.propagation))
        app_task_note(attempt, task, APP_TASK_RUNNING, "Pruned", "pruned");
}

/* Whether the live object must go before the task's is made. A hook that has run in an earlier
 * phase would be deleted anyway, by its policy HookSucceeded. */
static bool is_in_the_way(const app_attempt *attempt, const app_task *task)
{
    const app_role *role = &task->role;
    const char *made_by = sl_annotation(task->resource->live, APP_ATTEMPT_ANNOTATION);
    return (role->options.replace && role->options.force) ||
           (role->hook && role->delete_before_creation) ||
           (role->hook && role->delete_on_success && sl_skip_prefix(made_by, attempt->id));
}

/* Deleting a Namespace or a CRD would delete all the objects that it holds. */
static bool holds_others(const app_resource *resource)
{
    return app_resource_is_crd(resource) || sl_skip_prefix(resource->key, "/Namespace:");
}

void app_task_send(app_attempt *attempt, app_task *task)
{
    const app_resource *resource = task->resource;
    if (holds_others(resource))
        task->role.options.force = false;
    release_from_argo(attempt, task);

    if (!task->manifest) {
        prune(attempt, task);
    } else if (!resource->ref.kind && app_target_crd_of(attempt->target, resource)) {
        app_task_wait(attempt, task, "the cluster does not serve its kind yet");
    } else if (!resource->ref.kind) {
        app_task_fail_unserved(attempt, task);
    } else if (sl_being_deleted(resource->live)) {
        app_task_wait(attempt, task, "an earlier object of that name is being deleted");
    } else if (app_task_renews(task) && app_task_made_live(attempt, task)) {
        app_task_note_applied(attempt, task);
    } else if (is_in_the_way(attempt, task) && resource->live && !holds_others(resource)) {
        app_task_delete_live(attempt, task, "Background");
    } else {
        /* Once a hook has been applied, nothing shows that it was there before. */
        if (task->role.hook && resource->live && !task->result)
            app_task_note(attempt, task, APP_TASK_UNSENT, "Synced", APP_KEPT);
        app_task_apply(attempt, task);
    }
}

/* Of all that a wave waits for, an object whose pods are stuck is the one to name. */
static void wait_for_health(app_attempt *attempt, const app_task *task, const char *cause)
{
    if (sl_has_cause(cause) && !sl_has_cause(attempt->message))
        attempt->message = NULL;
    app_task_wait(attempt, task, cause);
}

void app_task_follow(app_attempt *attempt, app_task *task)
{
    if (!task->manifest) {
        app_task_wait(attempt, task, "it is being deleted");
        return;
    }
    if (!task->resource->live) {
        app_task_settle(attempt, task, APP_TASK_FAILED, "it was deleted during the sync");
        return;
    }

    app_health health = app_resource_health(attempt->app, task->resource);
    const char *cause = sl_or(health.message, app_health_name(health.status));
    if (health.status == APP_DEGRADED && sl_equal(sl_json_str(task->result, "message"), APP_KEPT))
        cause = sl_sprintf(attempt->app->pass,
                           "%s; it was " APP_KEPT ", so delete it to run it again", cause);
    /* A claim may be bound only once a pod uses it, and that pod may belong to a later hook. */
    bool is_claim =
        task->role.hook && sl_skip_prefix(task->resource->key, "/PersistentVolumeClaim:");
    if (health.status <= (is_claim ? APP_PROGRESSING : APP_HEALTHY) ||
        (task->role.ignore_health && !task->role.hook))
        app_task_settle(attempt, task, APP_TASK_SUCCEEDED, NULL);
    else if (health.status == APP_DEGRADED)
        app_task_settle(attempt, task, APP_TASK_FAILED, cause);
    else
        wait_for_health(attempt, task, cause);
}
