/* alb: the action annotations of the AWS Load Balancer Controller. */
#include "routers/router.h"
#include "routers/routers.h"

#define FEATURES (SLUICE_HEADER_ROUTES | SLUICE_EXPERIMENTS | SLUICE_PING_PONG)
#define ACTION_PORT "use-annotation"
#define MAX_PORT 65535
#define MAX_WEIGHT 999
#define TOO_HEAVY "an ALB takes weights up to %d: lower maxTrafficWeight"
#define MAX_STICKY_SECONDS 604800
#define WHOLE_WEIGHT 100

typedef struct config {
    sl_strings ingresses;
    int64_t port;
    const char *root_service;
    const char *prefix;
    bool sticky;
    int64_t sticky_seconds;
} config;

static void read_config(const reader *in, const json_t *json, void *ret)
{
    config *cfg = ret;
    const char *only = NULL;
    cfg->prefix = "alb.ingress.kubernetes.io";
    if (!options_read(
            in, "", json,
            OPTIONS({"ingress", .string = &only}, {"ingresses", .names = &cfg->ingresses},
                    {"servicePort", .count = &cfg->port, .required = true},
                    {"rootService", .string = &cfg->root_service},
                    {"annotationPrefix", .string = &cfg->prefix},
                    {"stickinessConfig",
                     .object = OPTIONS({"enabled", .flag = &cfg->sticky},
                                       {"durationSeconds", .count = &cfg->sticky_seconds})})))
        return;
    router_require_one(in, "ingress", only, "ingresses", cfg->ingresses.count);
    if (only)
        *SL_PUSH(in->arena, cfg->ingresses) = only;
    if (cfg->port < 1 || cfg->port > MAX_PORT)
        sluice_problem(in->call, "servicePort", "must be from 1 to %d", MAX_PORT);
    if (cfg->sticky && (cfg->sticky_seconds < 1 || cfg->sticky_seconds > MAX_STICKY_SECONDS))
        sluice_problem(in->call, "stickinessConfig.durationSeconds", "must be from 1 to %d",
                       MAX_STICKY_SECONDS);
}

static unsigned describe(const reader *in, const sluice_resource *rollout, const void *data)
{
    const config *cfg = data;
    const json_t *canary = sl_json_at(rollout->object, "spec", "strategy", "canary");
    if (sl_json_at(canary, "pingPong") && !cfg->root_service)
        sluice_problem(in->call, "rootService", "is required with pingPong");
    if (sl_json_int(canary, "trafficRouting", "maxTrafficWeight") > MAX_WEIGHT)
        sluice_problem(in->call, "", TOO_HEAVY, MAX_WEIGHT);
    for (size_t i = 0; i < cfg->ingresses.count; i++)
        sluice_need_object(in->call,
                           &(sluice_object_ref){SLUICE_KEYS("networking.k8s.io/v1"), "Ingress",
                                                NULL, cfg->ingresses.items[i]});
    return FEATURES;
}

/* Values of one header are alternatives, and different headers must all match. */
static int read_conditions(sl_arena *arena, const json_t *step, json_t **ret, sl_error *err)
{
    json_t *by_name = sl_arena_json(arena, json_object());
    *ret = sl_arena_json(arena, json_array());
    SL_JSON_EACH (match, json_object_get(step, "match")) {
        const char *name = sl_json_str(match, "headerName");
        const char *exact = sl_json_str(match, "headerValue", "exact");
        const char *prefix = sl_json_str(match, "headerValue", "prefix");
        if (sl_empty(name) || sl_empty(sl_or(exact, prefix)))
            return sl_error_set(err, -EINVAL,
                                "match[%zu]: an ALB takes no regex: give headerName, and "
                                "headerValue.exact with the wildcards * and ?",
                                match_index);
        if (!json_object_get(by_name, name)) {
            json_object_set_new(by_name, name, json_array());
            json_array_append_new(*ret, json_pack("{s:s, s:{s:s, s:O}}", "field", "http-header",
                                                  "httpHeaderConfig", "httpHeaderName", name,
                                                  "values", json_object_get(by_name, name)));
        }
        json_array_append_new(json_object_get(by_name, name),
                              sl_empty(exact) ? json_sprintf("%s*", prefix) : json_string(exact));
    }
    return 0;
}

