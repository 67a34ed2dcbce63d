#include "plan/application/routing.h"

#include "base/text.h"
#include "domain/routed.h"
#include "plan/application/discovery.h"

/* A Rollout that is deleted at rest leaves its mark behind. One that cannot be read may exist. */
static bool is_abandoned(app_context *app, const json_t *mark_text)
{
    sl_pass *pass = app->pass;
    const json_t *mark = sl_keep(pass, sl_json_load(json_string_value(mark_text)));
    sl_strings owner = sl_split(pass->arena, sl_json_str(mark, "rollout"), '/');
    if (owner.count != 2)
        return true;
    sl_ref ref = {app->cluster->id,
                  app_discover_kind(app, sl_kind_rollout.api_version, sl_kind_rollout.name),
                  owner.items[0], owner.items[1]};
    return ref.kind && sl_cluster_has_namespace(app->cluster, ref.namespace) &&
           !sl_unwatchable(pass, ref) && !sl_get(pass, ref);
}

sl_strings app_abandoned_marks(app_context *app, const json_t *live)
{
    sl_strings keys = {0};
    const char *key;
    json_t *value;
    json_object_foreach (sl_json_at(live, "metadata", "annotations"), key, value)
        if (sl_skip_prefix(key, SL_ROUTED_PREFIX) && is_abandoned(app, value))
            *SL_PUSH(app->pass->arena, keys) = key;
    return keys;
}

const json_t *app_manifest_as_routed(app_context *app, const app_manifest *manifest,
                                     const json_t *live)
{
    if (!sl_is_routed(live))
        return manifest->object;
    json_t *marked = sl_keep(app->pass, json_deep_copy(live));
    sl_strings abandoned = app_abandoned_marks(app, live);
    SL_EACH (key, abandoned)
        json_object_del(sl_json_at(marked, "metadata", "annotations"), *key);
    return sl_routed_overlay(app->pass->arena, marked, manifest->object);
}

void app_keep_routing_marks(const json_t *live, json_t *body)
{
    const char *key;
    json_t *value;
    json_object_foreach (sl_json_at(live, "metadata", "annotations"), key, value)
        if (sl_skip_prefix(key, SL_ROUTED_PREFIX))
            json_object_set(sl_json_ensure(body, "metadata", "annotations"), key, value);
}
