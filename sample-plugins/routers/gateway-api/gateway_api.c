/* gateway-api: the weights of Gateway API's routes, with the config of Argo's plugin for them. */
#include "routers/gateway-api/gateway_api.h"

#include "routers/routers.h"

#define GROUP "gateway.networking.k8s.io/"

typedef struct route_kind {
    const char *kind;
    const char *one, *list, *selector; /* its keys in the config */
    const char *api_versions[4];
    bool has_headers;
} route_kind;

static const route_kind kinds[] = {
    {"HTTPRoute",
     "httpRoute",
     "httpRoutes",
     "httpRouteSelector",
     {GROUP "v1", GROUP "v1beta1"},
     true},
    {"GRPCRoute",
     "grpcRoute",
     "grpcRoutes",
     "grpcRouteSelector",
     {GROUP "v1", GROUP "v1alpha2"},
     true},
    {"TCPRoute", "tcpRoute", "tcpRoutes", "tcpRouteSelector", {GROUP "v1", GROUP "v1alpha2"}},
    {"TLSRoute",
     "tlsRoute",
     "tlsRoutes",
     "tlsRouteSelector",
     {GROUP "v1", GROUP "v1alpha3", GROUP "v1alpha2"}},
};

/* A route by its name, or all that a selector matches. */
typedef struct target {
    const route_kind *kind;
    const char *name;
    json_t *selector;
    bool header_routes;
} target;

typedef struct config {
    SL_LIST(target) targets;
    const char *namespace_name;
    bool no_label;
    const char *label_key, *label_value;
} config;

/* What the config says of one kind. */
typedef struct kind_options {
    const char *one;
    json_t *list, *selector;
} kind_options;

static void check_selector(const reader *in, const char *field, const json_t *selector)
{
    json_t *labels = NULL, *expressions = NULL;
    options_read(in, field, selector,
                 OPTIONS({"matchLabels", .string_map = &labels},
                         {"matchExpressions", .list = &expressions}));
    SL_JSON_EACH (expression, expressions) {
        const char *at =
            sl_arena_format(in->arena, "%s.matchExpressions[%zu]", field, expression_index);
        const char *key = NULL, *test = NULL;
        json_t *values = NULL;
        if (!options_read(in, at, expression,
                          OPTIONS({"key", .string = &key, .required = true},
                                  {"operator", .string = &test, .required = true},
                                  {"values", .list = &values})))
            continue;
        bool compares = sl_one_of(test, SL_STRINGS("In", "NotIn"));
        if (!compares && !sl_one_of(test, SL_STRINGS("Exists", "DoesNotExist")))
            sluice_problem(in->call, at, "operator must be In, NotIn, Exists or DoesNotExist");
        else if (compares != (json_array_size(values) > 0))
            sluice_problem(in->call, at, "%s %s values", test, compares ? "needs" : "takes no");
    }
}

static void read_targets(const reader *in, const route_kind *kind, const kind_options *given,
                         config *cfg)
{
    if (given->one)
        *SL_PUSH(in->arena, cfg->targets) =
            (target){kind, given->one, .header_routes = kind->has_headers};
    SL_JSON_EACH (entry, given->list) {
        target t = {kind};
        options_read(in, sl_arena_format(in->arena, "%s[%zu]", kind->list, entry_index), entry,
                     OPTIONS({"name", .string = &t.name, .required = true},
                             {"useHeaderRoutes", .flag = &t.header_routes}));
        t.header_routes &= kind->has_headers;
        *SL_PUSH(in->arena, cfg->targets) = t;
    }
    if (given->selector) {
        check_selector(in, kind->selector, given->selector);
        *SL_PUSH(in->arena, cfg->targets) = (target){kind, .selector = given->selector};
    }
}

#define KIND_OPTIONS(i)                                                                            \
    {kinds[i].one, .string = &given[i].one}, {kinds[i].list, .list = &given[i].list},              \
    {                                                                                              \
        kinds[i].selector, .any = &given[i].selector                                               \
    }

static void read_config(const reader *in, const json_t *json, void *ret)
{
    config *cfg = ret;
    cfg->label_key = "rollouts.argoproj.io/gatewayapi-canary";
    cfg->label_value = "in-progress";
    kind_options given[SL_COUNT(kinds)] = {0};
    const char *config_map = NULL; /* where older versions of Argo's plugin kept their state */
    bool known =
        options_read(in, "", json,
                     OPTIONS(KIND_OPTIONS(0), KIND_OPTIONS(1), KIND_OPTIONS(2), KIND_OPTIONS(3),
                             {"namespace", .string = &cfg->namespace_name},
                             {"disableInProgressLabel", .flag = &cfg->no_label},
                             {"inProgressLabelKey", .string = &cfg->label_key},
                             {"inProgressLabelValue", .string = &cfg->label_value},
                             {"configMap", .string = &config_map}));
    for (size_t i = 0; i < SL_COUNT(kinds); i++)
        read_targets(in, &kinds[i], &given[i], cfg);
    if (known && !cfg->targets.count)
        sluice_problem(in->call, "",
                       "names no route: set httpRoute, grpcRoute, tcpRoute or tlsRoute, or a list "
                       "or a selector of them");
}

