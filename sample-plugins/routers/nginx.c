/* nginx: a canary Ingress beside each stable one, with the annotations of ingress-nginx. */
#include <string.h>

#include "routers/router.h"
#include "routers/routers.h"

#define CLASS_ANNOTATION "kubernetes.io/ingress.class"
#define NAME_SUFFIX "-canary"
#define MAX_NAME_BYTES 253
#define DEFAULT_TOTAL_WEIGHT 100

typedef struct config {
    sl_strings ingresses;
    const char *prefix;
    json_t *prefixed_annotations;
    json_t *whole_annotations;
} config;

static void read_config(const reader *in, const json_t *json, void *ret)
{
    config *cfg = ret;
    const char *only = NULL;
    cfg->prefix = "nginx.ingress.kubernetes.io";
    if (options_read(
            in, "", json,
            OPTIONS({"stableIngress", .string = &only},
                    {"stableIngresses", .names = &cfg->ingresses},
                    {"annotationPrefix", .string = &cfg->prefix},
                    {"additionalIngressAnnotations", .string_map = &cfg->prefixed_annotations},
                    {"canaryIngressAnnotations", .string_map = &cfg->whole_annotations})))
        router_require_one(in, "stableIngress", only, "stableIngresses", cfg->ingresses.count);
    if (only)
        *SL_PUSH(in->arena, cfg->ingresses) = only;
}

/* Argo Rollouts gives its canary Ingresses these names. */
static const char *canary_name(sl_arena *arena, const char *rollout, const char *stable)
{
    return sl_arena_format(arena, "%.*s" NAME_SUFFIX, (int)(MAX_NAME_BYTES - strlen(NAME_SUFFIX)),
                           sl_arena_format(arena, "%s-%s", rollout, stable));
}

static unsigned describe(const reader *in, const sluice_resource *rollout, const void *data)
{
    const config *cfg = data;
    sluice_object_ref ref = {.api_versions = SLUICE_KEYS("networking.k8s.io/v1"),
                             .kind = "Ingress"};
    for (size_t i = 0; i < cfg->ingresses.count; i++) {
        ref.name = cfg->ingresses.items[i];
        ref.created = false;
        sluice_need_object(in->call, &ref);
        ref.name = canary_name(in->arena, rollout->name, ref.name);
        ref.created = true;
        sluice_need_object(in->call, &ref);
    }
    return 0;
}

/* Points a backend at the canary Service, if it names the stable one. */
static bool redirect(const router_call *rc, json_t *backend)
{
    json_t *service = json_object_get(backend, "service");
    if (!sl_equal(sl_json_str(service, "name"), rc->split->stable.service))
        return false;
    sl_json_set_str(service, "name", rc->split->canary.service);
    return true;
}

/* Other paths are left out: ingress-nginx takes one canary for a path, and theirs may be another
 * Rollout's. */
static json_t *canary_rules(const router_call *rc, const json_t *stable)
{
    json_t *rules = sl_arena_json(rc->arena, json_array());
    json_t *all = router_copy(rc, sl_json_at(stable, "spec", "rules"));
    SL_JSON_EACH (rule, all) {
        json_t *paths = sl_json_at(rule, "http", "paths");
        for (size_t i = json_array_size(paths); i-- > 0;)
            if (!redirect(rc, json_object_get(json_array_get(paths, i), "backend")))
                json_array_remove(paths, i);
        if (json_array_size(paths))
            json_array_append(rules, rule);
    }
    return rules;
}

static int write_spec(router_call *rc, const json_t *stable, json_t *canary)
{
    json_t *rules = canary_rules(rc, stable);
    json_t *fallback = json_array_size(rules)
                           ? NULL
                           : router_copy(rc, sl_json_at(stable, "spec", "defaultBackend"));
    if (!json_array_size(rules) && !redirect(rc, fallback))
        return sl_error_set(rc->err, -EINVAL,
                            "%s has no path to the stable Service %s: add one, or correct "
                            "stableService",
                            router_title(rc, stable), rc->split->stable.service);

    json_t *spec = sl_json_ensure(canary, "spec");
    sl_json_set(spec, "rules", rules);
    sl_json_set(spec, "defaultBackend", fallback);
    sl_json_set(spec, "tls", router_copy(rc, sl_json_at(stable, "spec", "tls")));
    /* Where the stable Ingress has no class, admission may have given the canary the default. */
    const char *class_name = sl_json_str(stable, "spec", "ingressClassName");
    if (class_name || router_annotation(stable, CLASS_ANNOTATION))
        sl_json_set_str(spec, "ingressClassName", class_name);
    return 0;
}

