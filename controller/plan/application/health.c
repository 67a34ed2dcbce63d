#include "plan/application/health.h"

#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/application/discovery.h"

/* How long a new custom object without a status is taken to be waiting for its controller. Some
 * kinds never get one. */
#define FIRST_STATUS_MS (5 * SL_SECOND)

static const app_health healthy = {APP_HEALTHY};
static const app_health unseen_spec = {APP_PROGRESSING,
                                       "its controller has not seen the new spec yet"};
static const app_health unseen_template = {APP_PROGRESSING,
                                           "its controller has not seen the new template yet"};

const char *app_health_name(app_health_status status)
{
    static const char *const names[] = {NULL,      "Healthy",  "Suspended", "Progressing",
                                        "Missing", "Degraded", "Unknown"};
    return names[status];
}

static app_health because(app_health_status status, const json_t *cause)
{
    return (app_health){status, sl_or(sl_json_str(cause, "message"), sl_json_str(cause, "reason"))};
}

static app_health so_far(sl_arena *arena, int64_t count, int64_t total, const char *what)
{
    return (app_health){
        APP_PROGRESSING,
        sl_arena_format(arena, "%" PRId64 " of %" PRId64 " pods are %s", count, total, what)};
}

static int64_t wanted_replicas(const json_t *object)
{
    return sl_json_at(object, "spec", "replicas") ? sl_json_int(object, "spec", "replicas") : 1;
}

static app_health of_deployment(sl_arena *arena, const json_t *object)
{
    const json_t *status = sl_json_at(object, "status");
    const json_t *progress = sl_condition(object, "Progressing");
    const json_t *failure = sl_condition_that_is(object, "ReplicaFailure", "True");
    int64_t wanted = wanted_replicas(object), updated = sl_json_int(status, "updatedReplicas");
    if (sl_json_bool(object, "spec", "paused"))
        return (app_health){APP_SUSPENDED, "it is paused"};
    if (sl_equal(sl_json_str(progress, "reason"), "ProgressDeadlineExceeded"))
        return because(APP_DEGRADED, failure ? failure : progress);
    if (failure)
        return because(APP_PROGRESSING, failure);
    if (updated < wanted)
        return so_far(arena, updated, wanted, "updated");
    if (sl_json_int(status, "replicas") > updated)
        return so_far(arena, updated, sl_json_int(status, "replicas"), "updated");
    if (sl_json_int(status, "availableReplicas") < updated)
        return so_far(arena, sl_json_int(status, "availableReplicas"), updated, "available");
    return healthy;
}

static bool updates_on_delete(const json_t *object)
{
    return sl_equal(sl_json_str(object, "spec", "updateStrategy", "type"), "OnDelete");
}

static app_health of_stateful_set(sl_arena *arena, const json_t *object)
{
    int64_t wanted = wanted_replicas(object),
            ready = sl_json_int(object, "status", "readyReplicas");
    int64_t updated = sl_json_int(object, "status", "updatedReplicas");
    int64_t held = sl_json_int(object, "spec", "updateStrategy", "rollingUpdate", "partition");
    if (ready < wanted)
        return so_far(arena, ready, wanted, "ready");
    if (!updates_on_delete(object) && updated < wanted - held)
        return so_far(arena, updated, wanted - held, "updated");
    return healthy;
}

static app_health of_daemon_set(sl_arena *arena, const json_t *object)
{
    const json_t *status = sl_json_at(object, "status");
    int64_t wanted = sl_json_int(status, "desiredNumberScheduled");
    if (updates_on_delete(object))
        return healthy;
    if (sl_json_int(status, "updatedNumberScheduled") < wanted)
        return so_far(arena, sl_json_int(status, "updatedNumberScheduled"), wanted, "updated");
    if (sl_json_int(status, "numberAvailable") < wanted)
        return so_far(arena, sl_json_int(status, "numberAvailable"), wanted, "available");
    return healthy;
}

static app_health of_replica_set(sl_arena *arena, const json_t *object)
{
    const json_t *failure = sl_condition_that_is(object, "ReplicaFailure", "True");
    int64_t available = sl_json_int(object, "status", "availableReplicas");
    if (failure)
        return because(APP_DEGRADED, failure);
    return available < wanted_replicas(object)
               ? so_far(arena, available, wanted_replicas(object), "available")
               : healthy;
}

