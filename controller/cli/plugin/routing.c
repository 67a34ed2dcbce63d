#include "cli/plugin/routing.h"

#include "api/meta.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/plugin/trial.h"

#define ROUTERS (&sl_plugin_kinds[SL_ROUTER_PLUGINS])
#define STABLE_HASH "5f7d8c9b6d"
#define CANARY_HASH "6c4b9d7f8b"
#define MAX_VALUE_BYTES 400

/* ---- The Rollout. */

static json_t *canary_of(const json_t *rollout)
{
    return sl_json_at(rollout, "spec", "strategy", "canary");
}

/* The blocks of trafficRouting, by the names of their routers. */
static json_t *configs_of(sl_arena *arena, const json_t *rollout)
{
    json_t *block = sl_json_at(canary_of(rollout), "trafficRouting"), *value;
    json_t *configs = sl_arena_pack(arena, "{}");
    const char *key;
    json_object_foreach (block, key, value)
        if (json_is_object(value) && !sl_equal(key, "plugins"))
            json_object_set(configs, key, value);
    json_object_update(configs, sl_json_at(block, "plugins"));
    return configs;
}

/* A program's file is seldom named as its entry will be, so a Rollout's only router is taken. */
static void adopt_config(sl_driver *driver)
{
    json_t *configs = configs_of(driver->arena, driver->inputs.resource), *config;
    const char *key, **name = &driver->options.program.name;
    bool any_name = !sl_arg(driver->inputs.args, "name") && json_object_size(configs) == 1;
    json_object_foreach (configs, key, config) {
        if (!any_name && !sl_equal(key, *name) && !sl_equal(sl_bundled_program(key), *name))
            continue;
        *name = key;
        if (!driver->inputs.config)
            driver->inputs.config = config;
        return;
    }
}

static const char *service_of(const sl_driver *driver, const char *flag, const char *key,
                              const char *ping_pong_key, const char *example)
{
    const json_t *canary = canary_of(driver->inputs.resource);
    const char *named =
        sl_or(sl_json_str(canary, key), sl_json_str(canary, "pingPong", ping_pong_key));
    return sl_or(sl_arg(driver->inputs.args, flag), canary ? sl_or(named, "") : example);
}

void sl_routing_init(sl_routing *routing, sl_driver *driver)
{
    sl_driver_inputs *inputs = &driver->inputs;
    if (!inputs->resource)
        inputs->resource = sl_json_find(inputs->objects, "kind", "Rollout");
    inputs->namespace = sl_or(inputs->namespace, sl_or(sl_namespace(inputs->resource), NULL));
    adopt_config(driver);

    int64_t total = sl_json_int(canary_of(inputs->resource), "trafficRouting", "maxTrafficWeight");
    *routing = (sl_routing){
        .driver = driver,
        .base = sl_driver_request(driver, ROUTERS),
        .namespace = sl_or(inputs->namespace, "default"),
        .stable_service =
            service_of(driver, "stable-service", "stableService", "pingService", "stable"),
        .canary_service =
            service_of(driver, "canary-service", "canaryService", "pongService", "canary"),
        .total_weight = total > 0 ? total : 100,
        .sequence = sl_now_ms(), /* a sidecar remembers that of the last command */
    };
}

/* ---- Objects. */

static const char *namespace_of(const sl_routing *routing, const json_t *object)
{
    return sl_or(sl_namespace(object), routing->namespace);
}

static const char *title_of(const sl_routing *routing, const json_t *object)
{
    return sl_arena_format(routing->driver->arena, "%s %s/%s", sl_json_str(object, "kind"),
                           namespace_of(routing, object), sl_name(object));
}

json_t *sl_routing_find(const sl_routing *routing, const json_t *objects, const json_t *object)
{
    SL_JSON_EACH (each, objects)
        if (sl_equal(sl_json_str(each, "kind"), sl_json_str(object, "kind")) &&
            sl_equal(namespace_of(routing, each), namespace_of(routing, object)) &&
            sl_equal(sl_name(each), sl_name(object)))
            return each;
    return NULL;
}

static bool names(const sl_routing *routing, const json_t *ref, const json_t *object)
{
    bool served = false;
    SL_JSON_EACH (version, sl_json_at(ref, "api_versions"))
        served |= json_equal(version, sl_json_at(object, "apiVersion"));
    if (!served || !sl_equal(sl_json_str(ref, "kind"), sl_json_str(object, "kind")) ||
        !sl_equal(sl_or(sl_json_str(ref, "namespace"), routing->namespace),
                  namespace_of(routing, object)))
        return false;
    if (!sl_json_str(ref, "selector_json"))
        return sl_equal(sl_json_str(ref, "name"), sl_name(object));
    json_auto_t *selector = sl_json_load(sl_json_str(ref, "selector_json"));
    return sl_selector_matches(selector, sl_json_at(object, "metadata", "labels"));
}

bool sl_routing_creates(const sl_routing *routing, const json_t *object)
{
    SL_JSON_EACH (ref, sl_json_at(routing->description, "objects"))
        if (sl_json_bool(ref, "created") && names(routing, ref, object))
            return true;
    return false;
}

