/* istio: the weights of VirtualServices, between two Services or two subsets of one. */
#include "routers/istio/istio.h"

#include <string.h>

#include "routers/routers.h"

#define HASH_LABEL "rollouts-pod-template-hash"
#define VERSIONS                                                                                   \
    SLUICE_KEYS("networking.istio.io/v1", "networking.istio.io/v1beta1",                           \
                "networking.istio.io/v1alpha3")

static istio_matches read_matches(const reader *in, const char *field, const char *key,
                                  const json_t *list)
{
    istio_matches matches = {0};
    SL_JSON_EACH (entry, list) {
        istio_match match = {0};
        const char *at = sl_arena_format(in->arena, "%s.%s[%zu]", field, key, entry_index);
        const option port = {"port", .count = &match.port};
        if (sl_equal(key, "tlsRoutes"))
            options_read(in, at, entry, OPTIONS(port, {"sniHosts", .names = &match.sni_hosts}));
        else
            options_read(in, at, entry, OPTIONS(port));
        *SL_PUSH(in->arena, matches) = match;
    }
    return matches;
}

/* NAME or NAME.NAMESPACE, which may end in .cluster.local. A name may have dots of its own. */
static void read_reference(const reader *in, const char *reference, istio_virtual_service *vs)
{
    char *name = sl_arena_strdup(in->arena, reference);
    if (sl_ends_with(name, ".cluster.local"))
        name[strlen(name) - strlen(".cluster.local")] = '\0';
    char *dot = strrchr(name, '.');
    if (dot) {
        *dot = '\0';
        vs->namespace_name = dot + 1;
    }
    vs->name = name;
}

static void read_virtual_service(const reader *in, const char *field, const json_t *json,
                                 istio_config *cfg)
{
    istio_virtual_service vs = {0};
    const char *reference = NULL;
    json_t *tls = NULL, *tcp = NULL;
    options_read(in, field, json,
                 OPTIONS({"name", .string = &reference, .required = true},
                         {"routes", .names = &vs.http}, {"tlsRoutes", .list = &tls},
                         {"tcpRoutes", .list = &tcp}));
    vs.tls = read_matches(in, field, "tlsRoutes", tls);
    vs.tcp = read_matches(in, field, "tcpRoutes", tcp);
    if (reference)
        read_reference(in, reference, &vs);
    if (reference && !*vs.name)
        sluice_problem(in->call, field, "name must be NAME or NAME.NAMESPACE");
    *SL_PUSH(in->arena, cfg->virtual_services) = vs;
}

static void read_config(const reader *in, const json_t *json, void *ret)
{
    istio_config *cfg = ret;
    json_t *one = NULL, *list = NULL;
    const option *rule =
        OPTIONS({"name", .string = &cfg->destination_rule, .required = true},
                {"stableSubsetName", .string = &cfg->stable_subset, .required = true},
                {"canarySubsetName", .string = &cfg->canary_subset, .required = true},
                {"additionalSubsetNames", .names = &cfg->additional_subsets});
    if (options_read(in, "", json,
                     OPTIONS({"virtualService", .any = &one}, {"virtualServices", .list = &list},
                             {"destinationRule", .object = rule})))
        router_require_one(in, "virtualService", one, "virtualServices", json_array_size(list));
    if (one)
        read_virtual_service(in, "virtualService", one, cfg);
    SL_JSON_EACH (entry, list)
        read_virtual_service(in, sl_arena_format(in->arena, "virtualServices[%zu]", entry_index),
                             entry, cfg);
    if (cfg->stable_subset && (sl_equal(cfg->stable_subset, cfg->canary_subset) ||
                               sl_contains(cfg->additional_subsets, cfg->stable_subset) ||
                               sl_contains(cfg->additional_subsets, cfg->canary_subset)))
        sluice_problem(in->call, "destinationRule", "names one subset twice");
}

static unsigned features(const istio_config *cfg)
{
    return SLUICE_HEADER_ROUTES | SLUICE_MIRROR_ROUTES | SLUICE_EXPERIMENTS |
           (cfg->destination_rule ? SLUICE_BY_HASH : 0);
}

static unsigned describe(const reader *in, const sluice_resource *rollout, const void *data)
{
    const istio_config *cfg = data;
    for (size_t i = 0; i < cfg->virtual_services.count; i++) {
        const istio_virtual_service *vs = &cfg->virtual_services.items[i];
        const char *elsewhere =
            sl_equal(vs->namespace_name, rollout->namespace_name) ? NULL : vs->namespace_name;
        sluice_need_object(in->call,
                           &(sluice_object_ref){VERSIONS, "VirtualService", elsewhere, vs->name});
    }
    if (cfg->destination_rule)
        sluice_need_object(in->call, &(sluice_object_ref){VERSIONS, "DestinationRule", NULL,
                                                          cfg->destination_rule});
    return features(cfg);
}

