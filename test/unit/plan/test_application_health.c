#include "base/json.h"
#include "plan/application/health.h"
#include "support/check.h"

#define OBJECT(version, kind) "apiVersion: " version "\nkind: " kind "\nmetadata: {generation: 2}\n"
#define DEPLOYMENT OBJECT("apps/v1", "Deployment")
#define STATEFUL_SET OBJECT("apps/v1", "StatefulSet")
#define DAEMON_SET OBJECT("apps/v1", "DaemonSet")
#define ROLLOUT OBJECT("argoproj.io/v1alpha1", "Rollout")
#define JOB OBJECT("batch/v1", "Job")
#define POD OBJECT("v1", "Pod")
#define AUTOSCALER OBJECT("autoscaling/v2", "HorizontalPodAutoscaler")
#define CUSTOM OBJECT("example.com/v1", "Deployment")
#define SEEN(rest) "status: {observedGeneration: 2, " rest "}\n"
#define CONDITION(type, status, rest)                                                              \
    "conditions: [{type: " type ", status: '" status "', " rest "}]"
#define UNSEEN "has not seen the new spec"

static const struct row {
    const char *name, *object;
    app_health_status want;
    const char *message;
} rows[] = {
    {"a Deployment that is up",
     DEPLOYMENT SEEN("replicas: 1, updatedReplicas: 1, availableReplicas: 1"), APP_HEALTHY},
    {"its old health does not count",
     DEPLOYMENT
     "status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}",
     APP_PROGRESSING, UNSEEN},
    {"nor does its old failure",
     DEPLOYMENT "status: {observedGeneration: 1, " CONDITION(
         "Progressing", "False", "reason: ProgressDeadlineExceeded") "}",
     APP_PROGRESSING, UNSEEN},
    {"a new one with no pods wanted", DEPLOYMENT "spec: {replicas: 0}", APP_PROGRESSING, UNSEEN},
    {"old pods remain", DEPLOYMENT SEEN("replicas: 2, updatedReplicas: 1, availableReplicas: 2"),
     APP_PROGRESSING, "1 of 2 pods are updated"},
    {"a quota stops it",
     DEPLOYMENT SEEN(CONDITION("ReplicaFailure", "True", "message: exceeded quota")),
     APP_PROGRESSING, "exceeded quota"},
    {"past its deadline",
     DEPLOYMENT SEEN(
         CONDITION("Progressing", "False", "reason: ProgressDeadlineExceeded, message: timed out")),
     APP_DEGRADED, "timed out"},
    {"a paused Deployment", DEPLOYMENT "spec: {paused: true}\n" SEEN(""), APP_SUSPENDED},
    {"a StatefulSet in mid-update",
     STATEFUL_SET "spec: {replicas: 3}\n" SEEN("readyReplicas: 3, updatedReplicas: 1"),
     APP_PROGRESSING, "1 of 3"},
    {"one that is held by a partition",
     STATEFUL_SET "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}\n" SEEN(
         "readyReplicas: 3, updatedReplicas: 1"),
     APP_HEALTHY},
    {"a DaemonSet that lacks a pod",
     DAEMON_SET SEEN("desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1"),
     APP_PROGRESSING, "available"},
    {"one that updates on delete",
     DAEMON_SET "spec: {updateStrategy: {type: OnDelete}}\n" SEEN("desiredNumberScheduled: 2"),
     APP_HEALTHY},
    {"a ReplicaSet that fails",
     OBJECT("apps/v1", "ReplicaSet") SEEN(CONDITION("ReplicaFailure", "True", "message: denied")),
     APP_DEGRADED, "denied"},
    {"a Rollout without a controller", ROLLOUT, APP_PROGRESSING, UNSEEN},
    {"a Rollout's old Healthy", ROLLOUT "status: {observedGeneration: '1', phase: Healthy}",
     APP_PROGRESSING, UNSEEN},
    {"a paused Rollout",
     ROLLOUT "status: {observedGeneration: '2', phase: Paused, message: step 2}", APP_SUSPENDED,
     "step 2"},
    {"an aborted one",
     ROLLOUT "status: {observedGeneration: '2', phase: Degraded, message: errors 0.5}",
     APP_DEGRADED, "errors 0.5"},
    {"an inconclusive analysis",
     OBJECT("argoproj.io/v1alpha1", "AnalysisRun") "status: {phase: Inconclusive}",
     APP_HEALTH_UNKNOWN},
    {"a running Job", JOB, APP_PROGRESSING},
    {"a finished Job", JOB "status: {" CONDITION("Complete", "True", "") "}", APP_HEALTHY},
    {"a failed Job", JOB "status: {" CONDITION("Failed", "True", "message: backoff limit") "}",
     APP_DEGRADED, "backoff limit"},
    {"a resumed Job", JOB "status: {" CONDITION("Suspended", "False", "") "}", APP_PROGRESSING},
    {"a ready Pod", POD "status: {phase: Running, " CONDITION("Ready", "True", "") "}",
     APP_HEALTHY},
    {"one that is to finish",
     POD
     "spec: {restartPolicy: Never}\nstatus: {phase: Running, " CONDITION("Ready", "True", "") "}",
     APP_PROGRESSING},
    {"one that cannot pull",
     POD "status: {containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]}", APP_DEGRADED,
     "ErrImagePull"},
    {"one that failed",
     POD
     "status: {phase: Failed, containerStatuses: [{name: db, state: {terminated: {exitCode: 3}}}]}",
     APP_DEGRADED, "db exited with 3"},
    {"a load balancer without an address", OBJECT("v1", "Service") "spec: {type: LoadBalancer}",
     APP_PROGRESSING},
    {"an Ingress with one",
     OBJECT("networking.k8s.io/v1",
            "Ingress") "status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}",
     APP_HEALTHY},
    {"a lost volume", OBJECT("v1", "PersistentVolumeClaim") "status: {phase: Lost}", APP_DEGRADED},
    {"an autoscaler that works", AUTOSCALER "status: {" CONDITION("AbleToScale", "True", "") "}",
     APP_HEALTHY},
    {"one without its metric",
     AUTOSCALER
     "status: {" CONDITION("ScalingActive", "False", "reason: FailedGetResourceMetric") "}",
     APP_DEGRADED},
    {"one of autoscaling/v1",
     "{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {annotations: "
     "{autoscaling.alpha.kubernetes.io/conditions: '[{\"reason\": \"FailedGetObjectMetric\"}]'}}}",
     APP_DEGRADED},
    {"an APIService that is down",
     OBJECT("apiregistration.k8s.io/v1",
            "APIService") "status: {" CONDITION("Available", "False", "message: no endpoints") "}",
     APP_PROGRESSING, "no endpoints"},
    {"a kind of another group", CUSTOM SEEN("replicas: 0"), APP_HEALTH_NONE},
    {"Ready", CUSTOM SEEN(CONDITION("Ready", "True", "")), APP_HEALTHY},
    {"Ready for an old spec",
     CUSTOM "status: {" CONDITION("Ready", "True", "observedGeneration: 1") "}", APP_PROGRESSING,
     UNSEEN},
    {"not Ready", CUSTOM SEEN(CONDITION("Ready", "False", "message: issuing")), APP_PROGRESSING,
     "issuing"},
    {"Stalled", CUSTOM SEEN(CONDITION("Stalled", "True", "message: bad key")), APP_DEGRADED,
     "bad key"},
    {"being deleted", "{kind: ConfigMap, metadata: {deletionTimestamp: '2026-01-05T12:00:00Z'}}",
     APP_PROGRESSING},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    app_health health = app_health_of(&arena, sl_arena_json(&arena, yaml(row->object)));
    assert_int_equal(health.status, row->want);
    if (row->message)
        assert_contains(health.message, row->message);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
