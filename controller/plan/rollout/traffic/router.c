#include "plan/rollout/traffic/router.h"

#include "api/meta.h"
#include "domain/plugin_config.h"
#include "plan/rollout/traffic/router_call.h"

#define REFUSAL_MAX_AGE_MS (10 * SL_SECOND)
#define MAX_NOTE_BYTES SL_KIB

void rollout_router_note(sl_pass *pass, rollout_routers_report *report, const char *router,
                         const char *message, bool fault)
{
    report->pending = true;
    if (!message)
        return;
    message = sl_arena_clip(pass->arena, sl_sprintf(pass, "router %s: %s", router, message),
                            MAX_NOTE_BYTES);
    report->message = sl_or(report->message, message);
    if (fault)
        report->fault = sl_or(report->fault, message);
}

/* ---- Setting up. Each of these returns why the router cannot be used, or NULL. */

static const char *problems_with(sl_pass *pass, const rollout_router *router, bool *ret_pending)
{
    sl_plugin_call call = {router->name, SL_ROUTER_SERVICE "/Validate",
                           sl_validate_request(pass->arena, pass->self->json, SL_ROUTER_SERVICE,
                                               router->name, router->config->value)};
    const sl_reply *reply = sl_lookup_plugin(pass, call, 0);
    *ret_pending = !reply;
    if (reply && reply->last_good)
        reply = reply->last_good;
    if (!reply || reply->code < 0)
        return NULL;
    sl_strings problems =
        sl_validate_problems(pass->arena, call.request, reply->body, sl_field_path(router->config));
    if (!problems.count)
        return NULL;
    sl_lookup_plugin(pass, call, REFUSAL_MAX_AGE_MS);
    return sl_join(pass->arena, problems, "; ");
}

const char *rollout_router_lacks(sl_arena *arena, const rollout_spec *spec, const json_t *abilities)
{
    const rollout_routing *routing = spec->routing;
    if (!routing->services.stable && !routing->ping && !sl_json_bool(abilities, "by_hash"))
        return "it needs stableService and canaryService";
    SL_EACH (step, spec->steps) {
        const char *key = step->type->key;
        const char *ability = sl_equal(key, ROLLOUT_HEADER_STEP)   ? "header_routes"
                              : sl_equal(key, ROLLOUT_MIRROR_STEP) ? "mirror_routes"
                              : step->experiment && step->weight   ? "experiments"
                                                                   : NULL;
        if (ability && !sl_json_bool(abilities, ability))
            return sl_arena_format(
                arena, "it cannot do %s%s",
                sl_step_name(arena, spec->steps, (size_t)(step - spec->steps.items)),
                step->weight ? " with weights" : "");
    }
    return NULL;
}

bool rollout_router_set_up(const rollout_observed *seen, const rollout_router *router,
                           rollout_routers_report *report, rollout_router_setup *out)
{
    sl_pass *pass = seen->pass;
    sl_plugin_policy policy = sl_plugin_policy_of(pass, SL_ROUTER_SERVICE, router->name);
    if (policy.code < 0) {
        rollout_router_note(pass, report, router->name, policy.error, true);
        return false;
    }

    bool validating;
    const char *fault = problems_with(pass, router, &validating);
    json_t *request = sl_pack(pass, "{}");
    if (router->config->value)
        sl_json_set_str(request, "config_json",
                        sl_arena_own(pass->arena, sl_json_dump(router->config->value)));
    rollout_router_answer answer = rollout_router_ask(
        pass, (rollout_router_question){router->name, "Describe", "describe", request});
    if (!fault && answer.outcome == ROLLOUT_ROUTER_FATAL)
        fault = sl_or(answer.message, "it refuses its config");
    if (!fault && answer.outcome == ROLLOUT_ROUTER_DONE)
        fault = rollout_router_lacks(pass->arena, &seen->spec, answer.body);
    if (fault || validating || answer.outcome != ROLLOUT_ROUTER_DONE) {
        rollout_router_note(pass, report, router->name, sl_or(fault, answer.message), fault);
        return false;
    }

    *out = (rollout_router_setup){router, answer.body};
    sl_error why;
    int r =
        rollout_routing_objects_find(pass, sl_json_at(answer.body, "objects"), &out->objects, &why);
    if (r < 0)
        rollout_router_note(pass, report, router->name, r == -EINPROGRESS ? NULL : why.text,
                            r != -EAGAIN);
    return r == 0;
}

/* ---- Routing. Contents are lists by the position of the object, with null for a missing one. */

/* As the router is shown them: whole, but without marks. */
static json_t *shown_objects(sl_pass *pass, rollout_routing_objects objects, const json_t *contents)
{
    json_t *list = sl_pack(pass, "[]");
    SL_JSON_EACH (content, contents) {
        const rollout_routing_object *each = &objects.items[content_index];
        if (json_is_null(content))
            continue;
        const json_t *live = each->object ? each->object->json : NULL;
        json_t *shown = sl_keep(pass, json_deep_copy(content));
        json_t *metadata = sl_json_ensure(shown, "metadata");
        sl_json_set_str(shown, "apiVersion", each->ref.kind->api_version);
        sl_json_set_str(shown, "kind", each->ref.kind->name);
        sl_json_set(shown, "status", sl_json_at(live, "status"));
        sl_json_set_str(metadata, "name", each->ref.name);
        sl_json_set_str(metadata, "namespace", each->ref.namespace);
        for (const char *const *key = SL_STRINGS("uid", "generation", "ownerReferences"); *key;
             key++)
            sl_json_set(metadata, *key, sl_json_at(live, "metadata", *key));
        json_array_append(list, shown);
    }
    return list;
}

