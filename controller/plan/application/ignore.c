#include "plan/application/ignore.h"

#include <string.h>

#include "api/field_set.h"
#include "base/text.h"
#include "lang/glob.h"
#include "plan/application/discovery.h"
#include "plan/application/ownership.h"
#include "plan/application/routing.h"

#define SERVING_LABEL_IN_POINTER "sluice.dev~1serving"

/* ---- Rules. */

static bool rule_covers(const app_ignore_rule *rule, const app_resource *resource)
{
    return sl_glob_match(rule->group, resource->group) &&
           sl_glob_match(rule->kind, resource->id.kind) &&
           (!rule->namespace || sl_equal(rule->namespace, resource->id.namespace)) &&
           (!rule->name || sl_equal(rule->name, resource->id.name));
}

static app_ignore_rules rules_for(const app_context *app, const app_resource *resource)
{
    const app_ignore_rules all[] = {app->spec.ignored, app->settings.ignored};
    app_ignore_rules found = {0};
    for (size_t i = 0; i < SL_COUNT(all); i++)
        SL_EACH (rule, all[i])
            if (rule_covers(rule, resource))
                *SL_PUSH(app->pass->arena, found) = *rule;
    return found;
}

bool app_has_ignore_rule(const app_context *app, const app_resource *resource)
{
    return rules_for(app, resource).count > 0;
}

const char *app_ignore_rule_error(const app_context *app, const app_resource *resource)
{
    SL_EACH (rule, app->settings.ignored)
        if (rule->error && rule_covers(rule, resource))
            return rule->error;
    return NULL;
}

sl_strings app_trusted_managers(const app_context *app, const app_resource *resource)
{
    app_ignore_rules rules = rules_for(app, resource);
    sl_strings managers = {0};
    SL_EACH (rule, rules)
        SL_EACH (manager, rule->managers)
            *SL_PUSH(app->pass->arena, managers) = *manager;
    return managers;
}

/* ---- Workloads that others scale. */

static const char *workload_key(sl_pass *pass, const char *kind, const char *name)
{
    return sl_sprintf(pass, "%s/%s", sl_or(kind, ""), sl_or(name, ""));
}

/* If Sluice may not list the kind, it does without. Any other failure leaves the answer unknown. */
static sl_objects list_scalers(app_context *app, const sl_kind *kind, const char *namespace)
{
    sl_ref ref = {app->cluster->id, kind, namespace};
    const char *problem = sl_unwatchable(app->pass, ref);
    if (problem && !strstr(problem, "forbidden") && !app->unreachable &&
        app_discover_kind(app, kind->api_version, kind->name))
        app->unreachable = problem;
    return problem ? (sl_objects){0} : sl_list(app->pass, ref);
}

/* An object whose keys are the workloads. A scaler counts even if it belongs to no Application. */
static json_t *scaled_in_namespace_of(app_context *app, const app_resource *resource)
{
    sl_pass *pass = app->pass;
    const char *namespace = resource->id.namespace;
    if (!app->scaled)
        app->scaled = sl_pack(pass, "{}");
    if (sl_json_at(app->scaled, namespace))
        return sl_json_at(app->scaled, namespace);
    json_t *scaled = sl_json_ensure(app->scaled, namespace);

    const sl_kind kind = {"autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers",
                          .namespaced = true, .by_namespace = resource->ref.kind->by_namespace};
    sl_objects autoscalers = list_scalers(app, sl_kind_copy(pass->arena, &kind), namespace);
    SL_EACH (autoscaler, autoscalers) {
        const json_t *ref = sl_json_at(autoscaler->json, "spec", "scaleTargetRef");
        sl_json_set_bool(
            scaled, workload_key(pass, sl_json_str(ref, "kind"), sl_json_str(ref, "name")), true);
    }

    const sl_kind *served =
        app_discover_kind(app, sl_kind_rollout.api_version, sl_kind_rollout.name);
    sl_objects rollouts = served ? list_scalers(app, served, namespace) : (sl_objects){0};
    SL_EACH (rollout, rollouts) {
        const json_t *ref = sl_json_at(rollout->json, "spec", "workloadRef");
        if (sl_one_of(sl_json_str(ref, "scaleDown"), SL_STRINGS("onsuccess", "progressively")))
            sl_json_set_bool(scaled,
                             workload_key(pass, sl_json_str(ref, "kind"), sl_json_str(ref, "name")),
                             true);
    }
    return scaled;
}

/* Scalers are watched only once some workload's replicas differ. A manifest without replicas would
 * take a workload that had them down to one. */
static bool is_scaled_by_another(app_context *app, const app_manifest *manifest)
{
    const app_resource *resource = manifest->resource;
    const json_t *wanted = sl_json_at(manifest->object, "spec", "replicas");
    const json_t *actual = sl_json_at(resource->live, "spec", "replicas");
    bool differ = wanted ? !sl_json_equal(wanted, actual) : sl_json_to_int(actual) > 1;
    return differ && resource->live && resource->id.namespace &&
           (manifest->autoscaled ||
            sl_json_at(scaled_in_namespace_of(app, resource),
                       workload_key(app->pass, resource->id.kind, resource->id.name)));
}

/* ---- The fields. */

static void add_pointer(sl_arena *arena, sl_field_paths_list *paths, const char *pointer)
{
    sl_field_paths_from_pointer(arena, pointer, SL_PUSH(arena, *paths), NULL);
}

sl_field_paths_list app_ignored_paths(app_context *app, const app_manifest *manifest, bool by_rule)
{
    sl_arena *arena = app->pass->arena;
    const json_t *selector = sl_json_at(manifest->object, "spec", "selector");
    sl_field_paths_list paths = {0};
    bool is_service = sl_skip_prefix(manifest->resource->key, "/Service:");
    if (is_service && !sl_json_at(selector, SL_HASH_LABEL))
        add_pointer(arena, &paths, "/spec/selector/" SL_HASH_LABEL);
    if (is_service && !sl_json_at(selector, SL_SERVING_LABEL))
        add_pointer(arena, &paths, "/spec/selector/" SERVING_LABEL_IN_POINTER);
    if (is_scaled_by_another(app, manifest))
        add_pointer(arena, &paths, "/spec/replicas");
    app_ignore_rules rules = by_rule ? rules_for(app, manifest->resource) : (app_ignore_rules){0};
    SL_EACH (rule, rules)
        SL_EACH (path, rule->paths)
            *SL_PUSH(arena, paths) = *path;
    return paths;
}

json_t *app_manifest_keeping(app_context *app, const app_manifest *manifest,
                             sl_field_paths_list paths, sl_strings managers, const json_t *live)
{
    sl_pass *pass = app->pass;
    json_t *body = sl_keep(pass, json_deep_copy(app_manifest_as_routed(app, manifest, live)));
    SL_EACH (path, paths)
        sl_field_paths_copy(*path, live, body);
    sl_field_set_overwrite(app_fields_of_managers(pass, live, managers), live, body);
    return body;
}
