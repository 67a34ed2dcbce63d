#include "domain/routed.h"

#include <string.h>

#include "base/text.h"
#include "lang/edits.h"

bool sl_is_routing_kind(const char *api_version, const char *kind)
{
    SL_AUTO_ARENA arena = {0};
    api_version = sl_or(api_version, "");
    const char *group = sl_arena_strndup(&arena, api_version, strcspn(api_version, "/"));
    /* Kubernetes' own groups have no dot, or end in .k8s.io. */
    if (sl_ends_with(group, ".k8s.io"))
        return sl_equal(group, "gateway.networking.k8s.io") ||
               (sl_equal(group, "networking.k8s.io") && sl_equal(kind, "Ingress"));
    return strchr(group, '.') && !sl_one_of(group, SL_STRINGS("argoproj.io", "sluice.dev"));
}

bool sl_is_routed(const json_t *live)
{
    if (!sl_is_routing_kind(sl_json_str(live, "apiVersion"), sl_json_str(live, "kind")))
        return false;
    const char *key;
    json_t *value;
    json_object_foreach (sl_json_at(live, "metadata", "annotations"), key, value)
        if (sl_skip_prefix(key, SL_ROUTED_PREFIX))
            return true;
    return false;
}

/* One set of edits for all the marks. Applied one by one, they would put the elements that several
 * Rollouts have added to a list in another order than the object has. */
static json_t *edits_of_all(sl_arena *arena, const json_t *live)
{
    json_t *routed = sl_arena_json(arena, json_deep_copy(live)), *unrouted = routed, *value;
    const char *key;
    json_object_foreach (sl_json_at(live, "metadata", "annotations"), key, value) {
        if (!sl_skip_prefix(key, SL_ROUTED_PREFIX))
            continue;
        const json_t *mark = sl_arena_json(arena, sl_json_load(json_string_value(value)));
        unrouted = sl_edits_undo(arena, sl_json_at(mark, "edits"), unrouted);
    }
    return sl_edits_between(arena, unrouted, routed);
}

json_t *sl_routed_overlay(sl_arena *arena, const json_t *live, const json_t *manifest)
{
    json_t *edited =
        sl_edits_apply(arena, sl_is_routed(live) ? edits_of_all(arena, live) : NULL, manifest);
    /* Whoever may annotate the object must not thereby have a sync write to another. */
    bool same = json_is_object(edited);
    for (const char *const *name = SL_STRINGS("apiVersion", "kind"); *name; name++)
        same &= sl_json_equal(sl_json_at(edited, *name), sl_json_at(manifest, *name));
    for (const char *const *name = SL_STRINGS("name", "namespace"); *name; name++)
        same &= sl_json_equal(sl_json_at(edited, "metadata", *name),
                              sl_json_at(manifest, "metadata", *name));
    return same ? edited : sl_arena_json(arena, json_deep_copy(manifest));
}
