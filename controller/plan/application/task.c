#include "plan/application/task.h"

#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/application/apply.h"
#include "plan/application/compare.h"
#include "plan/application/health.h"
#include "plan/application/ignore.h"
#include "plan/application/ownership.h"

#define MAX_RESULT_BYTES 512
/* A finished hook must stay until we have seen how it ended, even across a restart. */
#define LEAST_HOOK_TTL_SECONDS 600
#define HOOK_FINALIZER SL_ARGOCD "hook-finalizer"
#define PATIENCE_MS (5 * SL_SECOND)
#define APPLY_AGAIN_MS 500
#define KEPT "kept from an earlier sync by its hook-delete-policy"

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

/* Whether the live object must go before the task's is made. A hook that has run in an earlier
 * phase would be deleted anyway, by its policy HookSucceeded. */
static bool is_in_the_way(const app_attempt *attempt, const app_task *task)
{
    const app_role *role = &task->role;
    const char *made_by = sl_annotation(task->resource->live, APP_ATTEMPT_ANNOTATION);
    return (role->options.replace && role->options.force) ||
           (role->hook && role->discard_before_creation) ||
           (role->hook && role->discard_on_success && sl_skip_prefix(made_by, attempt->id));
}

static void note_applied(app_attempt *attempt, app_task *task)
{
    bool kept = sl_equal(sl_json_str(task->result, "message"), KEPT);
    app_task_note(attempt, task, APP_TASK_RUNNING, "Synced", kept ? KEPT : "applied");
}

/* Gives our server-side apply the fields of a client-side one. Returns whether that is done. */
static bool take_over(app_attempt *attempt, app_task *task)
{
    app_context *app = attempt->app;
    const app_manifest *manifest = task->manifest;
    if (!task->resource->live || task->role.hook || task->role.options.replace ||
        !app_compare_notes(app, task->resource).to_take_over)
        return true;
    const char *error = NULL, *id = name_of(attempt, task, "takeover");
    const json_t *live = app_resource_read(app, task->resource, id, &error);
    if (error)
        app_task_fail(attempt, task, error);
    json_t *patch = app_takeover_patch(app, manifest, live);
    if (!patch)
        return live;

    /* An object that can only be patched stays with its owners. */
    const sl_reply *reply =
        app_call(app, sl_sprintf(app->pass, "%s trial", id),
                 app_server_side_apply(app->pass, manifest, manifest->object, true));
    if (!reply || app_reply_is_misshapen(reply))
        return reply;
    reply = app_call(
        app, id,
        (sl_request){SL_MERGE, task->resource->ref, .body = patch, .manager = APP_FIELD_MANAGER});
    if (reply && reply->code < 0)
        app_task_fail(attempt, task,
                      sl_sprintf(app->pass,
                                 "cannot take over the fields of a client-side apply: %s",
                                 app_manifest_refusal(app->pass, manifest, reply)));
    return reply && reply->code == 0;
}

/* The manifest to send, with the live values of the fields that others own. NULL while the live
 * object is being read. */
static json_t *body_of(app_attempt *attempt, app_task *task)
{
    app_context *app = attempt->app;
    bool by_rule = task->role.options.respect_ignored;
    sl_field_paths_list kept = app_ignored_paths(app, task->manifest, by_rule);
    sl_strings managers = by_rule ? app_trusted_managers(app, task->resource) : (sl_strings){0};
    json_t *live = task->resource->live;
    if (live && kept.count + managers.count > 0) {
        const char *error = NULL;
        live = managers.count > 0 ? app_resource_read(app, task->resource, attempt->id, &error)
                                  : app_resource_whole(app, task->resource, attempt->id, &error);
        if (error)
            app_task_fail(attempt, task, error);
        if (!live)
            return NULL;
    }

    json_t *body = app_manifest_keeping(app->pass, task->manifest, kept, managers, live);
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
    /* An admission webhook's denial may have either code. */
    return (reply->code == -EINVAL || reply->code == -EACCES) &&
           (strstr(reply->error, "immutable") || strstr(reply->error, "Forbidden: updates to") ||
            strstr(reply->error, "pod updates may not change"));
}

static bool prunes_kind_of(const app_attempt *attempt, const app_task *task)
{
    SL_EACH (other, attempt->tasks)
        if (!other->manifest && app_task_state_of(other) == APP_TASK_RUNNING &&
            sl_equal(other->resource->id.kind, task->resource->id.kind))
            return true;
    return false;
}

