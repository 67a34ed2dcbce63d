#include "routers/router.h"

static const void *read_config(const reader *in, const json_t *json)
{
    const router *self = sluice_userdata(in->call);
    void *config = sl_arena_alloc(in->arena, self->config_size);
    self->read(in, json, config);
    return config;
}

void router_validate(sluice_call *call, const sluice_validation *validation)
{
    SL_AUTO_ARENA arena = {0};
    read_config(&(reader){call, &arena, validation}, validation->config);
}

static json_t *steps_of(const sluice_resource *rollout)
{
    return sl_json_at(rollout->object, "spec", "strategy", "canary", "steps");
}

static bool has_match(const json_t *step)
{
    return json_array_size(json_object_get(step, "match")) > 0;
}

sluice_phase router_describe(sluice_call *call, const sluice_routing *routing)
{
    SL_AUTO_ARENA arena = {0};
    const router *self = sluice_userdata(call);
    const reader in = {call, &arena};
    const void *config = read_config(&in, routing->config);
    if (sluice_problems(call))
        return reply_with_problems(call);
    unsigned features = self->describe(&in, &routing->resource, config);
    if (sluice_problems(call))
        return reply_with_problems(call);

    sl_error err;
    SL_JSON_EACH (step, steps_of(&routing->resource)) {
        const json_t *body = sl_json_at(step, "setHeaderRoute");
        if (self->check_header_route && has_match(body) &&
            self->check_header_route(&arena, body, &err) < 0)
            return sluice_reply_fatal(call, "steps[%zu].setHeaderRoute: %s", step_index, err.text);
    }
    return sluice_reply_features(call, features);
}

/* A step without a match takes its route away. */
static sluice_split without_empty_routes(sl_arena *arena, sluice_split split)
{
    sluice_managed_route *routes = SL_NEW(arena, sluice_managed_route, split.n_routes);
    for (size_t i = 0; i < split.n_routes; i++) {
        routes[i] = split.routes[i];
        if (!has_match(routes[i].rule))
            routes[i].kind = SLUICE_ROUTE_ABSENT;
    }
    split.routes = routes;
    return split;
}

sluice_phase router_route(sluice_call *call, const sluice_split *split)
{
    SL_AUTO_ARENA arena = {0};
    const router *self = sluice_userdata(call);
    const void *config = read_config(&(reader){call, &arena}, split->config);
    if (sluice_problems(call))
        return reply_with_problems(call);

    sl_error err;
    const sluice_split wanted = without_empty_routes(&arena, *split);
    router_call rc = {.split = &wanted, .arena = &arena, .err = &err};
    if (self->route(&rc, config) < 0)
        return sluice_reply_fatal(call, "%s", err.text);
    if (rc.waiting_for)
        return sluice_reply_running(call, 0, "%s", rc.waiting_for);
    return sluice_reply_successful(call, "%s", sl_or(rc.remark, ""));
}

void router_require_one(const reader *in, const char *one, bool has_one, const char *other,
                        bool has_other)
{
    if (has_one && has_other)
        sluice_problem(in->call, "", "has both %s and %s: keep one", one, other);
    if (!has_one && !has_other)
        sluice_problem(in->call, "", "needs %s or %s", one, other);
}

int router_get(router_call *rc, const char *kind, const char *namespace_name, const char *name,
               json_t **ret)
{
    *ret = sluice_find_object(rc->split, kind, namespace_name, name);
    if (!*ret)
        return sl_error_set(rc->err, -ENOENT,
                            "%s %s/%s does not exist: create it, or correct trafficRouting", kind,
                            sl_or(namespace_name, rc->split->resource.namespace_name), name);
    return 0;
}

const char *router_namespace(const router_call *rc, const json_t *object)
{
    return sl_or(sl_json_str(object, "metadata", "namespace"), rc->split->resource.namespace_name);
}

const char *router_title(const router_call *rc, const json_t *object)
{
    return sl_arena_format(rc->arena, "%s %s/%s", sl_or(sl_json_str(object, "kind"), "object"),
                           router_namespace(rc, object),
                           sl_or(sl_json_str(object, "metadata", "name"), ""));
}

const char *router_annotation(const json_t *object, const char *key)
{
    return sl_json_str(object, "metadata", "annotations", key);
}

int router_check_split(router_call *rc, unsigned features)
{
    const sluice_split *split = rc->split;
    if (!(features & SLUICE_BY_HASH) && (!*split->stable.service || !*split->canary.service))
        return sl_error_set(rc->err, -EINVAL, "the Rollout needs stableService and canaryService");
    if (split->n_experiments && !(features & SLUICE_EXPERIMENTS))
        return sl_error_set(rc->err, -ENOTSUP, "this router cannot give an experiment a weight");
    for (size_t i = 0; i < split->n_routes; i++) {
        const sluice_managed_route *route = &split->routes[i];
        bool mirrors = route->kind == SLUICE_ROUTE_MIRROR;
        if (route->kind != SLUICE_ROUTE_ABSENT &&
            !(features & (mirrors ? SLUICE_MIRROR_ROUTES : SLUICE_HEADER_ROUTES)))
            return sl_error_set(rc->err, -ENOTSUP, "this router cannot make the %s route %s",
                                mirrors ? "mirror" : "header", route->name);
    }
    return 0;
}

json_t *router_steps(const router_call *rc, const char *kind)
{
    json_t *bodies = sl_arena_json(rc->arena, json_array());
    SL_JSON_EACH (step, steps_of(&rc->split->resource))
        if (json_is_object(json_object_get(step, kind)))
            json_array_append(bodies, json_object_get(step, kind));
    return bodies;
}

json_t *router_copy(const router_call *rc, const json_t *value)
{
    return sl_arena_json(rc->arena, json_deep_copy(value));
}