static void set_hash(json_t *subset, const char *hash)
{
    if (*hash)
        sl_json_set_str(sl_json_ensure(subset, "labels"), HASH_LABEL, hash);
    else
        json_object_del(json_object_get(subset, "labels"), HASH_LABEL);
}

/* An experiment's subset has the name of its Service, and no label but the hash. */
static void set_experiment_subset(json_t *subsets, const sluice_destination *to, bool wanted)
{
    SL_JSON_EACH (subset, subsets) {
        const json_t *labels = json_object_get(subset, "labels");
        if (!sl_equal(sl_json_str(subset, "name"), to->service))
            continue;
        if (json_object_size(labels) != 1 || !sl_json_at(labels, HASH_LABEL))
            return;
        if (wanted)
            set_hash(subset, to->hash);
        else
            json_array_remove(subsets, subset_index);
        return;
    }
    if (wanted)
        json_array_append_new(subsets, json_pack("{s:s, s:{s:s}}", "name", to->service, "labels",
                                                 HASH_LABEL, to->hash));
}

static int set_subsets(istio_call *ic)
{
    router_call *rc = ic->rc;
    const istio_config *cfg = ic->cfg;
    json_t *rule = NULL;
    int r = router_get(rc, "DestinationRule", NULL, cfg->destination_rule, &rule);
    if (r < 0)
        return r;
    ic->subset_host = sl_or(sl_json_str(rule, "spec", "host"), "");

    const sluice_split *split = rc->split;
    json_t *subsets = sl_json_at(rule, "spec", "subsets");
    for (size_t i = 0; i < split->n_former_experiments; i++)
        set_experiment_subset(subsets, &split->former_experiments[i], false);
    for (size_t i = 0; i < split->n_experiments; i++)
        set_experiment_subset(subsets, &split->experiments[i], *split->experiments[i].hash);

    json_t *stable = sl_json_find(subsets, "name", cfg->stable_subset);
    json_t *canary = sl_json_find(subsets, "name", cfg->canary_subset);
    if (!stable || !canary)
        return sl_error_set(rc->err, -EINVAL, "%s has no subset %s: add it", router_title(rc, rule),
                            stable ? cfg->canary_subset : cfg->stable_subset);
    set_hash(stable, split->stable.hash);
    set_hash(canary, split->canary.hash);
    return 0;
}

/* What a route lacks, in words, or NULL if it has both sides. */
static const char *lacking(const istio_call *ic, const json_t *route)
{
    bool has_stable = istio_find_side(ic, route, ISTIO_STABLE);
    if (has_stable && istio_find_side(ic, route, ISTIO_CANARY))
        return NULL;
    const sluice_split *split = ic->rc->split;
    if (ic->cfg->destination_rule)
        return sl_arena_format(ic->rc->arena, "the subset %s",
                               has_stable ? ic->cfg->canary_subset : ic->cfg->stable_subset);
    return sl_arena_format(ic->rc->arena, "the host %s",
                           has_stable ? split->canary.service : split->stable.service);
}

/* Every match of the route has the port, and together they have just these hosts. */
static bool is_picked(const istio_call *ic, const json_t *route, const istio_match *by)
{
    const json_t *matches = json_object_get(route, "match");
    sl_strings hosts = {0};
    SL_JSON_EACH (match, matches) {
        if (sl_json_int(match, "port") != by->port)
            return false;
        SL_JSON_EACH (host, json_object_get(match, "sniHosts")) {
            if (!sl_contains(by->sni_hosts, json_string_value(host)))
                return false;
            *SL_PUSH(ic->rc->arena, hosts) = json_string_value(host);
        }
    }
    for (size_t i = 0; i < by->sni_hosts.count; i++)
        if (!sl_contains(hosts, by->sni_hosts.items[i]))
            return false;
    return json_array_size(matches) > 0 || by->port == 0;
}

/* The routes of one protocol in a VirtualService, and those of them that get weights. */
typedef struct section {
    const char *key;    /* in its spec */
    const char *option; /* in the config */
    json_t *routes;
    json_t *picked;
} section;

/* By name, or else by match. */
static int pick(const istio_call *ic, const section *s, const char *name, const istio_match *by,
                size_t index)
{
    /* Argo Rollouts passes over a protocol that the VirtualService does not have at all. */
    if (!json_array_size(s->routes))
        return 0;
    size_t before = json_array_size(s->picked);
    SL_JSON_EACH (route, s->routes) {
        if (name ? !sl_equal(sl_json_str(route, "name"), name) : !is_picked(ic, route, by))
            continue;
        const char *lacks = lacking(ic, route);
        if (lacks)
            return sl_error_set(ic->rc->err, -EINVAL,
                                "spec.%s[%zu] has no destination with %s: add one", s->key,
                                route_index, lacks);
        json_array_append(s->picked, route);
    }
    if (json_array_size(s->picked) > before)
        return 0;
    if (name)
        return sl_error_set(ic->rc->err, -ENOENT, "spec.http has no route named %s", name);
    return sl_error_set(ic->rc->err, -ENOENT, "no route in spec.%s has the %s of %s[%zu]", s->key,
                        by->sni_hosts.count ? "port and sniHosts" : "port", s->option, index);
}