/* A refusal may be of what this very sync is changing: the server takes a moment to use a new
 * schema, and a port is free only once its old Service has gone or let go of it. Returns whether
 * the apply will be sent again. */
static bool outwaits(app_attempt *attempt, const app_task *task, const sl_reply *reply)
{
    app_context *app = attempt->app;
    bool collides = app_reply_is_collision(reply);
    bool by_schema = (app_reply_is_invalid(reply) || reply->code == -ENOENT) &&
                     app_target_crd_of(attempt->target, task->resource);
    if (!collides && !by_schema)
        return false;
    json_t *wave =
        sl_pack(app->pass, "[s, i, I]", attempt->id, (int)task->phase, (json_int_t)task->wave);
    if (collides && prunes_kind_of(attempt, task))
        app_first_seen(app, APP_REQUEST_REFUSED_APPLY, NULL);
    if (reply->started_ms > app_first_seen(app, APP_REQUEST_REFUSED_APPLY, wave) + PATIENCE_MS)
        return false;
    app_call_again(app, reply->started_ms + APPLY_AGAIN_MS);
    wait_for(attempt, task, app_manifest_refusal(app->pass, task->manifest, reply));
    return true;
}

/* A Job or a Pod that has changed can run only as a new object. */
static bool may_recreate(const app_task *task)
{
    return task->role.options.force ||
           (task->role.hook && sl_one_of(task->resource->id.kind, SL_STRINGS("Job", "Pod")));
}

static app_applied send_body(app_attempt *attempt, const app_task *task, json_t *body)
{
    app_context *app = attempt->app;
    const char *id = name_of(attempt, task, "apply");
    if (!task->role.options.replace || !task->resource->live)
        return app_manifest_apply(app, task->manifest, body, id, false);
    sl_request request = app_server_side_apply(app->pass, task->manifest, body, false);
    request.verb = SL_REPLACE;
    return (app_applied){app_call(app, id, request)};
}

static void apply(app_attempt *attempt, app_task *task)
{
    app_context *app = attempt->app;
    json_t *body = take_over(attempt, task) ? body_of(attempt, task) : NULL;
    app_applied applied = body ? send_body(attempt, task, body) : (app_applied){0};
    const sl_reply *reply = applied.reply;
    if (!reply)
        return;

    if (reply->code == 0) {
        if (!task->role.hook)
            app_compare_note_applied(app, task->manifest, applied);
        note_applied(attempt, task);
    } else if (may_recreate(task) && met_immutable_field(reply)) {
        app->busy = true;
        json_object_del(task->result, "message");
        if (delete_live(attempt, task, "Background"))
            app_call_again(app, app->pass->now_ms);
    } else if (!outwaits(attempt, task, reply)) {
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
    release_from_argo(attempt, task);

    if (!task->manifest) {
        prune(attempt, task);
    } else if (!resource->ref.kind && app_target_crd_of(attempt->target, resource)) {
        wait_for(attempt, task, "the cluster does not serve its kind yet");
    } else if (!resource->ref.kind) {
        app_task_fail_unserved(attempt, task);
    } else if (sl_being_deleted(resource->live)) {
        wait_for(attempt, task, "an earlier one is being deleted");
    } else if (app_task_renews(task) && made_live(attempt, task)) {
        note_applied(attempt, task);
    } else if (is_in_the_way(attempt, task) && resource->live && !holds_others(resource)) {
        delete_live(attempt, task, "Background");
    } else {
        /* Once a hook has been applied, nothing shows that it was there before. */
        if (task->role.hook && resource->live && !task->result)
            app_task_note(attempt, task, APP_TASK_UNSENT, "Synced", KEPT);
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
    if (health.status == APP_DEGRADED && sl_equal(sl_json_str(task->result, "message"), KEPT))
        cause = sl_sprintf(attempt->app->pass, "%s; it was " KEPT ", so delete it to run it again",
                           cause);
    /* A claim may be bound only once a pod uses it, and that pod may belong to a later hook. */
    bool is_claim =
        task->role.hook && sl_skip_prefix(task->resource->key, "/PersistentVolumeClaim:");
    if (health.status <= (is_claim ? APP_PROGRESSING : APP_HEALTHY) ||
        (task->role.ignore_health && !task->role.hook))
        settle(attempt, task, APP_TASK_SUCCEEDED, NULL);
    else if (health.status == APP_DEGRADED)
        settle(attempt, task, APP_TASK_FAILED, cause);
    else
        wait_for(attempt, task, cause);
}