static app_health of_job(sl_arena *arena, const json_t *object)
{
    (void)arena;
    const json_t *condition = sl_condition_that_is(object, "Failed", "True");
    if (condition)
        return because(APP_DEGRADED, condition);
    if (sl_condition_that_is(object, "Complete", "True"))
        return healthy;
    condition = sl_condition_that_is(object, "Suspended", "True");
    return condition ? because(APP_SUSPENDED, condition)
                     : (app_health){APP_PROGRESSING, "it is running"};
}

/* Why a container that is meant to keep running does not, or NULL. */
static const json_t *container_error(const json_t *pod)
{
    SL_JSON_EACH (container, sl_json_at(pod, "status", "containerStatuses")) {
        const json_t *waiting = sl_json_at(container, "state", "waiting");
        const char *reason = sl_json_str(waiting, "reason");
        if (sl_skip_prefix(reason, "Err") || sl_ends_with(reason, "Error") ||
            sl_ends_with(reason, "BackOff"))
            return waiting;
        if (!sl_json_bool(container, "ready") && sl_json_at(container, "lastState", "terminated"))
            return sl_json_at(container, "lastState", "terminated");
    }
    return NULL;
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
    return because(APP_DEGRADED, sl_json_at(pod, "status"));
}

static app_health of_pod(sl_arena *arena, const json_t *object)
{
    const char *phase = sl_json_str(object, "status", "phase");
    bool serves = sl_equal(sl_or(sl_json_str(object, "spec", "restartPolicy"), "Always"), "Always");
    const json_t *error = container_error(object);
    if (sl_equal(phase, "Succeeded"))
        return healthy;
    if (sl_equal(phase, "Failed"))
        return of_failed_pod(arena, object);
    if (error)
        return because(serves ? APP_DEGRADED : APP_PROGRESSING, error);
    if (serves && sl_condition_that_is(object, "Ready", "True"))
        return healthy;
    return (app_health){APP_PROGRESSING, serves ? "it is not ready" : "it has not finished"};
}

static app_health of_load_balancer(sl_arena *arena, const json_t *object)
{
    (void)arena;
    bool needs_address = sl_equal(sl_json_str(object, "kind"), "Ingress") ||
                         sl_equal(sl_json_str(object, "spec", "type"), "LoadBalancer");
    return needs_address &&
                   !json_array_size(sl_json_at(object, "status", "loadBalancer", "ingress"))
               ? (app_health){APP_PROGRESSING, "it has no address yet"}
               : healthy;
}

static app_health of_volume_claim(sl_arena *arena, const json_t *object)
{
    (void)arena;
    const char *phase = sl_json_str(object, "status", "phase");
    if (sl_equal(phase, "Lost"))
        return (app_health){APP_DEGRADED, "its volume is lost"};
    return sl_equal(phase, "Bound") ? healthy
                                    : (app_health){APP_PROGRESSING, "it is not bound yet"};
}

static app_health of_autoscaler(sl_arena *arena, const json_t *object)
{
    /* autoscaling/v1 keeps the conditions in an annotation. */
    const char *text = sl_annotation(object, "autoscaling.alpha.kubernetes.io/conditions");
    const json_t *conditions = text ? sl_arena_json(arena, sl_json_load(text))
                                    : sl_json_at(object, "status", "conditions");
    bool working = false;
    SL_JSON_EACH (condition, conditions) {
        const char *reason = sl_json_str(condition, "reason");
        if (sl_skip_prefix(reason, "FailedGet") ||
            sl_one_of(reason, SL_STRINGS("FailedUpdateScale", "InvalidSelector")))
            return because(APP_DEGRADED, condition);
        working |=
            sl_equal(sl_json_str(condition, "status"), "True") &&
            sl_one_of(sl_json_str(condition, "type"), SL_STRINGS("AbleToScale", "ScalingLimited"));
    }
    return working ? healthy : (app_health){APP_PROGRESSING, "it cannot scale yet"};
}

static app_health of_api_service(sl_arena *arena, const json_t *object)
{
    (void)arena;
    return sl_condition_that_is(object, "Available", "True")
               ? healthy
               : because(APP_PROGRESSING, sl_condition(object, "Available"));
}