/* The contents after the router's changes. NULL if it has changed what it did not name. */
static json_t *changed_contents(sl_pass *pass, rollout_routing_objects objects, json_t *before,
                                const json_t *reply, const char **ret_fault)
{
    json_t *after = sl_keep(pass, json_copy(before));
    SL_JSON_EACH (text, sl_json_at(reply, "objects_json")) {
        const json_t *object = sl_keep(pass, sl_json_load(json_string_value(text)));
        const char *kind = sl_or(sl_json_str(object, "kind"), "an object");
        const rollout_routing_object *named = rollout_routing_object_named(
            objects, kind, sl_or(sl_namespace(object), pass->self->ref.namespace), sl_name(object));
        if (!named) {
            *ret_fault = sl_sprintf(pass, "it has changed %.64s %.253s, which it did not describe",
                                    kind, sl_or(sl_name(object), "with no name"));
            return NULL;
        }
        json_array_set(after, (size_t)(named - objects.items),
                       rollout_routed_content(pass, object));
    }
    return after;
}

typedef struct question {
    const rollout_router_setup *setup;
    const char *purpose;
    const rollout_route_plan *plan;
    json_t *contents, *earlier;
} question;

/* The contents that the router wants, or NULL. Notes all but a wait for the split to take effect.
 */
static json_t *ask(sl_pass *pass, question q, rollout_routers_report *report,
                   rollout_router_answer *ret)
{
    const rollout_router *router = q.setup->router;
    json_t *request =
        rollout_route_request(pass->arena, q.plan, router->config->value,
                              shown_objects(pass, q.setup->objects, q.contents), q.earlier);
    *ret = rollout_router_ask(pass,
                              (rollout_router_question){router->name, "Route", q.purpose, request});
    const char *fault =
        ret->outcome == ROLLOUT_ROUTER_FATAL ? sl_or(ret->message, "it refuses the split") : NULL;
    json_t *wanted = ret->body && !fault
                         ? changed_contents(pass, q.setup->objects, q.contents, ret->body, &fault)
                         : NULL;
    if (!wanted)
        rollout_router_note(pass, report, router->name, sl_or(fault, ret->message), fault);
    return wanted;
}

static json_t *ask_way_back(sl_pass *pass, question out, json_t *contents,
                            rollout_routers_report *report)
{
    rollout_split home = rollout_split_home(out.plan->split);
    rollout_route_plan plan = *out.plan;
    plan.split = &home;
    json_t *earlier = sl_pack(pass, "[O]", rollout_route_stamp(pass->arena, out.plan));
    rollout_router_answer answer;
    return ask(pass, (question){out.setup, "back", &plan, contents, earlier}, report, &answer);
}

static void write_objects(const rollout_marker *marker, question out, const json_t *wanted,
                          const json_t *back, rollout_routers_report *report)
{
    sl_pass *pass = marker->pass;
    const json_t *stamp = rollout_route_stamp(pass->arena, out.plan);
    SL_JSON_EACH (content, wanted) {
        const rollout_routing_object *object = &out.setup->objects.items[content_index];
        if (!json_is_null(content) &&
            rollout_mark_route(marker, object, content, json_array_get(back, content_index), stamp))
            rollout_router_note(pass, report, marker->router, sl_refusal_of(pass, object->ref),
                                false);
    }
}

bool rollout_router_route(sl_pass *pass, const rollout_router_setup *setup,
                          const rollout_route_plan *plan, rollout_routers_report *report)
{
    rollout_marker marker = {pass, setup->router->name, &report->writes};
    question out = {setup, "route", plan, sl_pack(pass, "[]"), sl_pack(pass, "[]")};
    SL_EACH (each, setup->objects) {
        json_array_append(out.contents, each->object
                                            ? rollout_routed_content(pass, each->object->json)
                                            : json_null());
        json_array_append(out.earlier, rollout_mark_of(&marker, each));
    }

    rollout_router_answer answer;
    json_t *wanted = ask(pass, out, report, &answer), *back = NULL;
    if (!wanted)
        return answer.outcome != ROLLOUT_ROUTER_SILENT;
    bool changes = !sl_json_equal(wanted, out.contents);
    SL_JSON_EACH (content, changes ? wanted : NULL) {
        const char *rival =
            rollout_mark_rival(&marker, &setup->objects.items[content_index], content);
        if (rival) {
            rollout_router_note(pass, report, marker.router, rival, true);
            return true;
        }
    }
    report->drifted |= changes;
    if (answer.outcome == ROLLOUT_ROUTER_DONE && answer.message && !report->remark)
        report->remark = sl_arena_clip(
            pass->arena, sl_sprintf(pass, "router %s: %s", marker.router, answer.message),
            MAX_NOTE_BYTES);
    if (answer.outcome == ROLLOUT_ROUTER_PENDING)
        rollout_router_note(pass, report, marker.router, changes ? NULL : answer.message, false);

    if (!rollout_split_is_home(plan->split) && !sl_json_bool(setup->abilities, "external")) {
        back = ask_way_back(pass, out, wanted, report);
        if (!back)
            return true;
    }
    write_objects(&marker, out, wanted, back, report);
    return true;
}
