#include "plan/application/ignore.h"

#include "base/text.h"
#include "lang/glob.h"

static bool rule_covers(const app_ignore_rule *rule, const app_resource *resource)
{
    return sl_glob_match(rule->group, resource->group) &&
           sl_glob_match(rule->kind, resource->id.kind) &&
           (!rule->namespace || sl_equal(rule->namespace, resource->id.namespace)) &&
           (!rule->name || sl_equal(rule->name, resource->id.name));
}

bool app_has_ignore_rule(const app_context *app, const app_resource *resource)
{
    SL_EACH (rule, app->spec.ignored)
        if (rule_covers(rule, resource))
            return true;
    return false;
}

/* Autoscalers are watched only once some workload's replicas differ. An autoscaler counts even
 * if it belongs to no Application. */
static bool is_autoscaled(app_context *app, const app_manifest *manifest)
{
    const app_resource *resource = manifest->resource;
    const json_t *wanted = sl_json_at(manifest->object, "spec", "replicas");
    if (!wanted || !resource->live || !resource->id.namespace ||
        sl_json_equal(wanted, sl_json_at(resource->live, "spec", "replicas")))
        return false;

    const sl_kind kind = {"autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers",
                          .namespaced = true, .by_namespace = resource->ref.kind->by_namespace};
    sl_ref ref = {app->cluster->id, sl_kind_copy(app->pass->arena, &kind), resource->id.namespace};
    if (sl_unwatchable(app->pass, ref))
        return false;
    sl_objects autoscalers = sl_list(app->pass, ref);
    SL_EACH (autoscaler, autoscalers) {
        const json_t *scaled = sl_json_at(autoscaler->json, "spec", "scaleTargetRef");
        if (sl_equal(sl_json_str(scaled, "kind"), resource->id.kind) &&
            sl_equal(sl_json_str(scaled, "name"), resource->id.name))
            return true;
    }
    return false;
}

static void add_pointer(sl_arena *arena, sl_field_paths_list *paths, const char *pointer)
{
    sl_field_paths_from_pointer(arena, pointer, SL_PUSH(arena, *paths), NULL);
}

sl_field_paths_list app_ignored_paths(app_context *app, const app_manifest *manifest, bool by_rule)
{
    sl_arena *arena = app->pass->arena;
    const json_t *selector = sl_json_at(manifest->object, "spec", "selector");
    sl_field_paths_list paths = {0};
    if (sl_skip_prefix(manifest->resource->key, "/Service:") &&
        !sl_json_at(selector, SL_HASH_LABEL))
        add_pointer(arena, &paths, "/spec/selector/" SL_HASH_LABEL);
    if (is_autoscaled(app, manifest))
        add_pointer(arena, &paths, "/spec/replicas");
    SL_EACH (rule, app->spec.ignored)
        if (by_rule && rule_covers(rule, manifest->resource))
            SL_EACH (path, rule->paths)
                *SL_PUSH(arena, paths) = *path;
    return paths;
}

json_t *app_manifest_keeping(sl_pass *pass, const app_manifest *manifest, sl_field_paths_list paths,
                             const json_t *live)
{
    json_t *body = sl_keep(pass, json_deep_copy(manifest->object));
    SL_EACH (path, paths)
        sl_field_paths_copy(*path, live, body);
    return body;
}