/* Rollouts, AnalysisRuns and Workflows all report their health in status.phase. */
static app_health of_phase(sl_arena *arena, const json_t *object)
{
    (void)arena;
    const json_t *status = sl_json_at(object, "status");
    const char *phase = sl_json_str(status, "phase");
    if (sl_one_of(phase, SL_STRINGS("Healthy", "Successful", "Succeeded")))
        return healthy;
    if (sl_one_of(phase, SL_STRINGS("Degraded", "Failed", "Error")))
        return because(APP_DEGRADED, status);
    if (sl_equal(phase, "Paused"))
        return because(APP_SUSPENDED, status);
    return because(sl_equal(phase, "Inconclusive") ? APP_HEALTH_UNKNOWN : APP_PROGRESSING, status);
}

static app_health of_rollout(sl_arena *arena, const json_t *object)
{
    const char *noticed = sl_annotation(object, SL_WORKLOAD_GENERATION_ANNOTATION);
    if (sl_json_at(object, "spec", "workloadRef") && noticed &&
        !sl_equal(noticed, sl_json_str(object, "status", "workloadObservedGeneration")))
        return unseen_template;
    return of_phase(arena, object);
}

/* The conventions of kstatus, which most operators follow. */
static app_health of_conditions(sl_arena *arena, const json_t *object)
{
    (void)arena;
    const json_t *ready = sl_condition(object, "Ready");
    const json_t *stalled = sl_condition_that_is(object, "Stalled", "True");
    const json_t *working = sl_condition_that_is(object, "Reconciling", "True");
    const json_t *cause = stalled ? stalled : working ? working : ready;
    if (!cause)
        return (app_health){APP_HEALTH_NONE};
    if (sl_json_at(cause, "observedGeneration") &&
        sl_json_int(cause, "observedGeneration") < sl_generation(object))
        return unseen_spec;
    if (stalled)
        return because(APP_DEGRADED, stalled);
    return !working && sl_condition_that_is(object, "Ready", "True")
               ? healthy
               : because(APP_PROGRESSING, cause);
}

static const struct check {
    const char *group, *kind;
    app_health (*judge)(sl_arena *arena, const json_t *object);
    bool observes; /* its controller always sets status.observedGeneration */
} checks[] = {
    {"apps", "Deployment", of_deployment, .observes = true},
    {"apps", "StatefulSet", of_stateful_set, .observes = true},
    {"apps", "DaemonSet", of_daemon_set, .observes = true},
    {"apps", "ReplicaSet", of_replica_set, .observes = true},
    {"argoproj.io", "Rollout", of_rollout, .observes = true},
    {"argoproj.io", "AnalysisRun", of_phase},
    {"argoproj.io", "Workflow", of_phase},
    {"batch", "Job", of_job},
    {"", "Pod", of_pod},
    {"", "Service", of_load_balancer},
    {"", "PersistentVolumeClaim", of_volume_claim},
    {"networking.k8s.io", "Ingress", of_load_balancer},
    {"autoscaling", "HorizontalPodAutoscaler", of_autoscaler},
    {"apiregistration.k8s.io", "APIService", of_api_service},
};

/* A Rollout stores observedGeneration as a string. */
static bool is_behind(const json_t *observed, int64_t generation)
{
    int64_t number = sl_json_to_int(observed);
    if (json_is_string(observed) && !sl_parse_int(json_string_value(observed), &number))
        return false;
    return number < generation;
}

app_health app_health_of(sl_arena *arena, const json_t *object)
{
    if (sl_being_deleted(object))
        return (app_health){APP_PROGRESSING, "it is being deleted"};
    const char *group = app_group_of(arena, sl_or(sl_json_str(object, "apiVersion"), ""));
    struct check check = {.judge = of_conditions};
    for (size_t i = 0; i < SL_COUNT(checks); i++)
        if (sl_equal(group, checks[i].group) &&
            sl_equal(sl_json_str(object, "kind"), checks[i].kind))
            check = checks[i];

    app_health health = check.judge(arena, object);
    const json_t *observed = sl_json_at(object, "status", "observedGeneration");
    if (health.status != APP_HEALTH_NONE && (observed || check.observes) &&
        is_behind(observed, sl_generation(object)))
        return unseen_spec;
    return health;
}

