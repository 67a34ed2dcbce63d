#include "plan/application/health/related.h"

#include "api/meta.h"
#include "base/text.h"
#include "domain/next_step.h"
#include "domain/rollout_pause.h"
#include "plan/application/health/check.h"
#include "plan/application/health/pods.h"

#define STORAGE_CLASS_AGE_MS (5 * SL_MINUTE)

static const app_health healthy = {APP_HEALTHY};

/* A Rollout's own generation does not move when the workload that holds its template changes. */
static bool lags_its_workload(app_context *app, const app_resource *rollout)
{
    const json_t *ref = sl_json_at(rollout->live, "spec", "workloadRef");
    app_identity id = {sl_json_str(ref, "apiVersion"), sl_json_str(ref, "kind"),
                       rollout->id.namespace, sl_json_str(ref, "name")};
    if (!id.api_version || !id.kind || !id.name)
        return false;
    if (sl_condition(rollout->live, "InvalidSpec"))
        return false; /* the Rollout's own message says why it is stuck */
    return app_generation_is_behind(
        sl_json_at(rollout->live, "status", "workloadObservedGeneration"),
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
            int64_t wanted = app_wanted_replicas(set->json);
            return available < wanted
                       ? app_pods_so_far(app->pass->arena, available, wanted, "available")
                       : healthy;
        }
    return (app_health){APP_PROGRESSING, "its stable ReplicaSet is missing"};
}

static const char *describe_pause(const app_context *app, const json_t *rollout)
{
    sl_rollout_words words = sl_rollout_words_of(app->pass->arena, rollout);
    const char *what = app->cluster->id
                           ? sl_sprintf(app->pass, "go on, in the cluster %s", app->cluster->title)
                           : "go on";
    return sl_with_next_step(app->pass->arena, words.message, (sl_next_step){what, words.command});
}

static app_health of_rollout(app_context *app, const app_resource *rollout, app_health own)
{
    if (lags_its_workload(app, rollout))
        return APP_UNSEEN_TEMPLATE;
    if (own.status == APP_SUSPENDED && sl_json_str(rollout->live, "status", "phase"))
        own.message = describe_pause(app, rollout->live);
    return own.status == APP_HEALTHY ? of_stable_pods(app, rollout) : own;
}

/* An autoscaler can do nothing before its target exists, which a later wave may make, and has no
 * metrics while the target's pods start. If the target is the Application's too, its health tells.
 */
static app_health of_autoscaler(app_context *app, const app_resource *autoscaler, app_health own)
{
    sl_arena *arena = app->pass->arena;
    const json_t *ref = sl_json_at(autoscaler->live, "spec", "scaleTargetRef");
    app_identity id = {sl_json_str(ref, "apiVersion"), sl_json_str(ref, "kind"),
                       autoscaler->id.namespace, sl_json_str(ref, "name")};
    if (own.status == APP_HEALTHY || !id.api_version || !id.kind || !id.name)
        return own;
    const json_t *entry = app_stored_entry(app, app_resource_key(arena, id));
    if (!entry)
        return own;
    const json_t *target = app_resource_find(app, app_entry_identity(arena, entry))->live;
    if (!target)
        return (app_health){APP_HEALTH_NONE};
    return app_health_of(arena, target).status == APP_PROGRESSING
               ? (app_health){APP_PROGRESSING, own.message}
               : own;
}

/* A claim of a class with WaitForFirstConsumer is not bound until a pod that uses it is scheduled.
 * That pod may be in a later wave, or a CronJob's. */
static app_health of_volume_claim(app_context *app, const app_resource *claim, app_health own)
{
    static const sl_kind storage_class = {"storage.k8s.io/v1", "StorageClass", "storageclasses"};
    const char *class_name = sl_json_str(claim->live, "spec", "storageClassName");
    if (own.status != APP_PROGRESSING || sl_empty(class_name) ||
        sl_json_str(claim->live, "spec", "volumeName") ||
        sl_annotation(claim->live, "volume.kubernetes.io/selected-node"))
        return own;
    sl_request request = {SL_GET, {app->cluster->id, &storage_class, .name = class_name}};
    const sl_reply *reply = sl_lookup_cluster(app->pass, request, STORAGE_CLASS_AGE_MS);
    app->busy |= !reply;
    if (reply && reply->code != -ENOENT && reply->last_good)
        reply = reply->last_good;
    return reply && sl_equal(sl_json_str(reply->body, "volumeBindingMode"), "WaitForFirstConsumer")
               ? (app_health){APP_HEALTH_NONE}
               : own;
}

static const struct {
    const char *key_prefix;
    app_health (*refine)(app_context *app, const app_resource *resource, app_health own);
} refinements[] = {
    {"argoproj.io/Rollout:", of_rollout},
    {"apps/Deployment:", app_explain_replicas},
    {"apps/ReplicaSet:", app_explain_replicas},
    {"batch/Job:", app_explain_job},
    {"apps/StatefulSet:", app_health_by_pods},
    {"apps/DaemonSet:", app_health_by_pods},
    {"autoscaling/HorizontalPodAutoscaler:", of_autoscaler},
    {"/PersistentVolumeClaim:", of_volume_claim},
};

app_health app_health_in_context(app_context *app, const app_resource *resource, app_health own)
{
    if (sl_being_deleted(resource->live))
        return own;
    for (size_t i = 0; i < SL_COUNT(refinements); i++)
        if (sl_skip_prefix(resource->key, refinements[i].key_prefix))
            return refinements[i].refine(app, resource, own);
    return own;
}

bool app_child_waits_for_parent(const app_context *app, const app_resource *resource)
{
    sl_ref self = app->pass->self->ref;
    if (sl_skip_prefix(resource->key, "argoproj.io/ApplicationSet:"))
        return sl_is_controlled_by(app->pass->self->json, sl_uid(resource->live));
    if (!sl_skip_prefix(resource->key, "argoproj.io/Application:"))
        return false;
    if (sl_equal(sl_uid(resource->live), app->pass->self->uid))
        return true;
    SL_JSON_EACH (entry, sl_json_at(resource->live, "status", "resources"))
        if (sl_equal(sl_json_str(entry, "kind"), "Application") &&
            sl_equal(sl_json_str(entry, "group"), "argoproj.io") &&
            sl_equal(sl_json_str(entry, "namespace"), self.namespace) &&
            sl_equal(sl_json_str(entry, "name"), self.name))
            return true;
    return false;
}
