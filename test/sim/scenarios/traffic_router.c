/* The router of the traffic scenario. Its Route names Services, or with BY_HASH the pods' hashes.
 */
#include "people.h"
#include "scenarios/traffic.h"

json_t *traffic_route_new(world *w)
{
    return sim_yaml(w,
                    "{metadata: {name: " NAME "}, spec: {backends: [{name: " STABLE_SERVICE
                    ", weight: %" PRId64 "}, {name: " CANARY_SERVICE ", weight: 0}]}}",
                    ((const traffic *)w->state)->total);
}

static sl_reply describe(world *w)
{
    traffic_mode mode = ((const traffic *)w->state)->mode;
    json_t *reply = sim_yaml(w, "{header_routes: true, experiments: true}");
    sl_json_set_bool(reply, "external", mode == EXTERNAL);
    sl_json_set_bool(reply, "needs_endpoints", ((const traffic *)w->state)->total > 100);
    sl_json_set_bool(reply, "by_hash", mode == BY_HASH);
    if (mode != EXTERNAL)
        sl_json_set(reply, "objects",
                    sim_yaml(w, "[{api_versions: ['%s'], kind: Route, name: " NAME "}]",
                             sim_kind_route.api_version));
    return (sl_reply){.body = reply};
}

static void set_backend(world *w, json_t *backends, const json_t *destination, const char *role)
{
    const char *name = sl_or(sl_json_str(destination, "service"), role);
    json_t *backend = sl_json_find(backends, "name", name);
    if (!backend) {
        backend = sim_pack(w, "{s:s}", "name", name);
        json_array_append(backends, backend);
    }
    json_object_set_new(backend, "weight", json_integer(sl_json_int(destination, "weight")));
    if (role && ((const traffic *)w->state)->mode == BY_HASH)
        sl_json_set_str(backend, SL_HASH_LABEL, sl_json_str(destination, "hash"));
}

static void remove_named(json_t *list, const char *name)
{
    for (size_t i = json_array_size(list); i-- > 0;)
        if (sl_equal(sl_json_str(json_array_get(list, i), "name"), name))
            json_array_remove(list, i);
}

static void change_spec(world *w, json_t *spec, const json_t *request)
{
    json_t *backends = sl_json_at(spec, "backends");
    set_backend(w, backends, sl_json_at(request, "stable"), STABLE_SERVICE);
    set_backend(w, backends, sl_json_at(request, "canary"), CANARY_SERVICE);
    SL_JSON_EACH (former, sl_json_at(request, "former_experiments"))
        remove_named(backends, sl_json_str(former, "service"));
    SL_JSON_EACH (experiment, sl_json_at(request, "experiments"))
        set_backend(w, backends, experiment, NULL);

    json_t *rules = sim_pack(w, "[]");
    SL_JSON_EACH (route, sl_json_at(request, "routes"))
        if (sl_json_at(route, "header_json"))
            json_array_append_new(
                rules, json_pack("{s:O, s:s}", "name", sl_json_at(route, "name"), "to",
                                 sl_or(sl_json_str(request, "canary", "service"), CANARY_SERVICE)));
    sl_json_set(spec, "rules", rules);
}

static sl_reply route_by_itself(world *w, const json_t *request)
{
    traffic *t = w->state;
    if (sl_json_int(request, "sequence") >= t->sequence) {
        t->sequence = sl_json_int(request, "sequence");
        json_t *spec = sl_json_at(traffic_route_new(w), "spec");
        change_spec(w, spec, request);
        json_object_update_missing(spec, sim_yaml(w, "{rules: null}"));
        t->routing = true;
        sim_api_serve(&w->api,
                      &(sl_request){SL_MERGE, sim_ref(&sim_kind_route, NAME),
                                    .body = sim_pack(w, "{s:O}", "spec", spec)},
                      0);
        t->routing = false;
    }
    return (sl_reply){.body = sim_pack(w, "{}")};
}

sl_reply traffic_router_serve(world *w, const sl_plugin_call *call)
{
    if (sl_ends_with(call->method, "/Describe"))
        return describe(w);
    if (((const traffic *)w->state)->mode == EXTERNAL)
        return route_by_itself(w, call->request);

    const json_t *text = json_array_get(sl_json_at(call->request, "objects_json"), 0);
    json_t *object = sl_arena_json(&w->arena, sl_json_load(json_string_value(text)));
    change_spec(w, sl_json_at(object, "spec"), call->request);
    json_t *reply =
        sim_pack(w, "{s:[s]}", "objects_json", sl_arena_own(&w->arena, sl_json_dump(object)));
    if (sim_chance(w, 10))
        json_object_update(reply, sim_yaml(w, "{phase: PHASE_RUNNING, requeue_after_ms: 1000}"));
    return (sl_reply){.body = reply};
}
