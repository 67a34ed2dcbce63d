/* The node of a routed canary's traffic: its weights, and beneath it the managed routes. */
#include "plan/rollout/traffic/routing_spec.h"
#include "status_tree/rollout/view.h"
#include "status_tree/traffic_text.h"

static const char *percent(const rollout_view *v, int64_t weight)
{
    return sl_traffic_percent(v->pass->arena, v->rollout->json, weight);
}

const char *rollout_view_share(const rollout_view *v)
{
    const rollout_split *split = &v->split;
    if (!split->verified || !split->canary.weight || rollout_status_promoted(&v->status) ||
        !sl_equal(split->canary.hash, v->status.current_hash))
        return NULL;
    return sl_sprintf(v->pass, "%s of the traffic", percent(v, split->canary.weight));
}

/* By the Experiment's template that the destination stands for, or else by its Service. */
static const char *experiment_name(const rollout_view *v, const rollout_destination *destination)
{
    sl_objects experiments = sl_owned_if_readable(v->pass, v->rollout, &sl_kind_experiment);
    SL_EACH (experiment, experiments) {
        const json_t *status =
            sl_json_find(sl_json_at(experiment->json, "status", "templateStatuses"),
                         "podTemplateHash", sl_or(destination->hash, "none"));
        if (sl_json_str(status, "name"))
            return sl_sprintf(v->pass, "experiment %s", sl_json_str(status, "name"));
    }
    return sl_or(destination->service, "experiment");
}

static void add_destination(json_t *list, const char *role, const char *name,
                            const rollout_destination *destination)
{
    json_array_append_new(list, json_pack("{s:s, s:s, s:I, s:s*, s:s*}", "role", role, "name", name,
                                          "weight", (json_int_t)destination->weight, "service",
                                          destination->service, "hash", destination->hash));
}

/* After a promotion, while the stable Service moves to the new pods. */
static bool is_handing_over(const rollout_view *v)
{
    const rollout_destination *canary = &v->split.canary;
    return canary->weight && !v->split.stable.weight && canary->hash &&
           sl_equal(canary->hash, v->status.stable_hash);
}

/* People read "stable" and "canary" as pods, so a hand-over shows the two Services exchanged. */
static json_t *destinations_of(const rollout_view *v)
{
    const rollout_split *split = &v->split;
    const rollout_destination *stable = is_handing_over(v) ? &split->canary : &split->stable;
    const rollout_destination *canary = is_handing_over(v) ? &split->stable : &split->canary;
    bool former = stable->hash && !sl_equal(stable->hash, v->status.stable_hash);
    json_t *list = sl_pack(v->pass, "[]");
    add_destination(list, "stable", former ? "former stable" : "stable", stable);
    add_destination(list, "canary", "canary", canary);
    SL_EACH (each, split->experiments)
        add_destination(list, "experiment", experiment_name(v, each), each);
    return list;
}

static const char *describe_weights(const rollout_view *v, const json_t *destinations)
{
    sl_strings parts = {0};
    SL_JSON_EACH (each, destinations)
        *SL_PUSH(v->pass->arena, parts) = sl_sprintf(v->pass, "%s %s", sl_json_str(each, "name"),
                                                     percent(v, sl_json_int(each, "weight")));
    return sl_join(v->pass->arena, parts, ", ");
}

/* A router's own words reach only the Rollout's message. */
static const char *why_unverified(const rollout_view *v)
{
    const char *words = sl_router_words_in(v->status.message);
    const char *since =
        v->split.moved_ms ? sl_sprintf(v->pass, " since %s", sl_time_format(v->split.moved_ms).text)
                          : "";
    return sl_sprintf(v->pass, "wanted%s, and not yet in effect%s%s", since, words ? ": " : "",
                      sl_or(words, ""));
}

/* The last step so far that sets the route or takes it away. */
static const json_t *step_of_route(const rollout_view *v, const char *name)
{
    const json_t *found = NULL;
    SL_JSON_EACH (step, v->spec.steps_json)
        if (step_index <= v->status.step &&
            (sl_equal(sl_json_str(step, ROLLOUT_HEADER_STEP, "name"), name) ||
             sl_equal(sl_json_str(step, ROLLOUT_MIRROR_STEP, "name"), name)))
            found = step;
    return found;
}

static void add_route(const rollout_view *v, json_t *parent, const char *name)
{
    const rollout_split *split = &v->split;
    bool releasing = !v->status.abort && v->status.step < v->spec.steps.count;
    const char *which =
        releasing ? sl_traffic_route_text(v->pass->arena, step_of_route(v, name)) : NULL;
    sl_node_text text = {"Route", name, "Off", which};
    if (which && split->has_routes)
        text.phase = split->verified ? "Serving" : "Shifting";
    else if (which)
        text = (sl_node_text){"Route", name, "Pending", which, "waiting for the canary's pods"};
    sl_node_add(v->pass, parent, text);
}

void rollout_view_add_routing(const rollout_view *v, json_t *parent)
{
    sl_pass *pass = v->pass;
    const rollout_split *split = &v->split;
    if (!split->exists)
        return;
    json_t *destinations = destinations_of(v), *routers = sl_pack(pass, "[]");
    const char *remark = !split->verified     ? why_unverified(v)
                         : is_handing_over(v) ? ROLLOUT_HAND_OVER_WORDS
                                              : split->remark;
    json_t *node =
        sl_node_add(pass, parent,
                    (sl_node_text){"Traffic", "traffic", split->verified ? "Verified" : "Shifting",
                                   describe_weights(v, destinations), remark});
    if (!split->verified && sl_router_is_at_fault(v->status.message))
        sl_json_set_str(node, "tone", "held");
    sl_json_set(node, "destinations", destinations);
    sl_json_set_int(node, "maxWeight", sl_traffic_max_weight(v->rollout->json));
    json_object_set_new(node, "verified", json_boolean(split->verified));
    if (!v->spec.routing)
        return;
    SL_EACH (router, v->spec.routing->routers)
        json_array_append_new(routers, json_string(router->name));
    sl_json_set(node, "routers", routers);
    SL_EACH (name, v->spec.routing->managed_routes)
        add_route(v, node, *name);
}
