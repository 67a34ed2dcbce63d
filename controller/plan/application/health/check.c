#include "plan/application/health/check.h"

#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "plan/application/discovery.h"

static const app_health healthy = {APP_HEALTHY};

static app_health of_load_balancer(sl_arena *arena, const json_t *object)
{
    (void)arena;
    bool needs_address = sl_equal(sl_json_str(object, "kind"), "Ingress") ||
                         (sl_equal(sl_json_str(object, "spec", "type"), "LoadBalancer") &&
                          !json_array_size(sl_json_at(object, "spec", "externalIPs")));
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
        if (sl_skip_prefix(reason, "Failed") || sl_equal(reason, "InvalidSelector"))
            return app_passing_fault(app_health_because(APP_DEGRADED, condition).message);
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
               : app_health_because(APP_PROGRESSING, sl_condition(object, "Available"));
}

static const struct check {
    const char *group, *kind;
    app_check_fn *judge; /* NULL if the kind has no health */
    bool observes;       /* its controller always sets status.observedGeneration */
} checks[] = {
    {"apps", "Deployment", app_check_deployment, .observes = true},
    {"apps", "StatefulSet", app_check_stateful_set, .observes = true},
    {"apps", "DaemonSet", app_check_daemon_set, .observes = true},
    {"apps", "ReplicaSet", app_check_replica_set, .observes = true},
    {"", "ReplicationController", app_check_replica_set, .observes = true},
    {"argoproj.io", "Rollout", app_check_rollout, .observes = true},
    {"argoproj.io", "AnalysisRun", app_check_phase},
    {"argoproj.io", "Experiment", app_check_experiment},
    {"argoproj.io", "Workflow", app_check_phase},
    {"argoproj.io", "Application", app_check_application},
    {"argoproj.io", "ApplicationSet", app_check_application_set},
    {"batch", "Job", app_check_job},
    {"", "Pod", app_check_pod},
    {"", "Service", of_load_balancer},
    {"", "PersistentVolumeClaim", of_volume_claim},
    {"networking.k8s.io", "Ingress", of_load_balancer},
    {"autoscaling", "HorizontalPodAutoscaler", of_autoscaler},
    {"apiregistration.k8s.io", "APIService", of_api_service},
    /* Only their metadata is watched. A sync waits for a new kind through discovery. */
    {"apiextensions.k8s.io", "CustomResourceDefinition"},
};

/* The group of a custom resource has a dot. Kubernetes' other kinds, such as a CronJob or a
 * PodDisruptionBudget, report nothing that a release should wait for. */
static struct check check_for(sl_arena *arena, const json_t *object)
{
    const char *group = app_group_of(arena, sl_or(sl_json_str(object, "apiVersion"), ""));
    for (size_t i = 0; i < SL_COUNT(checks); i++)
        if (sl_equal(group, checks[i].group) &&
            sl_equal(sl_json_str(object, "kind"), checks[i].kind))
            return checks[i];
    return (struct check){.judge = strchr(group, '.') ? app_check_custom : NULL};
}

/* A Job with a time to live is deleted because it has finished, and its result stands. */
static bool is_leaving(struct check check, const json_t *object)
{
    bool has_expired = check.judge == app_check_job &&
                       sl_json_at(object, "spec", "ttlSecondsAfterFinished") &&
                       (sl_condition_that_is(object, "Complete", "True") ||
                        sl_condition_that_is(object, "Failed", "True"));
    return sl_being_deleted(object) && !has_expired;
}

app_health app_health_of(sl_arena *arena, const json_t *object)
{
    struct check check = check_for(arena, object);
    if (is_leaving(check, object))
        return (app_health){APP_PROGRESSING, "it is being deleted"};
    if (check.observes && app_is_unobserved(object))
        return APP_UNSEEN_SPEC;
    return check.judge ? check.judge(arena, object) : (app_health){APP_HEALTH_NONE};
}

bool app_is_judged_by_convention(sl_arena *arena, const json_t *object)
{
    return check_for(arena, object).judge == app_check_custom;
}

bool app_script_may_judge(sl_arena *arena, const json_t *object, app_health own)
{
    struct check check = check_for(arena, object);
    if (sl_being_deleted(object))
        return false;
    if (check.judge == app_check_rollout)
        return own.status == APP_HEALTHY;
    if (check.judge == app_check_application)
        return own.status == APP_HEALTH_NONE || app_child_has_read_its_spec(object);
    return !check.observes || !app_is_unobserved(object);
}
