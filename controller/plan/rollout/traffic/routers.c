#include "plan/rollout/traffic/routers.h"

#include "api/meta.h"
#include "domain/routed.h"
#include "plan/rollout/traffic/router.h"
#include "plan/rollout/traffic/router_call.h"

/* How long objects that have gone back by their marks wait for their router's word on it. */
#define SILENCE_MS SL_SECOND

static json_t *stored_record(sl_pass *pass)
{
    json_t *record =
        sl_keep(pass, sl_json_load(sl_annotation(pass->self->json, SL_ROUTING_ANNOTATION)));
    return json_is_object(record) && json_object_size(record) <= 4 * (size_t)ROLLOUT_MAX_ROUTERS
               ? record
               : sl_pack(pass, "{}");
}

/* One router's entry in the record, with its objects. */
typedef struct recorded {
    rollout_marker marker;
    json_t *entry; /* NULL if it has none */
    rollout_routing_objects objects;
    const char *unreadable;
} recorded;

static recorded recorded_router(sl_pass *pass, const char *name, rollout_routers_report *report)
{
    recorded router = {{pass, name, &report->writes}, json_object_get(stored_record(pass), name)};
    sl_error why;
    if (rollout_routing_objects_load(pass, sl_json_at(router.entry, "objects"), &router.objects,
                                     &why) < 0)
        router.unreadable = sl_arena_strdup(pass->arena, why.text);
    return router;
}

/* ---- Handing back. */

SL_MEMO_SLOT(leaving_since_ms, int64_t, NULL)

/* An external router is told once more to send everything to the stable side. */
static bool dismiss_external(const rollout_observed *seen, const recorded *router,
                             rollout_routers_report *report)
{
    sl_pass *pass = seen->pass;
    const char *name = router->marker.router;
    const json_t *external = sl_json_at(router->entry, "external");
    const rollout_split *split = &seen->stored.split;
    if (!external || !split->exists || (rollout_split_is_home(split) && split->verified))
        return true;
    if (!*leaving_since_ms(pass))
        *leaving_since_ms(pass) = pass->now_ms;
    sl_plugin_policy policy = sl_plugin_policy_of(pass, SL_ROUTER_SERVICE, name);
    if (policy.code < 0 || sl_wait_until(pass, *leaving_since_ms(pass) + policy.cleanup_timeout_ms))
        return true;

    rollout_split home = rollout_split_home(split);
    home.moved_ms++;
    rollout_route_plan plan = {&home, {split->stable.service, split->canary.service}};
    json_t *request = rollout_route_request(pass->arena, &plan, sl_json_at(external, "config"),
                                            NULL, sl_pack(pass, "[O]", external));
    rollout_router_answer answer =
        rollout_router_ask(pass, (rollout_router_question){name, "Route", "route", request});
    if (answer.outcome != ROLLOUT_ROUTER_DONE)
        rollout_router_note(pass, report, name, answer.message, false);
    return answer.outcome == ROLLOUT_ROUTER_DONE;
}

/* Releases the recorded objects that are not among `kept`, and returns those that still have a
 * mark. */
static rollout_routing_objects release_others(const recorded *router, rollout_routing_objects kept,
                                              bool may_release, rollout_routers_report *report)
{
    sl_pass *pass = router->marker.pass;
    rollout_routing_objects marked = {0};
    SL_EACH (each, router->objects) {
        if (rollout_routing_object_named(kept, each->ref.kind->name, each->ref.namespace,
                                         each->ref.name) ||
            !rollout_mark_of(&router->marker, each))
            continue;
        if (may_release)
            rollout_mark_release(&router->marker, each);
        *SL_PUSH(pass->arena, marked) = *each;
        report->leaving = true;
        rollout_router_note(pass, report, router->marker.router, sl_refusal_of(pass, each->ref),
                            false);
    }
    return marked;
}