static int check_header_route(sl_arena *arena, const json_t *step, sl_error *err)
{
    json_t *conditions = NULL;
    return read_conditions(arena, step, &conditions, err);
}

/* One Ingress, while it is being changed. */
typedef struct ingress {
    router_call *rc;
    const config *cfg;
    json_t *object;
    const char *action; /* that has the weights */
} ingress;

static const char *key_of(const ingress *in, const char *type, const char *name)
{
    return sl_arena_format(in->rc->arena, "%s/%s.%s", in->cfg->prefix, type, name);
}

static json_t *read_annotation(const ingress *in, const char *key)
{
    return sl_arena_json(in->rc->arena,
                         sl_json_load(sl_or(router_annotation(in->object, key), "null")));
}

/* Text that already has this value keeps its own spelling. */
static void write_annotation(const ingress *in, const char *key, const json_t *value)
{
    if (!sl_json_equal(read_annotation(in, key), value))
        sl_json_set_str(sl_json_ensure(in->object, "metadata", "annotations"), key,
                        value ? sl_arena_own(in->rc->arena, sl_json_dump(value)) : NULL);
}

static void add_group(const ingress *in, json_t *groups, const char *service, int weight)
{
    json_array_append_new(groups,
                          json_pack("{s:s, s:o, s:i}", "ServiceName", service, "ServicePort",
                                    json_sprintf("%d", (int)in->cfg->port), "Weight", weight));
}

static void write_action(const ingress *in, const char *name, json_t *groups)
{
    json_t *forward = sl_arena_pack(in->rc->arena, "{s:O}", "TargetGroups", groups);
    if (in->cfg->sticky)
        json_object_set_new(forward, "TargetGroupStickinessConfig",
                            json_pack("{s:b, s:i}", "Enabled", true, "DurationSeconds",
                                      (int)in->cfg->sticky_seconds));
    write_annotation(
        in, key_of(in, "actions", name),
        sl_arena_pack(in->rc->arena, "{s:s, s:O}", "Type", "forward", "ForwardConfig", forward));
}

/* The members and their order are those of Argo Rollouts, so that a takeover rewrites nothing. */
static void set_weights(const ingress *in)
{
    const sluice_split *split = in->rc->split;
    json_t *groups = sl_arena_json(in->rc->arena, json_array());
    add_group(in, groups, split->canary.service, split->canary.weight);
    for (size_t i = 0; i < split->n_experiments; i++)
        if (split->experiments[i].weight > 0)
            add_group(in, groups, split->experiments[i].service, split->experiments[i].weight);
    add_group(in, groups, split->stable.service, split->stable.weight);
    write_action(in, in->action, groups);
}

static bool uses_action(const json_t *holder, const char *backend_key, const char *action)
{
    const json_t *service = sl_json_at(holder, backend_key, "service");
    return sl_equal(sl_json_str(service, "name"), action) &&
           sl_equal(sl_json_str(service, "port", "name"), ACTION_PORT);
}

static bool has_path_to(const ingress *in, const char *action)
{
    SL_JSON_EACH (rule, sl_json_at(in->object, "spec", "rules"))
        SL_JSON_EACH (path, sl_json_at(rule, "http", "paths"))
            if (uses_action(path, "backend", action))
                return true;
    return false;
}

/* An action of a managed route's name may be the user's, or another Rollout's. */
static bool is_foreign(const ingress *in, const char *name)
{
    const char *key = key_of(in, "actions", name);
    const json_t *groups = sl_json_at(read_annotation(in, key), "ForwardConfig", "TargetGroups");
    return sl_equal(name, in->action) ||
           (router_annotation(in->object, key) &&
            !sl_json_find(groups, "ServiceName", in->rc->split->canary.service) &&
            !sl_json_find(groups, "ServiceName", in->rc->split->stable.service));
}