/* Those of `objects` that the description names, in its order. */
static json_t *in_order(const sl_routing *routing, const json_t *objects)
{
    json_t *ordered = sl_arena_pack(routing->driver->arena, "[]");
    SL_JSON_EACH (ref, sl_json_at(routing->description, "objects"))
        SL_JSON_EACH (object, objects)
            if (names(routing, ref, object) && !sl_routing_find(routing, ordered, object))
                json_array_append(ordered, object);
    return ordered;
}

const sl_reply *sl_routing_describe(sl_routing *routing)
{
    return sl_driver_await(sl_driver_send(routing->driver, ROUTERS, "Describe", routing->base));
}

int sl_routing_load(sl_routing *routing, const json_t *description, sl_error *err)
{
    routing->description = description;
    routing->objects = sl_arena_json(
        routing->driver->arena, json_deep_copy(in_order(routing, routing->driver->inputs.objects)));
    SL_JSON_EACH (object, routing->objects) {
        json_t *metadata = sl_json_ensure(object, "metadata");
        sl_json_set_str(metadata, "namespace", namespace_of(routing, object));
        json_object_del(metadata, "managedFields");
    }
    SL_JSON_EACH (ref, sl_json_at(description, "objects")) {
        bool found = sl_json_bool(ref, "created");
        SL_JSON_EACH (object, routing->objects)
            found |= names(routing, ref, object);
        if (!found)
            return sl_error_set(
                err, -ENOENT, "it needs %s %s/%s of %s; give its manifest with --objects FILE",
                sl_json_str(ref, "kind"), sl_or(sl_json_str(ref, "namespace"), routing->namespace),
                sl_or(sl_json_str(ref, "name"), sl_json_str(ref, "selector_json")),
                json_string_value(json_array_get(sl_json_at(ref, "api_versions"), 0)));
    }
    return 0;
}

/* ---- Route. */

static json_t *destination(sl_arena *arena, const char *service, const char *hash, int64_t weight)
{
    return sl_arena_pack(arena, "{s:s, s:s, s:I}", "service", service, "hash", hash, "weight",
                         (json_int_t)weight);
}

json_t *sl_routing_request(sl_routing *routing, sl_routing_split split, const json_t *objects)
{
    sl_arena *arena = routing->driver->arena;
    int64_t total = split.total_weight ? split.total_weight : routing->total_weight;
    int64_t rest = total - split.weight;
    SL_JSON_EACH (experiment, split.experiments)
        rest -= sl_json_int(experiment, "weight");
    json_t *texts = sl_arena_pack(arena, "[]");
    SL_JSON_EACH (object, objects)
        json_array_append_new(texts, json_string(sl_arena_own(arena, sl_json_dump(object))));

    json_t *request = sl_arena_json(arena, json_copy(routing->base));
    sl_json_set_int(request, "total_weight", total);
    sl_json_set(request, "stable", destination(arena, routing->stable_service, STABLE_HASH, rest));
    sl_json_set(request, "canary",
                destination(arena, routing->canary_service, sl_or(split.canary_hash, CANARY_HASH),
                            split.weight));
    sl_json_set(request, "experiments", split.experiments);
    sl_json_set(request, "former_experiments", split.former_experiments);
    sl_json_set(request, "routes", split.routes);
    sl_json_set(request, "objects_json", texts);
    sl_json_set_int(request, "sequence", ++routing->sequence);
    return request;
}

sl_driver_call *sl_routing_send(sl_routing *routing, json_t *request)
{
    return sl_driver_send(routing->driver, ROUTERS, "Route", request);
}

const sl_reply *sl_routing_follow(sl_routing *routing, json_t *request, int64_t timeout_ms)
{
    int64_t deadline_ms = sl_monotonic_ms() + timeout_ms;
    for (;;) {
        const sl_reply *reply = sl_driver_await(sl_routing_send(routing, request));
        int64_t left_ms = deadline_ms - sl_monotonic_ms();
        if (!sl_equal(sl_reply_phase(reply), "RUNNING") || left_ms <= 0 ||
            !sl_json_bool(routing->description, "external") || routing->driver->interrupted)
            return reply;
        int64_t wait_ms = sl_json_int(reply->body, ROUTERS->requeue_field);
        sl_driver_sleep(routing->driver,
                        SL_MIN(left_ms, wait_ms ? wait_ms : SL_TRIAL_DEFAULT_WAIT_MS));
    }
}

/* The object as the cluster would then have it. `live` is NULL for a new one. */
static json_t *written(const sl_routing *routing, const json_t *live, json_t *wanted)
{
    sl_arena *arena = routing->driver->arena;
    json_t *object = sl_arena_json(arena, json_copy(wanted));
    json_t *metadata = live ? sl_arena_json(arena, json_copy(sl_json_at(live, "metadata")))
                            : sl_arena_pack(arena, "{s:s, s:s}", "name", sl_name(wanted),
                                            "namespace", namespace_of(routing, wanted));
    sl_json_set(metadata, "labels", sl_json_at(wanted, "metadata", "labels"));
    sl_json_set(metadata, "annotations", sl_json_at(wanted, "metadata", "annotations"));
    sl_json_set(object, "metadata", metadata);
    sl_json_set(object, "status", sl_json_at(live, "status"));
    if (live)
        sl_json_set(object, "apiVersion", sl_json_at(live, "apiVersion"));
    return object;
}

