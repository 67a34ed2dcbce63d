#include "plan/application/health/pods.h"

#include "api/meta.h"
#include "base/text.h"
#include "domain/pod_cause.h"
#include "plan/application/health/check.h"

/* The default of a Deployment's progressDeadlineSeconds. */
#define PROGRESS_DEADLINE_MS (10 * SL_MINUTE)
#define PODS_AGE_MS (5 * SL_SECOND)
/* A DaemonSet may have a pod on each of thousands of nodes. */
#define MANY_PODS 50
#define MANY_PODS_AGE_MS SL_MINUTE
#define MAX_PODS "500"

static bool lacks_ready_pods(const json_t *workload, bool is_daemon_set)
{
    const json_t *status = sl_json_at(workload, "status");
    if (app_is_unobserved(workload))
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
    bool many = sl_json_int(workload->live, "status", "currentNumberScheduled") > MANY_PODS;
    const sl_reply *reply = sl_lookup_cluster(pass, request, many ? MANY_PODS_AGE_MS : PODS_AGE_MS);
    if (!reply) {
        /* A fault that was stored before a restart must not be dropped for want of an answer. */
        app->busy |= sl_json_at(app_stored_entry(app, workload->key), "health",
                                "lastTransitionTime") != NULL;
        return NULL;
    }

    json_t *owned = sl_pack(pass, "[]");
    SL_JSON_EACH (pod, sl_json_at(reply->last_good ? reply->last_good->body : reply->body, "items"))
        if (sl_is_controlled_by(pod, sl_uid(workload->live)) && !sl_being_deleted(pod))
            json_array_append(owned, pod);
    return owned;
}

static const char *stored_message(app_context *app, const app_resource *resource)
{
    return sl_json_str(app_stored_entry(app, resource->key), "health", "message");
}

static const char *cause_of(app_context *app, const app_resource *workload)
{
    return sl_workload_cause(app->pass, app->cluster->id, workload->live,
                             sl_json_int(workload->live, "spec", "progressDeadlineSeconds") *
                                 SL_SECOND,
                             stored_message(app, workload));
}

app_health app_health_by_pods(app_context *app, const app_resource *workload, app_health own)
{
    if (own.status != APP_PROGRESSING || app_is_unobserved(workload->live))
        return own;
    const json_t *pods = app_pods_if_unready(app, workload);
    const char *cause =
        pods ? sl_pods_cause(app->pass, app->cluster->id, pods, stored_message(app, workload))
             : cause_of(app, workload);
    own.message = sl_with_cause(app->pass, own.message, cause);
    SL_JSON_EACH (pod, pods)
        if (app_container_error(pod))
            return (app_health){APP_DEGRADED, own.message, .grace_ms = PROGRESS_DEADLINE_MS};
    return own;
}

app_health app_explain_replicas(app_context *app, const app_resource *workload, app_health own)
{
    if (own.status == APP_SUSPENDED || app_is_unobserved(workload->live))
        return own;
    const char *cause = own.status == APP_HEALTHY ? NULL : cause_of(app, workload);
    bool repeats = cause && sl_condition_that_is(workload->live, "ReplicaFailure", "True");
    own.message = sl_with_cause(app->pass, repeats ? NULL : own.message, cause);
    return own;
}

app_health app_explain_job(app_context *app, const app_resource *job, app_health own)
{
    const char *cause = own.status == APP_PROGRESSING ? cause_of(app, job) : NULL;
    if (cause)
        own.message = "it has not finished";
    if (own.status == APP_DEGRADED && !sl_failed_job_cause(app->pass, app->cluster->id, job->live,
                                                           stored_message(app, job), &cause)) {
        /* A sync keeps the words with which it fails, so the failure waits for its cause. */
        app->busy = true;
        own.status = APP_PROGRESSING;
    }
    own.message = sl_with_cause(app->pass, own.message, cause);
    return own;
}

app_health app_explain_pod(app_context *app, const app_resource *resource, const json_t *pod,
                           app_health own)
{
    if (own.status > APP_HEALTHY)
        own.message =
            sl_or(sl_pods_cause(app->pass, app->cluster->id, sl_pack(app->pass, "[O]", pod),
                                stored_message(app, resource)),
                  own.message);
    return own;
}
