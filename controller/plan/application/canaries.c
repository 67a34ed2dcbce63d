#include "plan/application/canaries.h"

#include "api/meta.h"
#include "base/text.h"
#include "domain/rolled_back.h"
#include "plan/source/operation.h"

#define REFUSED_ABORT_WAIT_MS (5 * SL_SECOND)
/* How long the last apply of a terminated sync may take to show in its Rollout. */
#define LAST_APPLY_MS (10 * SL_SECOND)

typedef SL_LIST(app_resource *) canaries;

static canaries find_rollouts(app_context *app)
{
    sl_arena *arena = app->pass->arena;
    canaries found = {0};
    SL_JSON_EACH (entry, sl_json_at(app->status, "resources")) {
        if (!sl_equal(sl_json_str(entry, "kind"), "Rollout") ||
            !sl_equal(sl_json_str(entry, "group"), "argoproj.io"))
            continue;
        app_resource *rollout = app_resource_find(app, app_entry_identity(arena, entry));
        if (app_resource_is_ours(app, rollout))
            *SL_PUSH(arena, found) = rollout;
    }
    return found;
}

/* Writes the fields of the status that `kubectl argo rollouts` does. NULL until it is answered. */
static const sl_reply *command(app_context *app, const app_resource *rollout, const char *verb,
                               json_t *status)
{
    sl_pass *pass = app->pass;
    json_t *patch =
        sl_pack(pass, "{s:{s:O}, s:O}", "metadata", "resourceVersion",
                sl_json_at(rollout->live, "metadata", "resourceVersion"), "status", status);
    return app_call(app, sl_sprintf(pass, "%s %s", verb, rollout->key),
                    (sl_request){SL_MERGE, rollout->ref, "status", .body = patch});
}

bool app_canaries_retry(app_context *app)
{
    canaries rollouts = find_rollouts(app);
    if (app_view_incomplete(app))
        return false;
    SL_EACH (rollout, rollouts)
        if (sl_json_bool((*rollout)->live, "status", "abort"))
            command(app, *rollout, "retry", sl_pack(app->pass, "{s:n}", "abort"));
    return !app->busy;
}

static bool is_under_way(const json_t *rollout)
{
    const json_t *status = sl_json_at(rollout, "status");
    return !sl_json_bool(status, "abort") && sl_json_at(status, "stableRS") &&
           !sl_equal(sl_json_str(status, "stableRS"), sl_json_str(status, "currentPodHash")) &&
           !sl_condition(rollout, SL_ROLLOUT_ROLLED_BACK);
}

/* A Rollout that is Progressing and has no release under way may be about to begin one. */
static bool has_settled(app_context *app, const app_resource *rollout)
{
    return sl_json_bool(rollout->live, "status", "abort") ||
           app_resource_health(app, rollout).status != APP_PROGRESSING;
}

bool app_abort_is_pending(const app_context *app)
{
    const char *request = sl_annotation(app->next, SL_ABORT_CANARIES_ANNOTATION);
    return request && !sl_ends_with(request, SL_ABORT_DONE);
}

/* Whether a sync that runs, is about to, or has just been cut short may yet change a Rollout. */
static bool may_yet_apply(app_context *app, app_desired desired, app_findings findings)
{
    const json_t *state = sl_json_at(app->status, "operationState");
    if (sl_json_at(app->next, "operation") || !(findings.answered || desired.error))
        return true;
    if (app->spec.automated && findings.to_apply && sl_condition(app->next, "SyncWindowWarning"))
        return true;
    return sl_operation_was_terminated(state) &&
           !sl_wait_until(app->pass, sl_json_time(state, "finishedAt") + LAST_APPLY_MS);
}

void app_canaries_abort(app_context *app, app_desired desired, app_findings findings)
{
    sl_pass *pass = app->pass;
    const char *request = sl_annotation(app->next, SL_ABORT_CANARIES_ANNOTATION);
    if (!app_abort_is_pending(app)) {
        app_condition(app, "AbortError", NULL);
        return;
    }
    canaries rollouts = find_rollouts(app);
    if (app_view_incomplete(app))
        return;

    bool done = !may_yet_apply(app, desired, findings);
    const char *refusal = NULL;
    SL_EACH (each, rollouts) {
        const app_resource *rollout = *each;
        if (!is_under_way(rollout->live)) {
            done &= has_settled(app, rollout);
            continue;
        }
        const sl_reply *reply =
            command(app, rollout, "abort",
                    sl_pack(pass, "{s:b, s:n, s:n}", "abort", true, "abortedAt", "promoteFull"));
        done &= reply && reply->code == 0;
        if (reply && reply->code < 0)
            refusal = sl_sprintf(pass, "cannot abort %s: %s", rollout->title, reply->error);
    }
    if (refusal)
        app_call_again(app, pass->now_ms + REFUSED_ABORT_WAIT_MS);
    app_condition(app, "AbortError", refusal);
    if (done)
        sl_json_set_str(sl_json_at(app->next, "metadata", "annotations"),
                        SL_ABORT_CANARIES_ANNOTATION,
                        sl_sprintf(pass, "%s" SL_ABORT_DONE, request));
}