/* A member of metadata, or the status, that the router has set to no effect. */
static const char *ignored_change(sl_arena *arena, const json_t *wanted, const json_t *result)
{
    const char *key;
    json_t *value;
    json_object_foreach (sl_json_at(wanted, "metadata"), key, value)
        if (!sl_one_of(key, SL_STRINGS("labels", "annotations")) &&
            !sl_json_equal(value, sl_json_at(result, "metadata", key)))
            return sl_arena_format(arena, "metadata.%s", key);
    json_t *status = sl_json_at(wanted, "status");
    bool changed = json_object_size(status) && !sl_json_equal(status, sl_json_at(result, "status"));
    return changed ? "status" : NULL;
}

int sl_routing_apply(const sl_routing *routing, const json_t *objects, const json_t *reply,
                     json_t **ret, const char **ret_ignored, sl_error *err)
{
    sl_arena *arena = routing->driver->arena;
    json_t *all = sl_arena_pack(arena, "[]");
    const char *ignored = NULL;
    SL_JSON_EACH (text, sl_json_at(reply, "objects_json")) {
        json_t *wanted = sl_arena_json(arena, sl_json_load(json_string_value(text)));
        const json_t *live = sl_routing_find(routing, objects, wanted);
        if (!live && !sl_routing_creates(routing, wanted))
            return sl_error_set(err, -EPERM,
                                "it answered with %s, which it was not given; name that in "
                                "Describe, as `created` if the router makes it",
                                title_of(routing, wanted));
        json_t *result = written(routing, live, wanted);
        const char *field = ignored_change(arena, wanted, result);
        if (field && !ignored)
            ignored = sl_arena_format(arena, "%s: %s", title_of(routing, wanted), field);
        json_array_append(all, result);
    }
    SL_JSON_EACH (live, objects)
        if (!sl_routing_find(routing, all, live))
            json_array_append(all, live);
    *ret = in_order(routing, all);
    if (ret_ignored)
        *ret_ignored = ignored;
    return 0;
}

/* ---- Differences. */

static const char *value_text(sl_arena *arena, const json_t *value)
{
    if (!value)
        return "(none)";
    return sl_arena_clip(arena, sl_arena_own(arena, sl_json_dump(value)), MAX_VALUE_BYTES);
}

static void compare(sl_arena *arena, const char *path, json_t *from, json_t *to, sl_strings *lines);

static void compare_members(sl_arena *arena, const char *prefix, json_t *from, json_t *to,
                            sl_strings *lines)
{
    json_t *both = sl_arena_pack(arena, "{}"), *value;
    json_object_update(both, from);
    json_object_update(both, to);
    const char *key;
    json_object_foreach (both, key, value)
        compare(arena, sl_arena_format(arena, "%s%s", prefix, key), sl_json_at(from, key),
                sl_json_at(to, key), lines);
}

/* Items that both lists end with are passed over, so that one put in front is a single change. */
static void compare_items(sl_arena *arena, const char *path, json_t *from, json_t *to,
                          sl_strings *lines)
{
    size_t before = json_array_size(from), after = json_array_size(to);
    while (before && after &&
           sl_json_equal(json_array_get(from, before - 1), json_array_get(to, after - 1)))
        before--, after--;
    for (size_t i = 0; i < SL_MAX(before, after); i++)
        compare(arena, sl_arena_format(arena, "%s[%zu]", path, i),
                i < before ? json_array_get(from, i) : NULL,
                i < after ? json_array_get(to, i) : NULL, lines);
}

static void compare(sl_arena *arena, const char *path, json_t *from, json_t *to, sl_strings *lines)
{
    bool is_item = sl_ends_with(path, "]");
    bool were_members = json_is_object(from) || (!from && !is_item);
    bool are_members = json_is_object(to) || (!to && !is_item);
    if (were_members && are_members)
        compare_members(arena, sl_arena_format(arena, "%s.", path), from, to, lines);
    else if (json_is_array(from) && json_is_array(to))
        compare_items(arena, path, from, to, lines);
    else if (!sl_json_equal(from, to))
        *SL_PUSH(arena, *lines) = sl_arena_format(arena, "%s: %s -> %s", path,
                                                  value_text(arena, from), value_text(arena, to));
}

sl_strings sl_routing_changes(const sl_routing *routing, const json_t *before, const json_t *after)
{
    sl_arena *arena = routing->driver->arena;
    sl_strings lines = {0};
    SL_JSON_EACH (object, after)
        compare_members(arena, sl_arena_format(arena, "%s: ", title_of(routing, object)),
                        sl_routing_find(routing, before, object), object, &lines);
    return lines;
}
