#include "plan/rollout/traffic/routing_spec.h"

#include "base/text.h"

#define USE_GATEWAY_API "Use Gateway API, as plugins: {argoproj-labs/gatewayAPI: ...}"

static const struct {
    const char *key, *instead;
} unsupported[] = {
    {"smi", "SMI is archived. " USE_GATEWAY_API},
    {"appMesh", "App Mesh is discontinued. Use alb, istio or Gateway API"},
    {"ambassador", USE_GATEWAY_API},
    {"apisix", USE_GATEWAY_API},
};

static void add_router(rollout_routing *out, sl_field *holder, const char *name)
{
    sl_field *config = sl_field_at(holder, name);
    SL_EACH (other, out->routers)
        if (sl_equal(other->name, name))
            sl_field_fail(config, "names a router that trafficRouting has already");
    if (out->routers.count == ROLLOUT_MAX_ROUTERS)
        sl_field_fail(holder, "has more than %d routers", ROLLOUT_MAX_ROUTERS);
    else
        *SL_PUSH(holder->arena, out->routers) = (rollout_router){name, config};
}

static void parse_routers(sl_field *routing, rollout_routing *out)
{
    static const char *const bundled[] = {"istio", "nginx", "alb", "traefik"};
    for (size_t i = 0; i < SL_COUNT(bundled); i++)
        if (sl_field_at(routing, bundled[i])->value)
            add_router(out, routing, bundled[i]);

    sl_field *plugins = sl_field_at(routing, "plugins");
    if (plugins->value && !json_is_object(plugins->value))
        sl_field_fail(plugins, "must map each plugin's name to its config");
    const char *name;
    json_t *config;
    json_object_foreach (plugins->value, name, config)
        add_router(out, plugins, name);
    if (!out->routers.count)
        sl_field_fail(routing, "needs one of istio, nginx, alb, traefik and plugins");
}

static void parse_managed_routes(sl_field *list, rollout_routing *out)
{
    if (sl_field_count(list) > ROLLOUT_MAX_MANAGED_ROUTES) {
        sl_field_fail(list, "has more than %d routes", ROLLOUT_MAX_MANAGED_ROUTES);
        return;
    }
    for (size_t i = 0; i < sl_field_count(list); i++) {
        sl_field *route = sl_field_item(list, i);
        sl_field_only(route, SL_STRINGS("name"));
        const char *name = sl_field_required(route, "name");
        if (sl_contains(out->managed_routes, name))
            sl_field_fail(sl_field_at(route, "name"), "%.64s is listed twice", name);
        *SL_PUSH(list->arena, out->managed_routes) = name;
    }
}

rollout_routing *rollout_routing_parse(sl_field *routing)
{
    if (!routing->value)
        return NULL;
    for (size_t i = 0; i < SL_COUNT(unsupported); i++)
        if (sl_field_at(routing, unsupported[i].key)->value)
            sl_field_fail(sl_field_at(routing, unsupported[i].key), "is not supported. %s",
                          unsupported[i].instead);
    if (sl_field_at(routing, "gatewayAPI")->value)
        sl_field_fail(sl_field_at(routing, "gatewayAPI"), "is no router. " USE_GATEWAY_API);
    sl_field_only(routing, SL_STRINGS("istio", "nginx", "alb", "traefik", "plugins",
                                      "managedRoutes", "maxTrafficWeight"));

    rollout_routing *out = SL_NEW(routing->arena, rollout_routing, 1);
    parse_routers(routing, out);
    parse_managed_routes(sl_field_at(routing, "managedRoutes"), out);
    out->total_weight = sl_field_int(routing, "maxTrafficWeight", 100, 1, INT32_MAX);
    return out;
}

rollout_service_pair rollout_routing_ping_pong(const rollout_routing *routing,
                                               const rollout_split *split)
{
    return split->ping_is_stable ? (rollout_service_pair){routing->ping, routing->pong}
                                 : (rollout_service_pair){routing->pong, routing->ping};
}

rollout_service_pair rollout_routing_pair(const rollout_routing *routing,
                                          const rollout_split *split, bool prefers_ping_pong)
{
    bool ping_pong = routing->ping && (prefers_ping_pong || !routing->services.stable);
    return ping_pong ? rollout_routing_ping_pong(routing, split) : routing->services;
}

/* ---- Header and mirror routes. One with no `match` takes the route of its name away. */

static void check_string_match(sl_field *match)
{
    sl_field_only(match, SL_STRINGS("exact", "prefix", "regex"));
    int given = 0;
    for (const char *const *key = SL_STRINGS("exact", "prefix", "regex"); *key; key++)
        given += !sl_empty(sl_field_str(match, *key, NULL));
    if (given != 1)
        sl_field_fail(match, "needs exactly one of exact, prefix and regex");
}

void rollout_header_route_parse(sl_field *route, sl_step *step)
{
    sl_field_only(route, SL_STRINGS("name", "match"));
    sl_field_required(route, "name");
    sl_field *matches = sl_field_at(route, "match");
    for (size_t i = 0; i < sl_field_count(matches); i++) {
        sl_field *match = sl_field_item(matches, i);
        sl_field_only(match, SL_STRINGS("headerName", "headerValue"));
        sl_field_required(match, "headerName");
        check_string_match(sl_field_at(match, "headerValue"));
    }
    step->config = route->value;
}

void rollout_mirror_route_parse(sl_field *route, sl_step *step)
{
    sl_field_only(route, SL_STRINGS("name", "match", "percentage"));
    sl_field_required(route, "name");
    sl_field_int(route, "percentage", 100, 0, 100);
    sl_field *matches = sl_field_at(route, "match");
    for (size_t i = 0; i < sl_field_count(matches); i++) {
        sl_field *match = sl_field_item(matches, i), *headers = sl_field_at(match, "headers");
        sl_field_only(match, SL_STRINGS("method", "path", "headers"));
        for (const char *const *key = SL_STRINGS("method", "path"); *key; key++)
            if (sl_field_at(match, *key)->value)
                check_string_match(sl_field_at(match, *key));
        if (headers->value && !json_is_object(headers->value))
            sl_field_fail(headers, "must map each header's name to its match");
        const char *name;
        json_t *value;
        json_object_foreach (headers->value, name, value)
            check_string_match(sl_field_at(headers, name));
    }
    step->config = route->value;
}

json_t *rollout_routes_at(sl_arena *arena, sl_steps steps, size_t index)
{
    json_t *routes = sl_arena_pack(arena, "{}");
    for (size_t i = 0; i <= index && index < steps.count; i++) {
        const sl_step *step = &steps.items[i];
        const char *member = sl_equal(step->type->key, ROLLOUT_HEADER_STEP)   ? "header_json"
                             : sl_equal(step->type->key, ROLLOUT_MIRROR_STEP) ? "mirror_json"
                                                                              : NULL;
        const char *name = member ? sl_json_str(step->config, "name") : NULL;
        if (name && json_array_size(sl_json_at(step->config, "match")))
            json_object_set_new(routes, name,
                                json_pack("{s:s, s:s}", "name", name, member,
                                          sl_arena_own(arena, sl_json_dump(step->config))));
        else if (name)
            json_object_del(routes, name);
    }
    return routes;
}
