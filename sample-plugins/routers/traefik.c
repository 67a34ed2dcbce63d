/* traefik: the weights of a TraefikService. */
#include "routers/backends.h"
#include "routers/routers.h"

#define FEATURES (SLUICE_EXPERIMENTS | SLUICE_NEEDS_ENDPOINTS)

typedef struct config {
    const char *name;
} config;

static void read_config(const reader *in, const json_t *json, void *ret)
{
    config *cfg = ret;
    options_read(in, "", json,
                 OPTIONS({"weightedTraefikServiceName", .string = &cfg->name, .required = true}));
}

static unsigned describe(const reader *in, const sluice_resource *rollout, const void *data)
{
    (void)rollout;
    const config *cfg = data;
    const sluice_object_ref ref = {
        .api_versions = SLUICE_KEYS("traefik.io/v1alpha1", "traefik.containo.us/v1alpha1"),
        .kind = "TraefikService",
        .name = cfg->name,
    };
    sluice_need_object(in->call, &ref);
    return FEATURES;
}

static int route(router_call *rc, const void *data)
{
    const config *cfg = data;
    json_t *object = NULL;
    int r = router_check_split(rc, FEATURES);
    if (r == 0)
        r = router_get(rc, "TraefikService", NULL, cfg->name, &object);
    if (r < 0)
        return r;

    backend_list list = {sl_json_at(object, "spec", "weighted", "services"),
                         router_namespace(rc, object)};
    const char *stable = rc->split->stable.service, *canary = rc->split->canary.service;
    if (!backends_are_split(rc, list))
        return sl_error_set(
            rc->err, -EINVAL, "%s: spec.weighted.services lacks the Service %s: add it",
            router_title(rc, object), backends_find(rc, list, stable) ? canary : stable);
    backends_weigh(rc, list);
    return 0;
}

static const router traefik = {sizeof(config), read_config, describe, route};
const sluice_plugin traefik_router = ROUTER_PLUGIN("traefik", &traefik);
