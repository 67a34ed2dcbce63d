/* A header route is a copy of each weighted rule, with more headers to match and only the canary as
 * its backend. Gateway API prefers the rule with more headers, wherever it stands. */
#include <string.h>
#include <strings.h>

#include "base/buf.h"
#include "routers/gateway-api/gateway_api.h"

/* Some gateways search a header for the expression, and others match it whole. */
static const char *prefix_as_regex(sl_arena *arena, const char *prefix)
{
    SL_AUTO_BUF regex = {0};
    for (const char *c = prefix; *c; c++)
        sl_buf_printf(&regex, "%s%c", strchr("\\.+*?()|[]{}^$", *c) ? "\\" : "", *c);
    return sl_arena_format(arena, "^%s.*", sl_buf_text(&regex));
}

static json_t *find_header(const json_t *headers, const char *name)
{
    SL_JSON_EACH (header, headers)
        if (strcasecmp(sl_or(sl_json_str(header, "name"), ""), sl_or(name, "")) == 0)
            return header;
    return NULL;
}

static int read_headers(sl_arena *arena, const json_t *step, json_t **ret, sl_error *err)
{
    *ret = sl_arena_json(arena, json_array());
    SL_JSON_EACH (match, json_object_get(step, "match")) {
        const char *name = sl_json_str(match, "headerName");
        const char *exact = sl_json_str(match, "headerValue", "exact");
        const char *prefix = sl_json_str(match, "headerValue", "prefix");
        const char *regex = sl_empty(prefix) ? sl_json_str(match, "headerValue", "regex")
                                             : prefix_as_regex(arena, prefix);
        if (sl_empty(name) || sl_empty(sl_or(exact, regex)))
            return sl_error_set(err, -EINVAL, "match[%zu] needs headerName and headerValue",
                                match_index);
        if (find_header(*ret, name))
            return sl_error_set(err, -EINVAL,
                                "Gateway API matches a header once, and %s is named twice: join "
                                "the values in one regex",
                                name);
        json_array_append_new(*ret, json_pack("{s:s, s:s, s:s}", "name", name, "type",
                                              sl_empty(exact) ? "RegularExpression" : "Exact",
                                              "value", sl_or(exact, regex)));
    }
    return 0;
}

int gateway_check_header_route(sl_arena *arena, const json_t *step, sl_error *err)
{
    json_t *headers = NULL;
    return read_headers(arena, step, &headers, err);
}

static bool is_exact(const json_t *header)
{
    return sl_equal(sl_or(sl_json_str(header, "type"), "Exact"), "Exact");
}

/* Adds the headers to a match. Returns 0 if no request could then satisfy it, and else 1. */
static int narrow(router_call *rc, json_t *match, const json_t *headers)
{
    json_t *own = json_object_get(match, "headers");
    SL_JSON_EACH (header, headers) {
        const json_t *same = find_header(own, sl_json_str(header, "name"));
        if (!same)
            continue;
        if (is_exact(same) && is_exact(header) &&
            !sl_equal(sl_json_str(same, "value"), sl_json_str(header, "value")))
            return 0;
        return sl_error_set(rc->err, -EINVAL,
                            "the weighted rule already matches the header %s: use another",
                            sl_json_str(header, "name"));
    }
    if (!json_is_array(own))
        json_object_set_new(match, "headers", json_array());
    json_array_extend(json_object_get(match, "headers"), router_copy(rc, headers));
    return 1;
}

/* Has no name yet. *ret is NULL if no request to the weighted rule can have the headers. The rule
 * spells out the defaults that the API server would add. */
static int make_rule(router_call *rc, const json_t *route, const json_t *weighted,
                     const json_t *headers, json_t **ret)
{
    json_t *rule = router_copy(rc, weighted);
    json_t *matches = json_object_get(rule, "matches");
    if (!json_array_size(matches))
        json_object_set(rule, "matches", matches = sl_arena_pack(rc->arena, "[{}]"));
    for (size_t i = json_array_size(matches); i-- > 0;) {
        json_t *match = json_array_get(matches, i);
        if (sl_equal(sl_json_str(route, "kind"), "HTTPRoute") && !sl_json_at(match, "path"))
            json_object_set_new(match, "path",
                                json_pack("{s:s, s:s}", "type", "PathPrefix", "value", "/"));
        int r = narrow(rc, match, headers);
        if (r < 0)
            return r;
        if (r == 0)
            json_array_remove(matches, i);
    }

    json_t *canary =
        backends_find(rc, gateway_backends(rc, route, rule), rc->split->canary.service);
    json_object_set_new(canary, "weight", json_integer(1));
    json_object_set_new(rule, "backendRefs", json_pack("[O]", canary));
    json_object_del(rule, "name");
    json_object_del(rule, "sessionPersistence"); /* its session's name must be unique */
    *ret = json_array_size(matches) ? rule : NULL;
    return 0;
}

