#include "plan/application/task.h"

#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "plan/application/apply.h"
#include "plan/application/compare.h"
#include "plan/application/health.h"
#include "plan/application/ignore.h"

#define MAX_RESULT_BYTES 512
/* A finished hook must stay until we have seen how it ended, even across a restart. */
#define LEAST_HOOK_TTL_SECONDS 600

static const char *const state_names[] = {"Pending", "Running", "Succeeded", "Failed"};

app_task_state app_task_state_of(const app_task *task)
{
    for (size_t state = 0; state < SL_COUNT(state_names); state++)
        if (sl_equal(sl_json_str(task->result, "hookPhase"), state_names[state]))
            return (app_task_state)state;
    return APP_TASK_UNSENT;
}

/* Sets the state of a task that already has a result. A NULL message keeps the old message. */
static void settle(app_attempt *attempt, app_task *task, app_task_state state, const char *message)
{
    sl_arena *arena = attempt->app->pass->arena;
    sl_json_set_str(task->result, "hookPhase", state_names[state]);
    if (message)
        sl_json_set_str(task->result, "message",
                        sl_arena_own(arena, sl_abridge(message, MAX_RESULT_BYTES)));
}

void app_task_note(app_attempt *attempt, app_task *task, app_task_state state, const char *status,
                   const char *message)
{
    sl_pass *pass = attempt->app->pass;
    const char *phase = app_sync_phase_names[task->phase];
    if (!task->result) {
        task->result = app_resource_entry(pass, task->resource);
        /* Argo CD's schema requires these even when they are empty. */
        json_object_update_missing(task->result,
                                   sl_pack(pass, "{s:s, s:s}", "group", "", "namespace", ""));
        sl_json_set_str(task->result, "syncPhase", phase);
        sl_json_set_str(task->result, "hookType", task->role.hook ? phase : NULL);
        json_array_append(attempt->results, task->result);
    }
    sl_json_set_str(task->result, "status", status);
    settle(attempt, task, state, message);
}

void app_task_fail(app_attempt *attempt, app_task *task, const char *message)
{
    app_task_note(attempt, task, APP_TASK_FAILED, "SyncFailed", message);
}

static void wait_for(app_attempt *attempt, const app_task *task, const char *cause)
{
    if (!attempt->message)
        attempt->message =
            sl_sprintf(attempt->app->pass, "waiting for %s%s: %s",
                       task->role.hook ? "the hook " : "", task->resource->title, cause);
}

static const char *name_of(const app_attempt *attempt, const app_task *task, const char *action)
{
    return sl_sprintf(attempt->app->pass, "%s %s %s %s", action, attempt->id,
                      app_sync_phase_names[task->phase], task->resource->key);
}

/* Whether the server has taken the delete. A refusal fails the task. */
static bool delete_live(app_attempt *attempt, app_task *task, const char *propagation)
{
    app_context *app = attempt->app;
    if (!task->resource->live || sl_being_deleted(task->resource->live))
        return true;
    const char *id = sl_sprintf(app->pass, "delete %s", sl_uid(task->resource->live));
    const sl_reply *reply =
        app_call(app, id, app_resource_deletion(app->pass, task->resource, propagation));
    if (reply && reply->code < 0 && reply->code != -ENOENT) {
        app_task_fail(attempt, task, reply->error);
        return false;
    }
    return reply;
}

/* A pruned object has no task once it is gone, so its result is noted before the delete. */
static void prune(app_attempt *attempt, app_task *task)
{
    app_task_note(attempt, task, APP_TASK_UNSENT, "Pruned", "pruned");
    if (delete_live(attempt, task, task->role.options.propagation))
        app_task_note(attempt, task, APP_TASK_RUNNING, "Pruned", "pruned");
}

bool app_task_renews(const app_task *task)
{
    return task->role.hook || (task->role.options.replace && task->role.options.force);
}

static const char *mark_of(const app_attempt *attempt, const app_task *task)
{
    return sl_sprintf(attempt->app->pass, "%s-%s", attempt->id, app_sync_phase_names[task->phase]);
}

static bool made_live(const app_attempt *attempt, const app_task *task)
{
    return sl_equal(sl_annotation(task->resource->live, APP_ATTEMPT_ANNOTATION),
                    mark_of(attempt, task));
}