static const char *prefixed(const router_call *rc, const config *cfg, const char *key)
{
    return sl_skip_prefix(key, cfg->prefix) ? key
                                            : sl_arena_format(rc->arena, "%s/%s", cfg->prefix, key);
}

static void write_annotations(const router_call *rc, const config *cfg, const json_t *stable,
                              json_t *canary)
{
    json_t *annotations = sl_json_ensure(canary, "metadata", "annotations");
    const char *total_key = prefixed(rc, cfg, "canary-weight-total");
    bool had_total = json_object_get(annotations, total_key) != NULL;

    /* An option such as canary-by-header must stop sending traffic once the config has lost it. */
    const char *key = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe (annotations, next, key, value)
        if (sl_skip_prefix(key, prefixed(rc, cfg, "canary-")))
            json_object_del(annotations, key);

    sl_json_set_str(annotations, CLASS_ANNOTATION, router_annotation(stable, CLASS_ANNOTATION));
    json_object_foreach (cfg->prefixed_annotations, key, value)
        json_object_set(annotations, prefixed(rc, cfg, key), value);
    json_object_update(annotations, cfg->whole_annotations);

    const sluice_split *split = rc->split;
    sl_json_set_str(annotations, prefixed(rc, cfg, "canary"), "true");
    json_object_set_new(annotations, prefixed(rc, cfg, "canary-weight"),
                        json_sprintf("%d", split->canary.weight));
    if (split->total_weight != DEFAULT_TOTAL_WEIGHT || had_total ||
        json_object_get(annotations, total_key))
        json_object_set_new(annotations, total_key, json_sprintf("%d", split->total_weight));
}

static bool may_take_over(const router_call *rc, const config *cfg, const json_t *canary)
{
    SL_JSON_EACH (owner, sl_json_at(canary, "metadata", "ownerReferences"))
        if (sl_json_bool(owner, "controller"))
            return sl_equal(sl_json_str(owner, "kind"), "Rollout") &&
                   sl_equal(sl_json_str(owner, "name"), rc->split->resource.name);
    return sl_equal(router_annotation(canary, prefixed(rc, cfg, "canary")), "true");
}

static int route_ingress(router_call *rc, const config *cfg, const char *stable_name)
{
    json_t *stable = NULL;
    int r = router_get(rc, "Ingress", NULL, stable_name, &stable);
    if (r < 0)
        return r;

    const sluice_resource *rollout = &rc->split->resource;
    const char *name = canary_name(rc->arena, rollout->name, stable_name);
    json_t *canary = sluice_find_object(rc->split, "Ingress", NULL, name);
    if (canary && !may_take_over(rc, cfg, canary))
        return sl_error_set(rc->err, -EEXIST,
                            "%s has the name of this Rollout's canary Ingress, but belongs to "
                            "something else: rename or delete it",
                            router_title(rc, canary));
    if (!canary) {
        canary = sl_arena_pack(rc->arena, "{s:s, s:s, s:{s:s, s:s}}", "apiVersion",
                               "networking.k8s.io/v1", "kind", "Ingress", "metadata", "name", name,
                               "namespace", rollout->namespace_name);
        json_array_append(rc->split->objects, canary);
    }
    write_annotations(rc, cfg, stable, canary);
    return write_spec(rc, stable, canary);
}

static int route(router_call *rc, const void *data)
{
    const config *cfg = data;
    int r = router_check_split(rc, 0);
    for (size_t i = 0; r == 0 && i < cfg->ingresses.count; i++)
        r = route_ingress(rc, cfg, cfg->ingresses.items[i]);
    return r;
}

static const router nginx = {sizeof(config), read_config, describe, route};
const sluice_plugin nginx_router = ROUTER_PLUGIN("nginx", &nginx);
