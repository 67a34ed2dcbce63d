#include "plan/application/task.h"

#include <string.h>

#include "base/text.h"
#include "model/meta.h"
#include "plan/application/apply.h"
#include "plan/application/compare.h"
#include "plan/application/health.h"
#include "plan/application/ignore.h"

#define MAX_RESULT_BYTES 512
/* A finished hook must stay until we have seen how it ended, even across a restart. */
#define LEAST_HOOK_TTL_SECONDS 600

static const char *const state_names[] = {"Pending", "Running", "Succeeded", "Failed"};

sl_task_state sl_task_state_of(const sl_task *task)
{
    for (size_t state = 0; state < SL_COUNT(state_names); state++)
        if (sl_equal(sl_json_str(task->result, "hookPhase"), state_names[state]))
            return (sl_task_state)state;
    return SL_TASK_UNSENT;
}

/* For a task that has a result. A NULL message leaves the one that it has. */
static void settle(sl_attempt *attempt, sl_task *task, sl_task_state state, const char *message)
{
    sl_arena *arena = attempt->app->pass->arena;
    sl_json_set_str(task->result, "hookPhase", state_names[state]);
    if (message)
        sl_json_set_str(task->result, "message",
                        sl_arena_own(arena, sl_abridge(message, MAX_RESULT_BYTES)));
}

