#include "plan/diff/refusal.h"

#include "api/meta.h"
#include "base/text.h"
#include "plan/application/compare.h"

#define MAY_FAIL "the sync may fail"

/* The server has judged the object by the CRD that it has now, which the sync may replace first. */
static int explain(const app_attempt *attempt, const app_task *task, const char *outlook,
                   const char *words, diff_refusal *ret)
{
    const app_manifest *crd = app_target_crd_of(attempt->target, task->resource);
    app_effect effect;
    app_match match = crd ? app_compare_effect(attempt->app, crd, &effect) : APP_MATCH_SAME;
    if (match == APP_MATCH_PENDING)
        return -EINPROGRESS;
    if (match != APP_MATCH_SAME)
        outlook = "it can be checked only once its CRD is synced";
    *ret = (diff_refusal){
        sl_sprintf(attempt->app->pass, "the API server refuses this change now, so %s", outlook),
        words};
    return 0;
}

int diff_refusal_of_change(const app_attempt *attempt, const app_task *task, const char *words,
                           diff_refusal *ret)
{
    return explain(attempt, task,
                   task->role.options.force ? "it would be deleted and made again" : MAY_FAIL,
                   words, ret);
}

/* The server looks at no object whose namespace is missing or is being deleted. */
static bool sync_makes_namespace(const app_attempt *attempt, const char *name)
{
    SL_EACH (task, attempt->tasks) {
        const app_resource *resource = task->resource;
        if (task->manifest && sl_skip_prefix(resource->key, "/Namespace:") &&
            sl_equal(resource->id.name, name))
            return !resource->live || sl_being_deleted(resource->live);
    }
    return false;
}

/* An apply would meet a hook's last run, or find no name. A create is validated before the server
 * notices that the name is taken. */
static const sl_reply *dry_run(app_context *app, const app_task *task)
{
    sl_pass *pass = app->pass;
    const app_manifest *manifest = task->manifest;
    /* Two hooks may have one name. */
    const char *id =
        sl_sprintf(pass, "create %s %s", app->instance, sl_json_digest(manifest->object).hex);
    if (!task->role.hook)
        return app_manifest_apply(app, manifest, manifest->object, id, true).reply;
    return app_call(
        app, id,
        (sl_request){SL_CREATE, task->resource->ref, .body = manifest->object, .dry_run = true});
}

int diff_refusal_of_creation(const app_attempt *attempt, const app_task *task, diff_refusal *ret)
{
    sl_pass *pass = attempt->app->pass;
    const app_resource *resource = task->resource;
    *ret = (diff_refusal){0};
    if (!resource->ref.kind && !task->role.options.kind_may_be_missing &&
        !app_target_crd_of(attempt->target, resource))
        *ret = (diff_refusal){"the sync would fail",
                              sl_sprintf(pass, "the cluster has no kind %s in %s; install its CRD",
                                         resource->id.kind, resource->id.api_version)};
    if (!resource->ref.kind || sync_makes_namespace(attempt, resource->id.namespace))
        return 0;

    const sl_reply *reply = dry_run(attempt->app, task);
    if (!reply)
        return -EINPROGRESS;
    if (reply->code == 0 || reply->code == -EEXIST)
        return 0;
    bool is_final = app_reply_is_invalid(reply) && !app_reply_is_collision(reply);
    return explain(attempt, task,
                   is_final ? MAY_FAIL : MAY_FAIL ", unless it removes the cause first",
                   app_manifest_refusal(pass, task->manifest, reply), ret);
}