static void dismiss(const rollout_observed *seen, const char *name, bool may_release,
                    rollout_routers_report *report)
{
    recorded router = recorded_router(seen->pass, name, report);
    size_t marked =
        release_others(&router, (rollout_routing_objects){0}, may_release, report).count;
    if (may_release && dismiss_external(seen, &router, report) && !marked && !router.unreadable)
        return;
    rollout_router_note(seen->pass, report, name, router.unreadable, false);
    report->leaving = true;
    json_object_set(report->record, name, router.entry);
}

/* ---- The way back. */

/* Whether the marks are enough to bring this router's traffic home. */
static bool has_way_back(const recorded *router)
{
    bool marked = router->objects.count && !router->unreadable;
    SL_EACH (each, router->objects)
        marked &= !each->object || rollout_mark_of(&router->marker, each);
    return marked && !sl_json_at(router->entry, "external");
}

static bool same_hashes(const json_t *mark, const rollout_split *split)
{
    const json_t *destinations = sl_json_at(mark, "destinations");
    return sl_equal(sl_json_str(json_array_get(destinations, 0), "hash"), split->stable.hash) &&
           sl_equal(sl_json_str(json_array_get(destinations, 1), "hash"), split->canary.hash);
}

/* Takes every object back by its mark, or only those whose traffic is shifted. Returns whether they
 * all have the split. An object that names pods by their hash needs its router for a change of
 * pods. */
static bool go_back(const recorded *router, const rollout_split *split, bool only_shifted,
                    rollout_routers_report *report)
{
    sl_pass *pass = router->marker.pass;
    bool done = has_way_back(router);
    SL_EACH (each, router->objects) {
        const json_t *mark = rollout_mark_of(&router->marker, each);
        if (!mark || sl_json_int(mark, "sequence") == split->moved_ms ||
            (only_shifted && !sl_json_at(mark, "back")))
            continue;
        bool enough = same_hashes(mark, split) || !sl_json_bool(router->entry, "pins");
        json_t *stamp =
            sl_pack(pass, "{s:I, s:O*}", "sequence", (json_int_t)(enough ? split->moved_ms : 0),
                    "destinations", sl_json_at(mark, "destinations"));
        if (enough || sl_json_at(mark, "back"))
            rollout_mark_go_back(&router->marker, each, stamp);
        rollout_router_note(pass, report, router->marker.router, sl_refusal_of(pass, each->ref),
                            false);
        done = false;
    }
    return done;
}

/* ---- Following the split. */

static json_t *entry_for(const rollout_observed *seen, const rollout_router_setup *setup,
                         rollout_routing_objects left)
{
    sl_pass *pass = seen->pass;
    json_t *entry = sl_pack(pass, "{}");
    json_t *objects = rollout_routing_objects_store(pass, setup->objects);
    json_array_extend(objects, rollout_routing_objects_store(pass, left));
    sl_json_set(entry, "objects", objects);
    sl_json_set_bool(entry, "pins", sl_json_bool(setup->abilities, "by_hash"));
    sl_json_set_bool(entry, "endpoints", sl_json_bool(setup->abilities, "needs_endpoints"));
    if (!sl_json_bool(setup->abilities, "external"))
        return entry;
    json_t *routes = sl_pack(pass, "[]");
    SL_EACH (name, seen->spec.routing->managed_routes)
        json_array_append_new(routes, json_string(*name));
    json_object_set_new(
        entry, "external",
        json_pack("{s:O*, s:O}", "config", setup->router->config->value, "routes", routes));
    return entry;
}