void sl_task_note(sl_attempt *attempt, sl_task *task, sl_task_state state, const char *status,
                  const char *message)
{
    sl_pass *pass = attempt->app->pass;
    const char *phase = sl_sync_phase_names[task->phase];
    if (!task->result) {
        task->result = sl_resource_entry(pass, task->resource);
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

void sl_task_fail(sl_attempt *attempt, sl_task *task, const char *message)
{
    sl_task_note(attempt, task, SL_TASK_FAILED, "SyncFailed", message);
}

static void wait_for(sl_attempt *attempt, const sl_task *task, const char *cause)
{
    if (!attempt->message)
        attempt->message =
            sl_text(attempt->app->pass, "waiting for %s%s: %s", task->role.hook ? "the hook " : "",
                    task->resource->title, cause);
}

static const char *name_of(const sl_attempt *attempt, const sl_task *task, const char *action)
{
    return sl_text(attempt->app->pass, "%s %s %s %s", action, attempt->id,
                   sl_sync_phase_names[task->phase], task->resource->key);
}

/* Whether the server has taken the delete. A refusal fails the task. */
static bool delete_live(sl_attempt *attempt, sl_task *task, const char *propagation)
{
    sl_app *app = attempt->app;
    if (!task->resource->live || sl_being_deleted(task->resource->live))
        return true;
    const char *id = sl_text(app->pass, "delete %s", sl_uid(task->resource->live));
    const sl_reply *reply =
        sl_app_call(app, id, sl_resource_deletion(app->pass, task->resource, propagation));
    if (reply && reply->code < 0 && reply->code != -ENOENT) {
        sl_task_fail(attempt, task, reply->error);
        return false;
    }
    return reply;
}

/* Once the object is gone there is no task any more, so the result is written beforehand. */
static void prune(sl_attempt *attempt, sl_task *task)
{
    sl_task_note(attempt, task, SL_TASK_UNSENT, "Pruned", "pruned");
    if (delete_live(attempt, task, task->role.options.propagation))
        sl_task_note(attempt, task, SL_TASK_RUNNING, "Pruned", "pruned");
}

bool sl_task_renews(const sl_task *task)
{
    return task->role.hook || (task->role.options.replace && task->role.options.force);
}

static const char *mark_of(const sl_attempt *attempt, const sl_task *task)
{
    return sl_text(attempt->app->pass, "%s-%s", attempt->id, sl_sync_phase_names[task->phase]);
}

static bool made_live(const sl_attempt *attempt, const sl_task *task)
{
    return sl_equal(sl_annotation(task->resource->live, SL_ATTEMPT_ANNOTATION),
                    mark_of(attempt, task));
}

static void mark(const sl_attempt *attempt, const sl_task *task, json_t *body)
{
    sl_json_set_str(sl_json_ensure(body, "metadata"), "name", task->resource->id.name);
    sl_json_set_str(sl_json_ensure(body, "metadata", "annotations"), SL_ATTEMPT_ANNOTATION,
                    mark_of(attempt, task));
    if (!sl_resource_is_crd(task->resource))
        sl_json_set_str(sl_json_ensure(body, "metadata", "annotations"), SL_TRACKING_ANNOTATION,
                        sl_resource_tracking_id(attempt->app, task->resource));
    const json_t *ttl = sl_json_at(body, "spec", "ttlSecondsAfterFinished");
    if (task->role.hook && ttl && sl_json_to_int(ttl) < LEAST_HOOK_TTL_SECONDS)
        sl_json_set_int(sl_json_at(body, "spec"), "ttlSecondsAfterFinished",
                        LEAST_HOOK_TTL_SECONDS);
}

/* What to send: the manifest, with the values that are others' to set as they are now. NULL while
 * those are being read. */
static json_t *body_of(sl_attempt *attempt, sl_task *task)
{
    sl_app *app = attempt->app;
    sl_place_list kept = sl_ignored_places(app, task->manifest, task->role.options.respect_ignored);
    json_t *live = task->resource->live;
    if (live && kept.count > 0) {
        const char *error = NULL;
        live = sl_resource_whole(app, task->resource, attempt->id, &error);
        if (error)
            sl_task_fail(attempt, task, error);
        if (!live)
            return NULL;
    }

    json_t *body = sl_manifest_keeping(app->pass, task->manifest, kept, live);
    /* Else a value that changed meanwhile would be set back, and a deposed leader's late apply
     * would undo its successor's. No object has version 1, and an apply that creates ignores it. */
    sl_json_set_str(sl_json_ensure(body, "metadata"), "resourceVersion",
                    live ? sl_json_str(live, "metadata", "resourceVersion") : "1");
    if (sl_task_renews(task))
        mark(attempt, task, body);
    return body;
}

static bool met_immutable_field(const sl_reply *reply)
{
    return reply->code == -EINVAL &&
           (strstr(reply->error, "immutable") || strstr(reply->error, "Forbidden: updates to"));
}

static void apply(sl_attempt *attempt, sl_task *task)
{
    sl_app *app = attempt->app;
    json_t *body = body_of(attempt, task);
    if (!body)
        return;
    sl_request request = sl_manifest_apply(app->pass, task->manifest, body, false);
    if (task->role.options.replace && task->resource->live)
        request.verb = SL_REPLACE;
    const sl_reply *reply = sl_app_call(app, name_of(attempt, task, "apply"), request);
    if (!reply)
        return;

    if (reply->code == 0) {
        if (!task->role.hook)
            sl_compare_note_applied(app, task->manifest, reply->body);
        sl_task_note(attempt, task, SL_TASK_RUNNING, "Synced", "applied");
    } else if (task->role.options.force && met_immutable_field(reply)) {
        app->busy = true;
        if (delete_live(attempt, task, "Background"))
            sl_app_call_again(app, app->pass->now_ms);
    } else {
        sl_task_fail(attempt, task, sl_manifest_refusal(app->pass, task->manifest, reply));
    }
}

void sl_task_fail_unserved(sl_attempt *attempt, sl_task *task)
{
    sl_identity id = task->resource->id;
    sl_task_fail(attempt, task,
                 sl_text(attempt->app->pass, "the cluster has no kind %s in %s: install its CRD",
                         id.kind, id.api_version));
}

/* Deleting one of these would take all that is in it, or of it, along. */
static bool holds_others(const sl_resource *resource)
{
    return sl_resource_is_crd(resource) || sl_after(resource->key, "/Namespace:");
}

void sl_task_send(sl_attempt *attempt, sl_task *task)
{
    const sl_resource *resource = task->resource;
    if (holds_others(resource))
        task->role.options.force = false;

    if (!task->manifest) {
        prune(attempt, task);
    } else if (!resource->ref.kind && sl_target_crd_of(attempt->target, resource)) {
        wait_for(attempt, task, "the cluster does not serve its kind yet");
    } else if (!resource->ref.kind) {
        sl_task_fail_unserved(attempt, task);
    } else if (sl_being_deleted(resource->live)) {
        wait_for(attempt, task, "an earlier one is being deleted");
    } else if (sl_task_renews(task) && made_live(attempt, task)) {
        sl_task_note(attempt, task, SL_TASK_RUNNING, "Synced", "applied");
    } else if (sl_task_renews(task) && resource->live && !holds_others(resource)) {
        delete_live(attempt, task, "Background");
    } else {
        apply(attempt, task);
    }
}

void sl_task_follow(sl_attempt *attempt, sl_task *task)
{
    if (!task->manifest) {
        wait_for(attempt, task, "it is being deleted");
        return;
    }
    if (!task->resource->live) {
        settle(attempt, task, SL_TASK_FAILED, "it was deleted during the sync");
        return;
    }

    sl_health health = sl_resource_health(attempt->app, task->resource);
    const char *cause = sl_or(health.message, sl_health_name(health.status));
    if (health.status <= SL_HEALTHY || (task->role.ignore_health && !task->role.hook))
        settle(attempt, task, SL_TASK_SUCCEEDED, NULL);
    else if (health.status == SL_DEGRADED)
        settle(attempt, task, SL_TASK_FAILED, cause);
    else
        wait_for(attempt, task, cause);
}
