/* A Rollout's routers. Once one has accepted its config, lint asks what it needs, finds those
 * objects in the files or the cluster, and has it route a split through them. Nothing is written.
 */
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "cli/lint/lint.h"
#include "plan/rollout/traffic/router.h"

#define MAX_MESSAGE_BYTES SL_KIB

static void check_services_without_router(lint_subject *subject, sl_field *canary)
{
    sl_field *stable = sl_field_at(canary, "stableService");
    if (stable->value && sl_field_at(canary, "canaryService")->value &&
        !sl_field_at(canary, "trafficRouting")->value)
        lint_warn(
            subject,
            "%s: nothing splits traffic between this Service and the canary's, so its clients "
            "all reach the stable pods while those shrink; add trafficRouting, or send them "
            "to a Service that selects all the pods",
            sl_field_path(stable));
}

void lint_note_routers(lint_subject *subject, sl_field *canary)
{
    check_services_without_router(subject, canary);
    if (!sl_field_at(canary, "trafficRouting")->value)
        return;

    sl_arena *arena = subject->linter->arena;
    json_t *rollout = sl_arena_json(arena, json_deep_copy(subject->object));
    rollout_spec *spec = SL_NEW(arena, rollout_spec, 1);
    bool valid = rollout_spec_parse(arena, rollout, spec, NULL) == 0;
    if (!spec->routing)
        return;
    SL_EACH (router, spec->routing->routers) {
        lint_plugin_use use = {.name = router->name, .kind = &sl_plugin_kinds[SL_ROUTER_PLUGINS]};
        if (valid) {
            use.routing = SL_NEW(arena, lint_routing, 1);
            *use.routing = (lint_routing){rollout, spec, router->config->value};
        }
        lint_note_plugin(subject, use, router->config, router->config, router->config->value);
    }
}

const char *lint_routing_namespace(const lint_routing *routing, const json_t *ref)
{
    return sl_or(sl_json_str(ref, "namespace"), sl_namespace(routing->rollout));
}

static void report(linter *l, const lint_plugin_use *use, bool fault, const char *message)
{
    const char *finding = sl_arena_format(l->arena, "%s: %s", use->config_path,
                                          sl_arena_clip(l->arena, message, MAX_MESSAGE_BYTES));
    lint_add(l, fault, lint_where(use->place, finding), finding);
}

/* ---- Asking. */

static void prepare(linter *l, lint_plugin_use *use, const char *method, json_t *request)
{
    const json_t *rollout = use->routing->rollout;
    json_object_set_new(request, "resource",
                        json_pack("{s:s, s:s, s:s*, s:s}", "kind", sl_kind_rollout.name,
                                  "namespace", sl_or(sl_namespace(rollout), "default"), "name",
                                  sl_name(rollout), "json",
                                  sl_arena_own(l->arena, sl_json_dump(rollout))));
    sl_json_set_str(request, "plugin_name", use->name);
    use->method = method;
    use->request = request;
}

/* Reports an answer that is a refusal, or is none. Returns whether the router may be asked more. */
static bool check_answer(linter *l, const lint_plugin_use *use, bool sure)
{
    const char *phase = sl_json_str(use->reply, "phase");
    const char *message = sl_or(use->failure, sl_json_str(use->reply, "message"));
    if (sl_equal(phase, "PHASE_FATAL"))
        report(l, use, sure, sl_or(message, "the router refuses it"));
    else if (!use->reply || sl_equal(phase, "PHASE_ERROR"))
        report(l, use, false,
               sl_arena_format(l->arena,
                               "its objects were not checked, as plugin %s gave no answer: %s",
                               use->name, sl_or(message, "no reason given")));
    else
        return true;
    return false;
}

static void ask_to_describe(linter *l, lint_plugin_use *use)
{
    use->to_ask &= use->routing && !use->problems.count && !use->failure &&
                   !json_array_size(sl_json_at(use->request, "pending"));
    if (!use->to_ask)
        return;
    json_t *request = sl_arena_pack(l->arena, "{}");
    sl_json_set_str(request, "config_json",
                    sl_arena_own(l->arena, sl_json_dump(use->routing->config)));
    prepare(l, use, "Describe", request);
}

static bool check_description(linter *l, lint_plugin_use *use)
{
    if (!check_answer(l, use, true))
        return false;
    const char *lacks = rollout_router_lacks(l->arena, use->routing->spec, use->reply);
    if (lacks)
        report(l, use, true, lacks);
    use->routing->description = use->reply;
    /* An external router would act on a split. */
    return !lacks && !sl_json_bool(use->reply, "external");
}

/* ---- Finding the objects. */

static bool is_of_kind(const json_t *object, const json_t *ref)
{
    const char *version = sl_or(sl_json_str(object, "apiVersion"), "");
    SL_JSON_EACH (wanted, sl_json_at(ref, "api_versions"))
        if (strncmp(sl_or(json_string_value(wanted), ""), version, strcspn(version, "/") + 1) == 0)
            return sl_equal(sl_json_str(object, "kind"), sl_json_str(ref, "kind"));
    return false;
}

/* A manifest without a namespace may be applied to any. */
static bool fits(sl_arena *arena, const json_t *object, const json_t *ref, const char *namespace)
{
    const char *selector = sl_json_str(ref, "selector_json");
    return (sl_empty(namespace) || sl_empty(sl_namespace(object)) ||
            sl_equal(namespace, sl_namespace(object))) &&
           (selector ? sl_selector_matches(sl_arena_json(arena, sl_json_load(selector)),
                                           sl_json_at(object, "metadata", "labels"))
                     : sl_equal(sl_name(object), sl_json_str(ref, "name")));
}

/* Files often hold several editions of one object. The Rollout's own file counts first, then its
 * folder, then other files, then the cluster. A Rollout in the cluster has only the cluster's. */
