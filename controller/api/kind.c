#include "api/kind.h"

#include <string.h>

#include "base/buf.h"
#include "base/encode.h"
#include "base/text.h"

#define KIND(version, kind, resource, ...)                                                         \
    {                                                                                              \
        .api_version = (version), .name = (kind), .plural = (resource), __VA_ARGS__                \
    }
#define ARGO "argoproj.io/v1alpha1"

/* clang-format off */
const sl_kind
    sl_kind_rollout = KIND(ARGO, "Rollout", "rollouts", .namespaced = true, .has_status = true),
    sl_kind_analysis_run = KIND(ARGO, "AnalysisRun", "analysisruns", .namespaced = true),
    sl_kind_analysis_template = KIND(ARGO, "AnalysisTemplate", "analysistemplates", .namespaced = true),
    sl_kind_cluster_analysis_template = KIND(ARGO, "ClusterAnalysisTemplate", "clusteranalysistemplates"),
    sl_kind_experiment = KIND(ARGO, "Experiment", "experiments", .namespaced = true),
    sl_kind_application = KIND(ARGO, "Application", "applications", .namespaced = true, .by_namespace = true),
    sl_kind_application_set = KIND(ARGO, "ApplicationSet", "applicationsets", .namespaced = true, .has_status = true, .by_namespace = true),
    sl_kind_app_project = KIND(ARGO, "AppProject", "appprojects", .namespaced = true, .by_namespace = true),

    sl_kind_config_map = KIND("v1", "ConfigMap", "configmaps", .namespaced = true, .by_namespace = true),
    sl_kind_controller_revision = KIND("apps/v1", "ControllerRevision", "controllerrevisions", .namespaced = true, .by_namespace = true),
    sl_kind_crd = KIND("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", .metadata_only = true),
    sl_kind_deployment = KIND("apps/v1", "Deployment", "deployments", .namespaced = true),
    sl_kind_event = KIND("v1", "Event", "events", .namespaced = true),
    sl_kind_lease = KIND("coordination.k8s.io/v1", "Lease", "leases", .namespaced = true, .by_namespace = true),
    sl_kind_namespace = KIND("v1", "Namespace", "namespaces"),
    sl_kind_pod = KIND("v1", "Pod", "pods", .namespaced = true),
    sl_kind_pod_template = KIND("v1", "PodTemplate", "podtemplates", .namespaced = true),
    sl_kind_replica_set = KIND("apps/v1", "ReplicaSet", "replicasets", .namespaced = true),
    sl_kind_secret = KIND("v1", "Secret", "secrets", .namespaced = true, .by_namespace = true),
    sl_kind_cluster_secret = KIND("v1", "Secret", "secrets", .namespaced = true, .by_namespace = true, .selector = SL_SECRET_TYPE_LABEL "=cluster"),
    sl_kind_service = KIND("v1", "Service", "services", .namespaced = true);
/* clang-format on */

const sl_kind *sl_kind_copy(sl_arena *arena, const sl_kind *kind)
{
    if (!kind)
        return NULL;
    sl_kind *copy = SL_NEW(arena, sl_kind, 1);
    *copy = *kind;
    copy->api_version = sl_arena_strdup(arena, kind->api_version);
    copy->name = sl_arena_strdup(arena, kind->name);
    copy->plural = sl_arena_strdup(arena, kind->plural);
    copy->selector = sl_arena_strdup(arena, kind->selector);
    return copy;
}

sl_ref sl_ref_copy(sl_arena *arena, sl_ref ref)
{
    return (sl_ref){sl_arena_strdup(arena, ref.cluster), sl_kind_copy(arena, ref.kind),
                    sl_arena_strdup(arena, ref.namespace), sl_arena_strdup(arena, ref.name)};
}

const char *sl_ref_path(sl_arena *arena, sl_ref ref)
{
    const sl_kind *kind = ref.kind;
    sl_buf path = {0};
    sl_buf_printf(&path, "/%s/%s", strchr(kind->api_version, '/') ? "apis" : "api",
                  kind->api_version);
    if (kind->namespaced && !sl_empty(ref.namespace))
        sl_buf_printf(&path, "/namespaces/%s", sl_arena_own(arena, sl_url_escape(ref.namespace)));
    sl_buf_printf(&path, "/%s", kind->plural);
    if (!sl_empty(ref.name))
        sl_buf_printf(&path, "/%s", sl_arena_own(arena, sl_url_escape(ref.name)));
    return sl_arena_own(arena, sl_buf_take(&path));
}

const char *sl_ref_text(sl_arena *arena, sl_ref ref)
{
    bool namespaced = ref.kind->namespaced && !sl_empty(ref.namespace);
    if (sl_empty(ref.name))
        return sl_arena_format(arena, "%s%s%s", ref.kind->plural, namespaced ? " in " : "",
                               namespaced ? ref.namespace : "");
    return sl_arena_format(arena, "%s %s%s%s", ref.kind->name, namespaced ? ref.namespace : "",
                           namespaced ? "/" : "", ref.name);
}
