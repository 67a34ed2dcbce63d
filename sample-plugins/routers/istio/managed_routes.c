/* Header and mirror routes. Istio takes the first HTTP route that matches, so they go on top. */
#include "routers/istio/istio.h"

#define WHOLE 100

/* Under ping-pong, what was the canary Service when a route was made may now be the stable one. */
static bool is_own(const istio_call *ic, const json_t *destination, const json_t *weighted)
{
    const json_t *canary =
        json_object_get(istio_find_side(ic, weighted, ISTIO_CANARY), "destination");
    return istio_is_side(ic, destination, ISTIO_CANARY) ||
           istio_is_side(ic, destination, ISTIO_STABLE) ||
           (canary && sl_json_equal(canary, destination));
}

/* Another Rollout may have a route of the same name, but not to the same pods. */
static bool is_managed(const istio_call *ic, const json_t *route, const json_t *weighted)
{
    const json_t *entries = json_object_get(route, "route");
    const json_t *target = json_object_get(route, "mirror");
    if (!target && json_array_size(entries) == 1)
        target = json_object_get(json_array_get(entries, 0), "destination");
    for (size_t i = 0; i < ic->rc->split->n_routes; i++)
        if (sl_equal(sl_json_str(route, "name"), ic->rc->split->routes[i].name))
            return route != weighted && is_own(ic, target, weighted);
    return false;
}

bool istio_is_managed(const istio_call *ic, const json_t *route)
{
    return is_managed(ic, route, NULL);
}

/* A new reference, without the empty members that Istio would count as a second kind of match. */
static json_t *string_match(const json_t *given)
{
    json_t *match = json_object();
    for (const char *const *key = SL_STRINGS("exact", "prefix", "regex"); *key; key++)
        sl_json_set_str(match, *key, sl_json_str(given, *key));
    return match;
}

/* Any one of the headers is enough. */
static json_t *header_route(const istio_call *ic, const sluice_managed_route *managed,
                            const json_t *canary)
{
    json_t *matches = json_array();
    SL_JSON_EACH (match, json_object_get(managed->rule, "match"))
        json_array_append_new(
            matches, json_pack("{s:{s:o}}", "headers", sl_or(sl_json_str(match, "headerName"), ""),
                               string_match(json_object_get(match, "headerValue"))));
    return sl_arena_pack(ic->rc->arena, "{s:s, s:o, s:[{s:o, s:i}]}", "name", managed->name,
                         "match", matches, "route", "destination", json_deep_copy(canary), "weight",
                         WHOLE);
}

static json_t *mirror_match(const json_t *given)
{
    json_t *match = json_object();
    if (sl_json_at(given, "method"))
        json_object_set_new(match, "method", string_match(sl_json_at(given, "method")));
    if (sl_json_at(given, "path"))
        json_object_set_new(match, "uri", string_match(sl_json_at(given, "path")));
    const char *name = NULL;
    json_t *value = NULL, *headers = json_object_get(given, "headers");
    json_object_foreach (headers, name, value)
        json_object_set_new(sl_json_ensure(match, "headers"), name, string_match(value));
    return match;
}

/* The requests that it matches are still answered as the weighted route would answer them. */
static json_t *mirror_route(const istio_call *ic, const sluice_managed_route *managed,
                            const json_t *canary, const json_t *weighted)
{
    json_t *matches = json_array();
    SL_JSON_EACH (match, json_object_get(managed->rule, "match"))
        json_array_append_new(matches, mirror_match(match));
    const json_t *percentage = sl_json_at(managed->rule, "percentage");
    return sl_arena_pack(ic->rc->arena, "{s:s, s:o, s:o, s:o, s:{s:I}}", "name", managed->name,
                         "match", matches, "route", json_deep_copy(sl_json_at(weighted, "route")),
                         "mirror", json_deep_copy(canary), "mirrorPercentage", "value",
                         (json_int_t)(percentage ? sl_json_to_safe_int(percentage) : WHOLE));
}

static json_t *wanted_routes(const istio_call *ic, const json_t *weighted)
{
    json_t *wanted = sl_arena_json(ic->rc->arena, json_array());
    const json_t *canary =
        json_object_get(istio_find_side(ic, weighted, ISTIO_CANARY), "destination");
    for (size_t i = 0; canary && i < ic->rc->split->n_routes; i++) {
        const sluice_managed_route *managed = &ic->rc->split->routes[i];
        if (managed->kind == SLUICE_ROUTE_HEADER)
            json_array_append(wanted, header_route(ic, managed, canary));
        if (managed->kind == SLUICE_ROUTE_MIRROR)
            json_array_append(wanted, mirror_route(ic, managed, canary, weighted));
    }
    return wanted;
}

/* Ahead of the weighted route is enough. Two Rollouts that each wanted the top would never rest. */
static bool are_in_place(const istio_call *ic, const json_t *http, const json_t *weighted,
                         const json_t *wanted)
{
    size_t found = 0;
    SL_JSON_EACH (route, http) {
        if (route == weighted && found < json_array_size(wanted))
            return false;
        if (is_managed(ic, route, weighted) &&
            !sl_json_equal(route, json_array_get(wanted, found++)))
            return false;
    }
    return true;
}

void istio_set_managed_routes(const istio_call *ic, json_t *http, const json_t *weighted)
{
    const json_t *wanted = wanted_routes(ic, weighted);
    if (are_in_place(ic, http, weighted, wanted))
        return;
    for (size_t i = json_array_size(http); i-- > 0;)
        if (is_managed(ic, json_array_get(http, i), weighted))
            json_array_remove(http, i);
    SL_JSON_EACH (route, wanted)
        json_array_insert(http, route_index, route);
}