static int nearness(const char *rollout_file, const char *file)
{
    if (!rollout_file || !file)
        return !file;
    size_t folder = (size_t)(sl_last_part(rollout_file) - rollout_file);
    bool beside =
        folder == (size_t)(sl_last_part(file) - file) && strncmp(rollout_file, file, folder) == 0;
    return sl_equal(rollout_file, file) ? 4 : beside ? 3 : 2;
}

static void add_object(sl_arena *arena, json_t *objects, const json_t *object,
                       const char *namespace)
{
    json_t *copy = sl_arena_json(arena, json_deep_copy(object));
    sl_json_set_str(sl_json_ensure(copy, "metadata"), "namespace", sl_or(namespace, "default"));
    SL_JSON_EACH (other, objects)
        if (sl_equal(sl_json_str(other, "kind"), sl_json_str(copy, "kind")) &&
            sl_equal(sl_name(other), sl_name(copy)) &&
            sl_equal(sl_namespace(other), sl_namespace(copy)))
            return;
    json_array_append(objects, copy);
}

static void report_missing(linter *l, const lint_plugin_use *use, const json_t *ref, bool has_kind)
{
    const char *kind = sl_json_str(ref, "kind"), *name = sl_json_str(ref, "name");
    const char *namespace = lint_routing_namespace(use->routing, ref);
    const char *what = name ? sl_arena_format(l->arena, "%s %s", kind, name)
                            : sl_arena_format(l->arena, "%s that matches %s", kind,
                                              sl_json_str(ref, "selector_json"));
    if (sl_json_str(ref, LINT_UNREADABLE))
        report(l, use, true, sl_json_str(ref, LINT_UNREADABLE));
    else if (l->reads_cluster && !sl_empty(namespace))
        report(l, use, true,
               sl_arena_format(l->arena, "namespace %s has no %s; create it", namespace, what));
    else if (has_kind)
        report(l, use, false,
               sl_arena_format(l->arena, "the files have no %s; check its name", what));
}

/* Returns whether the reference has its objects. */
static bool find_objects(linter *l, const lint_plugin_use *use, const json_t *ref, json_t *objects)
{
    const char *namespace = lint_routing_namespace(use->routing, ref);
    bool has_kind = false, found = false;
    for (int near = 4; near > 0 && !found; near--)
        SL_EACH (each, l->routing_objects) {
            if (nearness(use->place->file, each->file) != near || !is_of_kind(each->json, ref))
                continue;
            has_kind = true;
            if (fits(l->arena, each->json, ref, namespace)) {
                add_object(l->arena, objects, each->json, namespace);
                found = true;
            }
        }
    if (!found && !sl_json_bool(ref, "created"))
        report_missing(l, use, ref, has_kind);
    return found || sl_json_bool(ref, "created");
}

/* Half of the traffic goes to the canary, and every route is on that any step turns on. */
static json_t *route_request(sl_arena *arena, const lint_routing *routing, const json_t *objects)
{
    const rollout_spec *spec = routing->spec;
    json_t *routes = sl_arena_pack(arena, "{}");
    for (size_t i = 0; i < spec->steps.count; i++)
        if (spec->routing->managed_routes.count)
            json_object_update(routes, rollout_routes_at(arena, spec->steps, i));
    int64_t total = spec->routing->total_weight;
    rollout_split split = {.stable = {.hash = "stable", .weight = total - total / 2},
                           .canary = {.hash = "canary", .weight = total / 2},
                           .has_routes = true};
    rollout_route_plan plan = {
        &split,
        rollout_routing_pair(spec->routing, &split,
                             sl_json_bool(routing->description, "ping_pong")),
        spec->routing->managed_routes, routes};
    return rollout_route_request(arena, &plan, routing->config, objects, NULL);
}

static bool ask_to_route(linter *l, lint_plugin_use *use)
{
    json_t *objects = sl_arena_pack(l->arena, "[]");
    bool complete = true;
    SL_JSON_EACH (ref, sl_json_at(use->routing->description, "objects"))
        complete &= find_objects(l, use, ref, objects);
    if (complete)
        prepare(l, use, "Route", route_request(l->arena, use->routing, objects));
    return complete;
}

/* An object that names namespaces may fit a Rollout whose own namespace lint does not know. */
static bool is_sure(const lint_plugin_use *use)
{
    if (sl_namespace(use->routing->rollout))
        return true;
    SL_AUTO_ARENA arena = {0};
    SL_JSON_EACH (text, sl_json_at(use->request, "objects_json")) {
        const json_t *object = sl_arena_json(&arena, sl_json_load(json_string_value(text)));
        json_t *spec = sl_json_at(object, "spec");
        json_object_del(spec, "parentRefs");
        if (!sl_equal(sl_namespace(object), "default") ||
            strstr(sl_arena_own(&arena, sl_json_dump(spec)), "\"namespace\":"))
            return false;
    }
    return true;
}

int lint_routers(linter *l, const sl_args *args, sl_error *err)
{
    SL_EACH (use, l->plugin_uses)
        ask_to_describe(l, use);
    int r = lint_ask_plugins(l, err);
    if (r < 0)
        return r;
    SL_EACH (use, l->plugin_uses)
        use->to_ask = use->to_ask && check_description(l, use);

    if (l->reads_cluster && (r = lint_read_routing_objects(l, args, err)) < 0)
        return r;
    SL_EACH (use, l->plugin_uses)
        use->to_ask = use->to_ask && ask_to_route(l, use);
    r = lint_ask_plugins(l, err);
    SL_EACH (use, l->plugin_uses)
        if (r == 0 && use->to_ask)
            check_answer(l, use, is_sure(use));
    return r;
}
