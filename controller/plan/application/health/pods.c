#include "plan/application/health/pods.h"

#include "api/meta.h"
#include "base/text.h"
#include "plan/application/health/check.h"
#include "plan/application/health/grace.h"

/* The default of a Deployment's progressDeadlineSeconds. */
#define PROGRESS_DEADLINE_MS (10 * SL_MINUTE)
#define STATEFUL_SET_AGE_MS (5 * SL_SECOND)
#define DAEMON_SET_AGE_MS SL_MINUTE /* it may have a pod on each of thousands of nodes */
#define MAX_PODS "500"

static bool lacks_ready_pods(const json_t *workload, bool is_daemon_set)
{
    const json_t *status = sl_json_at(workload, "status");
    if (app_generation_is_behind(sl_json_at(status, "observedGeneration"), sl_generation(workload)))
        return false;
    return is_daemon_set
               ? sl_json_int(status, "numberReady") < sl_json_int(status, "currentNumberScheduled")
               : sl_json_int(status, "readyReplicas") < sl_json_int(status, "replicas");
}

const json_t *app_pods_if_unready(app_context *app, const app_resource *workload)
{
    sl_pass *pass = app->pass;
    bool is_daemon_set = sl_equal(workload->id.kind, "DaemonSet");
    if (!lacks_ready_pods(workload->live, is_daemon_set))
        return NULL;
    const char *selector =
        sl_arena_own(pass->arena, sl_selector_text(sl_json_at(workload->live, "spec", "selector")));
    sl_request request = {
        SL_GET,
        {app->cluster->id, &sl_kind_pod, workload->id.namespace},
        .query = sl_pack(pass, "{s:s, s:s}", "labelSelector", selector, "limit", MAX_PODS)};
    const sl_reply *reply =
        sl_lookup_cluster(pass, request, is_daemon_set ? DAEMON_SET_AGE_MS : STATEFUL_SET_AGE_MS);
    if (!reply) {
        /* A fault that was stored before a restart must not be dropped for want of an answer. */
        app->busy |= sl_json_at(app_stored_entry(app, workload->key), "health",
                                "lastTransitionTime") != NULL;
        return NULL;
    }

    json_t *owned = sl_pack(pass, "[]");
    SL_JSON_EACH (pod, sl_json_at(reply->last_good ? reply->last_good->body : reply->body, "items"))
        if (sl_equal(sl_json_str(sl_controller_of(pod), "uid"), sl_uid(workload->live)) &&
            !sl_being_deleted(pod))
            json_array_append(owned, pod);
    return owned;
}

app_health app_health_by_pods(app_context *app, const app_resource *workload, app_health own)
{
    const json_t *pods = own.status == APP_PROGRESSING ? app_pods_if_unready(app, workload) : NULL;
    SL_JSON_EACH (pod, pods) {
        const json_t *error = app_container_error(pod);
        if (error)
            return (app_health){APP_DEGRADED,
                                sl_sprintf(app->pass, "%s; the pod %s: %s", own.message,
                                           sl_or(sl_name(pod), ""),
                                           sl_or(sl_json_str(error, "reason"), "it has crashed")),
                                .grace_ms = PROGRESS_DEADLINE_MS};
    }
    return own;
}