static bool is_rollout(const app_resource *resource)
{
    return sl_skip_prefix(resource->key, "argoproj.io/Rollout:");
}

/* A Rollout's own generation does not move when the workload that holds its template changes. */
static bool lags_its_workload(app_context *app, const app_resource *rollout)
{
    const json_t *ref = sl_json_at(rollout->live, "spec", "workloadRef");
    app_identity id = {sl_json_str(ref, "apiVersion"), sl_json_str(ref, "kind"),
                       rollout->id.namespace, sl_json_str(ref, "name")};
    if (!is_rollout(rollout) || !id.api_version || !id.kind || !id.name)
        return false;
    if (sl_condition(rollout->live, "InvalidSpec"))
        return false; /* the Rollout's own message says why it is stuck */
    return is_behind(sl_json_at(rollout->live, "status", "workloadObservedGeneration"),
                     sl_generation(app_resource_find(app, id)->live));
}

/* The ReplicaSets of Rollouts. In the home cluster, the Rollout planner's table serves. */
static const sl_kind *replica_set_kind(const app_context *app)
{
    if (!app->cluster->id)
        return &sl_kind_replica_set;
    sl_kind *kind = SL_NEW(app->pass->arena, sl_kind, 1);
    *kind = sl_kind_replica_set;
    kind->by_namespace = app->cluster->namespaces.count > 0;
    kind->selector = SL_HASH_LABEL;
    return kind;
}

/* A Rollout's Healthy is out of date while its controller is down, and just after that starts.
 * Kubernetes keeps the stable ReplicaSet's status up to date, so that decides. */
static app_health of_stable_pods(app_context *app, const app_resource *rollout)
{
    const char *hash = sl_json_str(rollout->live, "status", "stableRS");
    sl_ref sets = {app->cluster->id, replica_set_kind(app), rollout->id.namespace};
    const char *problem = hash ? sl_unwatchable(app->pass, sets) : NULL;
    /* The account for a remote cluster need not be allowed to read ReplicaSets. */
    if (!hash || (problem && app->cluster->id))
        return healthy;
    if (problem)
        return (app_health){APP_HEALTH_UNKNOWN,
                            sl_sprintf(app->pass, "cannot read its ReplicaSets: %s", problem)};
    sl_objects owned =
        sl_owned(app->pass, &(sl_object){rollout->ref, sl_uid(rollout->live)}, sets.kind);
    SL_EACH (set, owned)
        if (sl_equal(sl_label(set->json, SL_HASH_LABEL), hash)) {
            int64_t available = sl_json_int(set->json, "status", "availableReplicas");
            int64_t wanted = wanted_replicas(set->json);
            return available < wanted ? so_far(app->pass->arena, available, wanted, "available")
                                      : healthy;
        }
    return (app_health){APP_PROGRESSING, "its stable ReplicaSet is missing"};
}

static bool awaits_first_status(app_context *app, const app_resource *resource)
{
    bool custom = strchr(resource->group, '.') && !sl_ends_with(resource->group, ".k8s.io");
    return custom && resource->ref.kind->has_status && !sl_json_at(resource->live, "status") &&
           !sl_wait_until(app->pass, sl_created_ms(resource->live) + FIRST_STATUS_MS);
}

app_health app_resource_health(app_context *app, const app_resource *resource)
{
    if (!resource->live)
        return (app_health){APP_MISSING};
    const char *error = NULL;
    const json_t *object = sl_skip_prefix(resource->key, "/Pod:")
                               ? app_resource_whole(app, resource, NULL, &error)
                               : resource->live;
    if (!object)
        return (app_health){error ? APP_HEALTH_UNKNOWN : APP_PROGRESSING, error};
    if (lags_its_workload(app, resource))
        return unseen_template;
    if (awaits_first_status(app, resource))
        return (app_health){APP_PROGRESSING, "its controller has not seen it yet"};
    app_health health = app_health_of(app->pass->arena, object);
    return health.status == APP_HEALTHY && is_rollout(resource) ? of_stable_pods(app, resource)
                                                                : health;
}
