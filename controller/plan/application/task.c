#include "plan/application/task.h"

#include "api/meta.h"
#include "base/text.h"

#define MAX_RESULT_BYTES 512

static const char *const state_names[] = {"Pending", "Running", "Succeeded", "Failed"};

app_task_state app_task_state_of(const app_task *task)
{
    for (size_t state = 0; state < SL_COUNT(state_names); state++)
        if (sl_equal(sl_json_str(task->result, "hookPhase"), state_names[state]))
            return (app_task_state)state;
    return APP_TASK_UNSENT;
}

void app_task_settle(app_attempt *attempt, app_task *task, app_task_state state,
                     const char *message)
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
    app_task_settle(attempt, task, state, message);
}

void app_task_fail(app_attempt *attempt, app_task *task, const char *message)
{
    app_task_note(attempt, task, APP_TASK_FAILED, "SyncFailed", message);
}

void app_task_wait(app_attempt *attempt, const app_task *task, const char *cause)
{
    if (!attempt->message)
        attempt->message =
            sl_sprintf(attempt->app->pass, "waiting for %s%s: %s",
                       task->role.hook ? "the hook " : "", task->resource->title, cause);
}

const char *app_task_call_id(const app_attempt *attempt, const app_task *task, const char *action)
{
    return sl_sprintf(attempt->app->pass, "%s %s %s %s", action, attempt->id,
                      app_sync_phase_names[task->phase], task->resource->key);
}

bool app_task_delete_live(app_attempt *attempt, app_task *task, const char *propagation)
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

bool app_task_renews(const app_task *task)
{
    return task->role.hook || (task->role.options.replace && task->role.options.force);
}

void app_task_fail_unserved(app_attempt *attempt, app_task *task)
{
    app_identity id = task->resource->id;
    app_task_fail(attempt, task,
                  sl_sprintf(attempt->app->pass,
                             "the cluster has no kind %s in %s: install its CRD", id.kind,
                             id.api_version));
}
