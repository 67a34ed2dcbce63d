#include "plan/rollout/traffic/route_request.h"

#include "base/text.h"

static json_t *destination_json(const char *service, const char *hash, int64_t weight)
{
    json_t *json = json_object();
    sl_json_set_str(json, "service", service);
    sl_json_set_str(json, "hash", hash);
    sl_json_set_int(json, "weight", weight);
    return json;
}

json_t *rollout_route_stamp(sl_arena *arena, const rollout_route_plan *plan)
{
    const rollout_split *split = plan->split;
    json_t *stamp = sl_arena_pack(arena, "{s:I, s:[o, o]}", "sequence", (json_int_t)split->moved_ms,
                                  "destinations",
                                  destination_json(plan->services.stable, split->stable.hash, 0),
                                  destination_json(plan->services.canary, split->canary.hash, 0));
    json_t *experiments = sl_arena_pack(arena, "[]"), *routes = sl_arena_pack(arena, "[]");
    SL_EACH (each, split->experiments)
        json_array_append_new(experiments, destination_json(each->service, each->hash, 0));
    SL_EACH (name, plan->managed_routes)
        if (split->has_routes && json_object_get(plan->routes, *name))
            json_array_append_new(routes, json_string(*name));
    sl_json_set(stamp, "experiments", experiments);
    sl_json_set(stamp, "routes", routes);
    return stamp;
}

static bool has_destination(const json_t *list, const char *service, const char *hash)
{
    SL_JSON_EACH (each, list)
        if (sl_equal(sl_json_str(each, "service"), service) &&
            (service || sl_equal(sl_json_str(each, "hash"), hash)))
            return true;
    return false;
}

static void add_experiments(sl_arena *arena, json_t *request, const rollout_split *split,
                            const json_t *earlier)
{
    json_t *present = sl_arena_pack(arena, "[]"), *former = sl_arena_pack(arena, "[]");
    SL_EACH (each, split->experiments)
        json_array_append_new(present, destination_json(each->service, each->hash, each->weight));
    SL_JSON_EACH (stamp, earlier)
        SL_JSON_EACH (each, sl_json_at(stamp, "experiments")) {
            const char *service = sl_json_str(each, "service"), *hash = sl_json_str(each, "hash");
            if (!has_destination(present, service, hash) && !has_destination(former, service, hash))
                json_array_append_new(former, destination_json(service, hash, 0));
        }
    sl_json_set(request, "experiments", present);
    sl_json_set(request, "former_experiments", former);
}

/* A route that has left `managedRoutes` while it was on is named once more, to be removed. */
static void add_routes(sl_arena *arena, json_t *request, const rollout_route_plan *plan,
                       const json_t *earlier)
{
    json_t *routes = sl_arena_pack(arena, "[]");
    SL_EACH (name, plan->managed_routes) {
        json_t *route = plan->split->has_routes ? json_object_get(plan->routes, *name) : NULL;
        json_array_append(routes, route ? route : sl_arena_pack(arena, "{s:s}", "name", *name));
    }
    SL_JSON_EACH (stamp, earlier)
        SL_JSON_EACH (name, sl_json_at(stamp, "routes"))
            if (json_is_string(name) && !sl_json_find(routes, "name", json_string_value(name)))
                json_array_append_new(routes, json_pack("{s:O}", "name", name));
    sl_json_set(request, "routes", routes);
}

json_t *rollout_route_request(sl_arena *arena, const rollout_route_plan *plan, const json_t *config,
                              const json_t *objects, const json_t *earlier)
{
    const rollout_split *split = plan->split;
    json_t *request = sl_arena_pack(
        arena, "{s:I, s:I, s:o, s:o}", "sequence", (json_int_t)split->moved_ms, "total_weight",
        (json_int_t)rollout_split_total(split), "stable",
        destination_json(plan->services.stable, split->stable.hash, split->stable.weight), "canary",
        destination_json(plan->services.canary, split->canary.hash, split->canary.weight));
    sl_json_set_str(request, "config_json",
                    config ? sl_arena_own(arena, sl_json_dump(config)) : NULL);
    add_experiments(arena, request, split, earlier);
    add_routes(arena, request, plan, earlier);
    json_t *texts = sl_arena_pack(arena, "[]");
    SL_JSON_EACH (object, objects)
        json_array_append_new(texts, json_string(sl_arena_own(arena, sl_json_dump(object))));
    sl_json_set(request, "objects_json", texts);
    return request;
}