/* NAME, or NAME-1, NAME-2 and so on, which is how Argo's plugin names its rules too. */
static bool is_named_after(const json_t *rule, const char *name)
{
    const char *rest = sl_skip_prefix(sl_json_str(rule, "name"), name);
    return rest && (!*rest || (rest[0] == '-' && rest[1] && sl_has_only(rest + 1, SL_DIGITS)));
}

static bool matches_headers_of(const json_t *rule, const json_t *step)
{
    const json_t *headers =
        json_object_get(json_array_get(json_object_get(rule, "matches"), 0), "headers");
    SL_JSON_EACH (match, json_object_get(step, "match")) {
        const json_t *header = find_header(headers, sl_json_str(match, "headerName"));
        const char *exact = sl_json_str(match, "headerValue", "exact");
        if (!header || is_exact(header) == sl_empty(exact) ||
            (is_exact(header) && !sl_equal(sl_json_str(header, "value"), exact)))
            return false;
    }
    return json_array_size(json_object_get(step, "match")) > 0;
}

/* Gateway API before 1.4 drops the names of rules. There a rule is known by a step's headers. */
static bool is_managed(const router_call *rc, const json_t *route, const json_t *rule)
{
    const sluice_split *split = rc->split;
    backend_list list = gateway_backends(rc, route, rule);
    if (json_array_size(list.entries) != 1 || !(backends_find(rc, list, split->canary.service) ||
                                                backends_find(rc, list, split->stable.service)))
        return false;
    for (size_t i = 0; i < split->n_routes; i++)
        if (is_named_after(rule, split->routes[i].name))
            return true;
    if (sl_json_str(rule, "name") || !backends_find(rc, list, split->canary.service))
        return false;

    json_t *steps = router_steps(rc, "setHeaderRoute");
    for (size_t i = 0; i < split->n_routes; i++)
        json_array_append(steps, split->routes[i].rule);
    SL_JSON_EACH (step, steps)
        if (matches_headers_of(rule, step))
            return true;
    return false;
}

/* Each wanted rule has the bare name of its managed route. */
static int wanted_rules(router_call *rc, const json_t *route, json_t *wanted)
{
    for (size_t i = 0; i < rc->split->n_routes; i++) {
        const sluice_managed_route *managed = &rc->split->routes[i];
        if (managed->kind != SLUICE_ROUTE_HEADER)
            continue;
        json_t *headers = NULL;
        size_t before = json_array_size(wanted);
        int r = read_headers(rc->arena, managed->rule, &headers, rc->err);
        SL_JSON_EACH (weighted, sl_json_at(route, "spec", "rules")) {
            json_t *rule = NULL;
            if (r == 0 && backends_are_split(rc, gateway_backends(rc, route, weighted)))
                r = make_rule(rc, route, weighted, headers, &rule);
            if (rule) {
                sl_json_set_str(rule, "name", managed->name);
                json_array_append(wanted, rule);
            }
        }
        if (r == 0 && json_array_size(wanted) == before)
            r = sl_error_set(rc->err, -EINVAL,
                             "each weighted rule demands another value of its header: use another "
                             "header");
        if (r < 0)
            return sl_error_wrap(rc->err, r, "header route %s", managed->name);
    }
    return 0;
}

static bool is_same_rule(const router_call *rc, const json_t *present, const json_t *wanted)
{
    if (sl_json_str(present, "name") && !is_named_after(present, sl_json_str(wanted, "name")))
        return false;
    json_t *renamed = router_copy(rc, wanted);
    sl_json_set_str(renamed, "name", sl_json_str(present, "name"));
    return sl_json_equal(present, renamed);
}

/* Names are unique in a route, and another Rollout may have a managed route of the same name. */
static void append_with_free_name(const router_call *rc, json_t *rules, json_t *rule)
{
    const char *base = sl_arena_strdup(rc->arena, sl_json_str(rule, "name")), *name = base;
    for (int n = 1; sl_json_find(rules, "name", name); n++)
        name = sl_arena_format(rc->arena, "%s-%d", base, n);
    sl_json_set_str(rule, "name", name);
    json_array_append(rules, rule);
}

int gateway_set_header_rules(router_call *rc, json_t *route, bool wanted)
{
    json_t *missing = sl_arena_json(rc->arena, json_array());
    int r = wanted ? wanted_rules(rc, route, missing) : 0;
    if (r < 0)
        return r;

    /* Rules that are right and in the right order stay where they are. */
    json_t *rules = sl_json_at(route, "spec", "rules");
    for (size_t i = 0; i < json_array_size(rules);) {
        const json_t *rule = json_array_get(rules, i);
        if (!is_managed(rc, route, rule) || (!wanted && !sl_json_str(rule, "name"))) {
            i++;
        } else if (json_array_size(missing) && is_same_rule(rc, rule, json_array_get(missing, 0))) {
            json_array_remove(missing, 0);
            i++;
        } else {
            json_array_remove(rules, i);
        }
    }
    SL_JSON_EACH (rule, missing)
        append_with_free_name(rc, rules, rule);
    return 0;
}