static int pick_the_only_one(const istio_call *ic, const section *s)
{
    SL_JSON_EACH (route, s->routes)
        if (!lacking(ic, route) && !istio_is_managed(ic, route))
            json_array_append(s->picked, route);
    if (json_array_size(s->picked) > 1)
        return sl_error_set(ic->rc->err, -EINVAL,
                            "several routes in spec.%s lead to the Rollout: list those to be "
                            "weighted in %s",
                            s->key, s->option);
    return 0;
}

static int pick_named(const istio_call *ic, const section *s, sl_strings names)
{
    int r = names.count ? 0 : pick_the_only_one(ic, s);
    for (size_t i = 0; r == 0 && i < names.count; i++)
        r = pick(ic, s, names.items[i], &(istio_match){0}, i);
    return r;
}

static int pick_matching(const istio_call *ic, const section *s, istio_matches matches)
{
    int r = matches.count ? 0 : pick_the_only_one(ic, s);
    for (size_t i = 0; r == 0 && i < matches.count; i++)
        r = pick(ic, s, NULL, &matches.items[i], i);
    return r;
}

static section section_of(const istio_call *ic, const json_t *object, const char *key,
                          const char *option_name)
{
    return (section){key, option_name, sl_json_at(object, "spec", key),
                     sl_arena_json(ic->rc->arena, json_array())};
}

/* Lends the HTTP routes that it has weighted. */
static int set_weights(const istio_call *ic, const istio_virtual_service *vs, json_t *object,
                       json_t **ret_http)
{
    const section sections[] = {section_of(ic, object, "http", "routes"),
                                section_of(ic, object, "tls", "tlsRoutes"),
                                section_of(ic, object, "tcp", "tcpRoutes")};
    int r = pick_named(ic, &sections[0], vs->http);
    if (r == 0)
        r = pick_matching(ic, &sections[1], vs->tls);
    if (r == 0)
        r = pick_matching(ic, &sections[2], vs->tcp);
    if (r < 0)
        return r;

    const json_t *any = NULL;
    bool found = false;
    for (size_t i = 0; i < SL_COUNT(sections); i++) {
        any = any ? any : json_array_get(sections[i].routes, 0);
        SL_JSON_EACH (route, sections[i].picked) {
            if (ic->rc->split->n_experiments && !istio_is_own_route(ic, object, route))
                return sl_error_set(
                    ic->rc->err, -EINVAL,
                    "an experiment cannot take traffic from the hosts of another namespace");
            istio_weigh(ic, route);
            found = true;
        }
    }
    if (!found)
        return sl_error_set(ic->rc->err, -EINVAL,
                            "no route has both the stable and the canary destination: add %s",
                            sl_or(lacking(ic, any), "one"));
    *ret_http = sections[0].picked;
    return 0;
}

static int route(router_call *rc, const void *data)
{
    const istio_config *cfg = data;
    istio_call ic = {rc, cfg};
    int r = router_check_split(rc, features(cfg));
    if (r == 0 && cfg->destination_rule)
        r = set_subsets(&ic);
    if (r < 0)
        return r;

    bool has_http = false;
    for (size_t i = 0; i < cfg->virtual_services.count; i++) {
        const istio_virtual_service *vs = &cfg->virtual_services.items[i];
        json_t *object = NULL, *weighted = NULL;
        r = router_get(rc, "VirtualService", vs->namespace_name, vs->name, &object);
        if (r < 0)
            return r;
        r = set_weights(&ic, vs, object, &weighted);
        if (r < 0)
            return sl_error_wrap(rc->err, r, "%s", router_title(rc, object));
        istio_set_managed_routes(&ic, sl_json_at(object, "spec", "http"),
                                 json_array_get(weighted, 0));
        has_http |= json_array_size(weighted) > 0;
    }
    for (size_t i = 0; !has_http && i < rc->split->n_routes; i++)
        if (rc->split->routes[i].kind != SLUICE_ROUTE_ABSENT)
            return sl_error_set(rc->err, -EINVAL,
                                "the managed route %s needs a weighted HTTP route, and no "
                                "VirtualService has one",
                                rc->split->routes[i].name);
    return 0;
}

static const router istio = {sizeof(istio_config), read_config, describe, route};
const sluice_plugin istio_router = ROUTER_PLUGIN("istio", &istio);