/* Mirroring is left out because a status cannot be trusted with it: Traefik accepts a route with a
 * RequestMirror filter, and then answers each request with 500. */
static unsigned features(const config *cfg)
{
    for (size_t i = 0; i < cfg->targets.count; i++)
        if (cfg->targets.items[i].header_routes)
            return SLUICE_EXPERIMENTS | SLUICE_HEADER_ROUTES;
    return SLUICE_EXPERIMENTS;
}

static unsigned describe(const reader *in, const sluice_resource *rollout, const void *data)
{
    (void)rollout;
    const config *cfg = data;
    for (size_t i = 0; i < cfg->targets.count; i++) {
        const target *t = &cfg->targets.items[i];
        sluice_need_object(in->call,
                           &(sluice_object_ref){t->kind->api_versions, t->kind->kind,
                                                cfg->namespace_name, t->name, t->selector});
    }
    return features(cfg);
}

backend_list gateway_backends(const router_call *rc, const json_t *route, const json_t *rule)
{
    return (backend_list){json_object_get(rule, "backendRefs"), router_namespace(rc, route)};
}

static bool takes_header_routes(const config *cfg, const json_t *route)
{
    for (size_t i = 0; i < cfg->targets.count; i++) {
        const target *t = &cfg->targets.items[i];
        if (t->header_routes && sl_equal(t->name, sl_json_str(route, "metadata", "name")) &&
            sl_equal(t->kind->kind, sl_json_str(route, "kind")))
            return true;
    }
    return false;
}

/* Whether the route has weights that may be another Rollout's. */
static bool may_be_shared(const router_call *rc, const json_t *route)
{
    SL_JSON_EACH (rule, sl_json_at(route, "spec", "rules")) {
        backend_list list = gateway_backends(rc, route, rule);
        if (json_array_size(list.entries) > (backends_are_split(rc, list) ? 2 : 1))
            return true;
    }
    return false;
}

/* Argo CD can be told to ignore the rules of a route that has this label. On a shared route, a
 * Rollout takes it off only as it comes to rest, or it would fight one that is in mid-release. */
static void set_label(const router_call *rc, const config *cfg, json_t *route, bool changed)
{
    bool in_progress = rc->split->stable.weight != rc->split->total_weight;
    for (size_t i = 0; i < rc->split->n_routes; i++)
        in_progress |= rc->split->routes[i].kind != SLUICE_ROUTE_ABSENT;

    json_t *labels = sl_json_at(route, "metadata", "labels");
    if (in_progress) {
        if (changed || !json_object_get(labels, cfg->label_key))
            sl_json_set_str(sl_json_ensure(route, "metadata", "labels"), cfg->label_key,
                            cfg->label_value);
    } else if (changed || !may_be_shared(rc, route)) {
        json_object_del(labels, cfg->label_key);
    }
}

static int set_weights(router_call *rc, json_t *route)
{
    bool found = false;
    SL_JSON_EACH (rule, sl_json_at(route, "spec", "rules")) {
        backend_list list = gateway_backends(rc, route, rule);
        if (backends_are_split(rc, list)) {
            backends_weigh(rc, list);
            found = true;
        }
    }
    const sluice_split *split = rc->split;
    if (!found)
        return sl_error_set(rc->err, -EINVAL,
                            "no rule has both of the Services %s and %s of namespace %s in its "
                            "backendRefs: add them",
                            split->stable.service, split->canary.service,
                            split->resource.namespace_name);
    return 0;
}

static int route_object(router_call *rc, const config *cfg, json_t *route)
{
    const json_t *before = router_copy(rc, json_object_get(route, "spec"));
    int r = set_weights(rc, route);
    if (r == 0)
        r = gateway_set_header_rules(rc, route, takes_header_routes(cfg, route));
    if (r < 0)
        return sl_error_wrap(rc->err, r, "%s", router_title(rc, route));

    bool changed = !sl_json_equal(before, json_object_get(route, "spec"));
    if (!cfg->no_label)
        set_label(rc, cfg, route, changed);
    if (!changed)
        gateway_check_status(rc, route);
    return 0;
}

static int route(router_call *rc, const void *data)
{
    const config *cfg = data;
    int r = router_check_split(rc, features(cfg));
    for (size_t i = 0; r == 0 && i < cfg->targets.count; i++) {
        const target *t = &cfg->targets.items[i];
        json_t *object = NULL;
        if (t->name)
            r = router_get(rc, t->kind->kind, cfg->namespace_name, t->name, &object);
    }
    for (size_t i = 0; r == 0 && i < json_array_size(rc->split->objects); i++)
        r = route_object(rc, cfg, json_array_get(rc->split->objects, i));
    return r;
}

static const router gateway_api = {sizeof(config), read_config, describe, route,
                                   gateway_check_header_route};
const sluice_plugin gateway_api_router = ROUTER_PLUGIN("gateway-api", &gateway_api);
