#include "cli/plugin/run_router.h"

#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

static int read_routes(const sl_args *args, const char *flag, const char *field, json_t *routes)
{
    sl_strings given = sl_arg_all(args, flag);
    SL_EACH (text, given) {
        json_t *rule = NULL;
        sl_error err;
        if (sl_driver_read_mapping(args->arena, sl_skip_prefix(*text, "@"), *text,
                                   "{name: beta, match: [...]}", &rule, &err) < 0)
            return sl_misuse(args, "--%s: %s", flag, err.text);
        if (sl_empty(sl_json_str(rule, "name")))
            return sl_misuse(args, "--%s: name: is required", flag);
        json_array_append_new(routes,
                              json_pack("{s:s, s:s}", "name", sl_json_str(rule, "name"), field,
                                        sl_arena_own(args->arena, sl_json_dump(rule))));
    }
    return SL_EXIT_OK;
}

/* *left is the weight that has not been given away. */
static int read_experiments(const sl_args *args, json_t *experiments, int64_t *left)
{
    sl_strings given = sl_arg_all(args, "experiment");
    SL_EACH (text, given) {
        const char *equals = strchr(*text, '=');
        int64_t weight = 0;
        if (!equals || equals == *text || !sl_parse_int(equals + 1, &weight) || weight < 0 ||
            weight > *left)
            return sl_misuse(args, "--experiment takes SERVICE=WEIGHT, with 0 to %" PRId64, *left);
        *left -= weight;
        const char *service = sl_arena_strndup(args->arena, *text, (size_t)(equals - *text));
        json_array_append_new(experiments,
                              json_pack("{s:o, s:o, s:I}", "service", sl_json_text(service), "hash",
                                        json_sprintf("experiment%zu", json_array_size(experiments)),
                                        "weight", (json_int_t)weight));
    }
    return SL_EXIT_OK;
}

static int read_split(const sl_args *args, int64_t total, sl_routing_split *ret)
{
    *ret = (sl_routing_split){.routes = sl_arena_pack(args->arena, "[]"),
                              .experiments = sl_arena_pack(args->arena, "[]")};
    if (!sl_parse_int(sl_arg(args, "weight"), &ret->weight) || ret->weight < 0 ||
        ret->weight > total)
        return sl_misuse(args, "--weight must be 0 to %" PRId64, total);
    int code = read_experiments(args, ret->experiments, &(int64_t){total - ret->weight});
    if (code == SL_EXIT_OK)
        code = read_routes(args, "header-route", "header_json", ret->routes);
    return code == SL_EXIT_OK ? read_routes(args, "mirror-route", "mirror_json", ret->routes)
                              : code;
}

static sl_routing_split way_back(sl_arena *arena, sl_routing_split split)
{
    sl_routing_split back = {
        .routes = sl_arena_pack(arena, "[]"),
        .former_experiments = sl_arena_json(arena, json_deep_copy(split.experiments)),
    };
    SL_JSON_EACH (route, split.routes)
        json_array_append_new(back.routes, json_pack("{s:O}", "name", sl_json_at(route, "name")));
    SL_JSON_EACH (experiment, back.former_experiments)
        json_object_del(experiment, "weight");
    return back;
}

static int fail_with(const char *method, const sl_reply *reply)
{
    if (reply->code < 0)
        return sl_fail("%s", reply->error);
    return sl_fail("%s ended as %s: %s", method, sl_reply_phase(reply),
                   sl_or(sl_json_str(reply->body, "message"), "(no message)"));
}

/* The controller would refuse a Rollout that needs more than its router claims. */
static int check_claims(const sl_routing *routing)
{
    static const struct {
        const char *flag, *claim;
    } needs[] = {{"header-route", "header_routes"},
                 {"mirror-route", "mirror_routes"},
                 {"experiment", "experiments"}};
    for (size_t i = 0; i < SL_COUNT(needs); i++)
        if (sl_arg(routing->driver->inputs.args, needs[i].flag) &&
            !sl_json_bool(routing->description, needs[i].claim))
            return sl_fail("--%s: the router does not claim %s", needs[i].flag, needs[i].claim);
    return SL_EXIT_OK;
}

static int route(sl_routing *routing, sl_routing_split split, int64_t timeout_ms)
{
    json_t *request = sl_routing_request(routing, split, routing->objects), *after = NULL;
    const sl_reply *reply = sl_routing_follow(routing, request, timeout_ms);
    if (sl_reply_is_error(reply))
        return fail_with("Route", reply);
    sl_error err;
    if (sl_routing_apply(routing, routing->objects, reply->body, &after, NULL, &err) < 0)
        return sl_fail("%s", err.text);

    sl_strings changes = sl_routing_changes(routing, routing->objects, after);
    SL_EACH (line, changes)
        sl_print_escaped("    %s\n", *line);
    if (changes.count == 0)
        puts("    (no object changes)");
    routing->objects = after;
    bool unfinished = !sl_reply_is_good(reply) && sl_json_bool(routing->description, "external");
    return unfinished ? fail_with("Route", reply) : SL_EXIT_OK;
}

int sl_run_router(sl_routing *routing, int64_t timeout_ms)
{
    sl_driver *driver = routing->driver;
    const sl_args *args = driver->inputs.args;
    sl_routing_split split;
    int code = read_split(args, routing->total_weight, &split);
    if (code != SL_EXIT_OK)
        return code;

    const sl_reply *description = sl_routing_describe(routing);
    if (sl_reply_is_error(description))
        return fail_with("Describe", description);
    sl_error err;
    if (sl_routing_load(routing, description->body, &err) < 0)
        return sl_fail("%s", err.text);
    if (check_claims(routing) != SL_EXIT_OK)
        return SL_EXIT_FAILED;

    sl_driver_catch_interrupt(driver);
    code = route(routing, split, timeout_ms);
    if (!sl_arg_on(args, "abort"))
        return code;
    driver->interrupted = false;
    int back = route(routing, way_back(args->arena, split), timeout_ms);
    return code == SL_EXIT_OK ? back : code;
}
