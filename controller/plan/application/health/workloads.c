/* The health of Kubernetes' own workloads and pods. */
#include <inttypes.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "plan/application/health/check.h"

static const app_health healthy = {APP_HEALTHY};

int64_t app_wanted_replicas(const json_t *object)
{
    return sl_json_at(object, "spec", "replicas") ? sl_json_int(object, "spec", "replicas") : 1;
}

app_health app_check_deployment(sl_arena *arena, const json_t *object)
{
    const json_t *status = sl_json_at(object, "status");
    const json_t *progress = sl_condition(object, "Progressing");
    const json_t *failure = sl_condition_that_is(object, "ReplicaFailure", "True");
    int64_t wanted = app_wanted_replicas(object), updated = sl_json_int(status, "updatedReplicas");
    if (sl_json_bool(object, "spec", "paused"))
        return (app_health){APP_SUSPENDED, "it is paused"};
    if (sl_equal(sl_json_str(progress, "reason"), "ProgressDeadlineExceeded"))
        return app_health_because(APP_DEGRADED, failure ? failure : progress);
    if (failure)
        return app_health_because(APP_PROGRESSING, failure);
    if (updated < wanted)
        return app_pods_so_far(arena, updated, wanted, "updated");
    if (sl_json_int(status, "replicas") > updated)
        return app_pods_so_far(arena, updated, sl_json_int(status, "replicas"), "updated");
    if (sl_json_int(status, "availableReplicas") < updated)
        return app_pods_so_far(arena, sl_json_int(status, "availableReplicas"), updated,
                               "available");
    return healthy;
}

static bool updates_on_delete(const json_t *object)
{
    return sl_equal(sl_json_str(object, "spec", "updateStrategy", "type"), "OnDelete");
}

app_health app_check_stateful_set(sl_arena *arena, const json_t *object)
{
    int64_t wanted = app_wanted_replicas(object),
            ready = sl_json_int(object, "status", "readyReplicas");
    int64_t updated = sl_json_int(object, "status", "updatedReplicas");
    int64_t held = sl_json_int(object, "spec", "updateStrategy", "rollingUpdate", "partition");
    if (ready < wanted)
        return app_pods_so_far(arena, ready, wanted, "ready");
    if (!updates_on_delete(object) && updated < wanted - held)
        return app_pods_so_far(arena, updated, wanted - held, "updated");
    int64_t available = sl_json_int(object, "status", "availableReplicas");
    if (sl_json_int(object, "spec", "minReadySeconds") > 0 && available < wanted)
        return app_pods_so_far(arena, available, wanted, "available");
    return healthy;
}

app_health app_check_daemon_set(sl_arena *arena, const json_t *object)
{
    const json_t *status = sl_json_at(object, "status");
    int64_t wanted = sl_json_int(status, "desiredNumberScheduled");
    if (updates_on_delete(object))
        return healthy;
    if (sl_json_int(status, "updatedNumberScheduled") < wanted)
        return app_pods_so_far(arena, sl_json_int(status, "updatedNumberScheduled"), wanted,
                               "updated");
    if (sl_json_int(status, "numberAvailable") < wanted)
        return app_pods_so_far(arena, sl_json_int(status, "numberAvailable"), wanted, "available");
    return healthy;
}

app_health app_check_replica_set(sl_arena *arena, const json_t *object)
{
    const json_t *failure = sl_condition_that_is(object, "ReplicaFailure", "True");
    int64_t available = sl_json_int(object, "status", "availableReplicas");
    if (failure)
        return app_passing_fault(app_health_because(APP_DEGRADED, failure).message);
    return available < app_wanted_replicas(object)
               ? app_pods_so_far(arena, available, app_wanted_replicas(object), "available")
               : healthy;
}

app_health app_check_job(sl_arena *arena, const json_t *object)
{
    (void)arena;
    const json_t *condition = sl_condition_that_is(object, "Failed", "True");
    if (condition)
        return app_health_because(APP_DEGRADED, condition);
    if (sl_condition_that_is(object, "Complete", "True"))
        return healthy;
    condition = sl_condition_that_is(object, "Suspended", "True");
    return condition ? app_health_because(APP_SUSPENDED, condition)
                     : (app_health){APP_PROGRESSING, "it is running"};
}

static const char *const container_lists[] = {"initContainerStatuses", "containerStatuses"};

const json_t *app_container_backoff(const json_t *pod)
{
    for (size_t i = 0; i < SL_COUNT(container_lists); i++)
        SL_JSON_EACH (container, sl_json_at(pod, "status", container_lists[i])) {
            const json_t *waiting = sl_json_at(container, "state", "waiting");
            const char *reason = sl_json_str(waiting, "reason");
            if (sl_skip_prefix(reason, "Err") || sl_ends_with(reason, "Error") ||
                sl_ends_with(reason, "BackOff") || sl_equal(reason, "InvalidImageName"))
                return waiting;
        }
    return NULL;
}

const json_t *app_container_error(const json_t *pod)
{
    const json_t *error = app_container_backoff(pod);
    for (size_t i = 0; i < SL_COUNT(container_lists); i++)
        SL_JSON_EACH (container, sl_json_at(pod, "status", container_lists[i]))
            if (!error && !sl_json_bool(container, "ready"))
                error = sl_json_at(container, "lastState", "terminated");
    return error;
}

static app_health of_failed_pod(sl_arena *arena, const json_t *pod)
{
    SL_JSON_EACH (container, sl_json_at(pod, "status", "containerStatuses")) {
        int64_t code = sl_json_int(container, "state", "terminated", "exitCode");
        if (code != 0 && !sl_json_str(pod, "status", "message"))
            return (app_health){APP_DEGRADED,
                                sl_arena_format(arena, "the container %s exited with %" PRId64,
                                                sl_or(sl_json_str(container, "name"), ""), code)};
    }
    return app_health_because(APP_DEGRADED, sl_json_at(pod, "status"));
}

/* Whether the pod is meant to keep running. A hook is always meant to finish. */
static bool is_server(const json_t *pod)
{
    bool is_hook = sl_annotation(pod, SL_ARGOCD "hook") || sl_annotation(pod, "helm.sh/hook");
    return sl_equal(sl_or(sl_json_str(pod, "spec", "restartPolicy"), "Always"), "Always") ||
           (!is_hook && sl_equal(sl_annotation(pod, SL_ARGOCD "ignore-restart-policy"), "true"));
}

app_health app_check_pod(sl_arena *arena, const json_t *object)
{
    const char *phase = sl_json_str(object, "status", "phase");
    bool serves = is_server(object);
    const json_t *error = app_container_error(object);
    if (sl_equal(phase, "Succeeded"))
        return healthy;
    if (sl_equal(phase, "Failed"))
        return of_failed_pod(arena, object);
    if (error) {
        app_health waiting = app_health_because(APP_PROGRESSING, error);
        return serves ? app_passing_fault(waiting.message) : waiting;
    }
    if (serves && sl_condition_that_is(object, "Ready", "True"))
        return healthy;
    return (app_health){APP_PROGRESSING, serves ? "it is not ready" : "it has not finished"};
}