static void mark(const app_attempt *attempt, const app_task *task, json_t *body)
{
    sl_json_set_str(sl_json_ensure(body, "metadata"), "name", task->resource->id.name);
    sl_json_set_str(sl_json_ensure(body, "metadata", "annotations"), APP_ATTEMPT_ANNOTATION,
                    mark_of(attempt, task));
    if (!app_resource_is_crd(task->resource))
        sl_json_set_str(sl_json_ensure(body, "metadata", "annotations"), SL_TRACKING_ANNOTATION,
                        app_resource_tracking_id(attempt->app, task->resource));
    const json_t *ttl = sl_json_at(body, "spec", "ttlSecondsAfterFinished");
    if (task->role.hook && ttl && sl_json_to_int(ttl) < LEAST_HOOK_TTL_SECONDS)
        sl_json_set_int(sl_json_at(body, "spec"), "ttlSecondsAfterFinished",
                        LEAST_HOOK_TTL_SECONDS);
}

/* The manifest to send, with the live values of the fields that others own. NULL while the live
 * object is being read. */
static json_t *body_of(app_attempt *attempt, app_task *task)
{
    app_context *app = attempt->app;
    sl_field_paths_list kept =
        app_ignored_paths(app, task->manifest, task->role.options.respect_ignored);
    json_t *live = task->resource->live;
    if (live && kept.count > 0) {
        const char *error = NULL;
        live = app_resource_whole(app, task->resource, attempt->id, &error);
        if (error)
            app_task_fail(attempt, task, error);
        if (!live)
            return NULL;
    }

    json_t *body = app_manifest_keeping(app->pass, task->manifest, kept, live);
    /* Without a precondition, a value that changed meanwhile would be set back, and a deposed
     * leader's late apply would undo its successor's. No object has version 1, and an apply that
     * creates ignores the version. */
    sl_json_set_str(sl_json_ensure(body, "metadata"), "resourceVersion",
                    live ? sl_json_str(live, "metadata", "resourceVersion") : "1");
    if (app_task_renews(task))
        mark(attempt, task, body);
    return body;
}

static bool met_immutable_field(const sl_reply *reply)
{
    return reply->code == -EINVAL &&
           (strstr(reply->error, "immutable") || strstr(reply->error, "Forbidden: updates to"));
}

static void apply(app_attempt *attempt, app_task *task)
{
    app_context *app = attempt->app;
    json_t *body = body_of(attempt, task);
    if (!body)
        return;
    sl_request request = app_manifest_apply(app->pass, task->manifest, body, false);
    if (task->role.options.replace && task->resource->live)
        request.verb = SL_REPLACE;
    const sl_reply *reply = app_call(app, name_of(attempt, task, "apply"), request);
    if (!reply)
        return;

    if (reply->code == 0) {
        if (!task->role.hook)
            app_compare_note_applied(app, task->manifest, reply->body);
        app_task_note(attempt, task, APP_TASK_RUNNING, "Synced", "applied");
    } else if (task->role.options.force && met_immutable_field(reply)) {
        app->busy = true;
        if (delete_live(attempt, task, "Background"))
            app_call_again(app, app->pass->now_ms);
    } else {
        app_task_fail(attempt, task, app_manifest_refusal(app->pass, task->manifest, reply));
    }
}

void app_task_fail_unserved(app_attempt *attempt, app_task *task)
{
    app_identity id = task->resource->id;
    app_task_fail(attempt, task,
                  sl_sprintf(attempt->app->pass,
                             "the cluster has no kind %s in %s: install its CRD", id.kind,
                             id.api_version));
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

    if (!task->manifest) {
        prune(attempt, task);
    } else if (!resource->ref.kind && app_target_crd_of(attempt->target, resource)) {
        wait_for(attempt, task, "the cluster does not serve its kind yet");
    } else if (!resource->ref.kind) {
        app_task_fail_unserved(attempt, task);
    } else if (sl_being_deleted(resource->live)) {
        wait_for(attempt, task, "an earlier one is being deleted");
    } else if (app_task_renews(task) && made_live(attempt, task)) {
        app_task_note(attempt, task, APP_TASK_RUNNING, "Synced", "applied");
    } else if (app_task_renews(task) && resource->live && !holds_others(resource)) {
        delete_live(attempt, task, "Background");
    } else {
        apply(attempt, task);
    }
}

void app_task_follow(app_attempt *attempt, app_task *task)
{
    if (!task->manifest) {
        wait_for(attempt, task, "it is being deleted");
        return;
    }
    if (!task->resource->live) {
        settle(attempt, task, APP_TASK_FAILED, "it was deleted during the sync");
        return;
    }

    app_health health = app_resource_health(attempt->app, task->resource);
    const char *cause = sl_or(health.message, app_health_name(health.status));
    if (health.status <= APP_HEALTHY || (task->role.ignore_health && !task->role.hook))
        settle(attempt, task, APP_TASK_SUCCEEDED, NULL);
    else if (health.status == APP_DEGRADED)
        settle(attempt, task, APP_TASK_FAILED, cause);
    else
        wait_for(attempt, task, cause);
}