/* Returns whether the router has answered for this split. */
static bool ask_router(const rollout_observed *seen, const rollout_router *router,
                       const recorded *stored, const rollout_routers_order *order,
                       rollout_routers_report *report)
{
    sl_pass *pass = seen->pass;
    rollout_router_setup setup;
    if (!rollout_router_set_up(seen, router, report, &setup))
        return report->fault;
    json_t *entry =
        entry_for(seen, &setup, release_others(stored, setup.objects, order->may_release, report));
    json_object_set(report->record, router->name, entry);

    bool needs_finalizer = sl_json_bool(entry, "pins") || !rollout_split_is_home(order->split);
    if (!order->may_ask || !sl_json_equal(entry, stored->entry) ||
        (needs_finalizer && !sl_finalizer(pass->self->json, SL_TRAFFIC_FINALIZER))) {
        report->pending = true;
        return false;
    }
    const rollout_routing *routing = seen->spec.routing;
    rollout_route_plan plan = {
        order->split,
        rollout_routing_pair(routing, order->split, sl_json_bool(setup.abilities, "ping_pong")),
        routing->managed_routes, order->routes};
    return rollout_router_route(pass, &setup, &plan, report);
}

/* `router` is NULL if its plugin cannot be asked. */
static void follow(const rollout_observed *seen, const char *name, const rollout_router *router,
                   const rollout_routers_order *order, rollout_routers_report *report)
{
    sl_pass *pass = seen->pass;
    recorded stored = recorded_router(pass, name, report);
    sl_json_set(report->record, name, stored.entry);
    report->has_way_back &= has_way_back(&stored);

    size_t writes = report->writes.count;
    const rollout_split *split = order->split;
    /* At the end of a promotion both destinations have the same pods, and ping and pong swap. */
    bool retreats = order->aborted || !sl_equal(split->canary.hash, split->stable.hash);
    bool is_back = retreats && rollout_split_is_home(split) &&
                   go_back(&stored, split, !order->aborted, report) && order->aborted;
    rollout_routers_order rest = *order;
    rest.may_ask &= report->writes.count == writes;

    rollout_routers_report before = *report;
    bool answered = router && ask_router(seen, router, &stored, &rest, report);
    if (!router)
        rollout_router_note(pass, report, name, stored.unreadable, false);
    if (is_back && (report->fault ||
                    (!answered && sl_wait_until(pass, order->split->moved_ms + SILENCE_MS)))) {
        report->pending = before.pending;
        report->message = before.message;
        report->fault = before.fault;
    }
    report->pins |= sl_json_bool(report->record, name, "pins");
    report->needs_endpoints |= sl_json_bool(report->record, name, "endpoints");
}

rollout_routers_report rollout_routers_follow(const rollout_observed *seen,
                                              const rollout_routers_order *order)
{
    sl_pass *pass = seen->pass;
    const rollout_routing *routing = seen->spec_error.message ? NULL : seen->spec.routing;
    json_t *others = stored_record(pass), *entry;
    rollout_routers_report report = {.has_way_back = true, .record = sl_pack(pass, "{}")};
    if (routing)
        SL_EACH (router, routing->routers) {
            follow(seen, router->name, router, order, &report);
            json_object_del(others, router->name);
        }
    else if (!json_object_size(others))
        report = (rollout_routers_report){.pending = true, .record = report.record};

    const char *name;
    json_object_foreach (others, name, entry)
        if (seen->spec_error.message)
            follow(seen, name, NULL, order, &report);
        else
            dismiss(seen, name, order->may_release, &report);
    if (!report.leaving)
        *leaving_since_ms(pass) = 0;
    return report;
}

rollout_routers_report rollout_routers_release(const rollout_observed *seen)
{
    rollout_routers_report report = {.record = sl_pack(seen->pass, "{}")};
    json_t *record = stored_record(seen->pass), *entry;
    const char *name;
    json_object_foreach (record, name, entry)
        dismiss(seen, name, true, &report);
    return report;
}

void rollout_routers_write(sl_pass *pass, const rollout_routers_report *report)
{
    rollout_route_writes_list(pass, report->writes);
    if (!report->record || sl_json_equal(report->record, stored_record(pass)))
        return;
    const char *text = json_object_size(report->record)
                           ? sl_arena_own(pass->arena, sl_json_dump(report->record))
                           : NULL;
    sl_begin_independent_writes(pass);
    sl_patch(
        pass, pass->self,
        sl_pack(pass, "{s:{s:{s:s?}}}", "metadata", "annotations", SL_ROUTING_ANNOTATION, text));
}