/* The header route's path is a copy of each weighted path, just ahead of it. The controller sorts
 * paths by type and length, so a path of another shape might never be reached. */
static void set_paths(const ingress *in, const char *name, bool wanted)
{
    SL_JSON_EACH (rule, sl_json_at(in->object, "spec", "rules")) {
        json_t *paths = sl_json_at(rule, "http", "paths");
        for (size_t i = json_array_size(paths); i-- > 0;) {
            const json_t *path = json_array_get(paths, i);
            if (uses_action(path, "backend", name)) {
                json_array_remove(paths, i);
            } else if (wanted && uses_action(path, "backend", in->action)) {
                json_t *copy = router_copy(in->rc, path);
                sl_json_set_str(sl_json_at(copy, "backend", "service"), "name", name);
                json_array_insert(paths, i, copy);
            }
        }
    }
}

static int set_header_route(const ingress *in, const sluice_managed_route *managed)
{
    router_call *rc = in->rc;
    bool wanted = managed->kind == SLUICE_ROUTE_HEADER;
    if (is_foreign(in, managed->name))
        return !wanted ? 0
                       : sl_error_set(rc->err, -EEXIST,
                                      "the Ingress has another action of that name: rename one");
    if (wanted && !has_path_to(in, in->action))
        return sl_error_set(rc->err, -EINVAL,
                            "only the default backend uses the action %s: add a path to it",
                            in->action);

    json_t *conditions = NULL;
    if (wanted) {
        int r = read_conditions(rc->arena, managed->rule, &conditions, rc->err);
        if (r < 0)
            return r;
        json_t *groups = sl_arena_json(rc->arena, json_array());
        add_group(in, groups, rc->split->canary.service, WHOLE_WEIGHT);
        write_action(in, managed->name, groups);
    } else {
        write_annotation(in, key_of(in, "actions", managed->name), NULL);
    }
    write_annotation(in, key_of(in, "conditions", managed->name), conditions);
    set_paths(in, managed->name, wanted);
    return 0;
}

static int route_ingress(router_call *rc, const config *cfg, const char *name)
{
    ingress in = {rc, cfg, .action = sl_or(cfg->root_service, rc->split->stable.service)};
    int r = router_get(rc, "Ingress", NULL, name, &in.object);
    if (r < 0)
        return r;
    if (!has_path_to(&in, in.action) &&
        !uses_action(json_object_get(in.object, "spec"), "defaultBackend", in.action))
        return sl_error_set(rc->err, -EINVAL,
                            "%s has no backend with the Service %s and the port name " ACTION_PORT
                            ", so weights would have no effect: add one, or set rootService",
                            router_title(rc, in.object), in.action);

    set_weights(&in);
    for (size_t i = 0; i < rc->split->n_routes; i++) {
        r = set_header_route(&in, &rc->split->routes[i]);
        if (r < 0)
            return sl_error_wrap(rc->err, r, "%s: header route %s", router_title(rc, in.object),
                                 rc->split->routes[i].name);
    }
    return 0;
}

static int route(router_call *rc, const void *data)
{
    const config *cfg = data;
    if (rc->split->total_weight > MAX_WEIGHT)
        return sl_error_set(rc->err, -ERANGE, TOO_HEAVY, MAX_WEIGHT);
    int r = router_check_split(rc, FEATURES);
    for (size_t i = 0; r == 0 && i < cfg->ingresses.count; i++)
        r = route_ingress(rc, cfg, cfg->ingresses.items[i]);
    return r;
}

static const router alb = {sizeof(config), read_config, describe, route, check_header_route};
const sluice_plugin alb_router = ROUTER_PLUGIN("alb", &alb);
