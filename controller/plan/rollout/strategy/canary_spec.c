#include "plan/rollout/strategy/canary_spec.h"

#include <inttypes.h>

#include "plan/rollout/delays.h"
#include "plan/rollout/experiment_step.h"
#include "plan/rollout/strategy/canary_goal.h"
#include "plan/rollout/strategy/pod_spec.h"

static const sl_int_or_percent a_quarter = {25, true};

static void refuse_without_router(sl_field *object, const char *const *keys)
{
    for (; *keys; keys++) {
        sl_field *member = sl_field_at(object, *keys);
        if (member->value && !json_is_false(member->value))
            sl_field_fail(member, "needs trafficRouting");
    }
}

/* What the steps so far have set. */
typedef struct shape {
    int64_t weight;
    bool has_no_pods;
} shape;

static void check_step(sl_field *item, const sl_step *step, const rollout_routing *routing,
                       shape *so_far)
{
    sl_field *member = sl_field_at(item, step->type->key);
    int64_t total = routing ? routing->total_weight : 100;
    if (step->type == &rollout_set_weight_step) {
        so_far->weight = sl_field_int(member, NULL, 0, 0, total);
        if (so_far->weight && so_far->has_no_pods)
            sl_field_fail(member, "would send traffic to no pods, after a setCanaryScale of 0");
    } else if (step->type == &rollout_set_scale_step) {
        so_far->has_no_pods = !sl_field_int(member, "replicas", 1, 0, INT32_MAX) ||
                              !sl_field_int(member, "weight", 1, 0, total);
    } else if (step->type == &rollout_experiment_step && step->weight) {
        if (!routing)
            sl_field_fail(member, "has weights, which need trafficRouting");
        else if (step->weight + so_far->weight > total)
            sl_field_fail(
                member, "has weights that, with the canary's, add up to more than %" PRId64, total);
    } else if (rollout_canary_step_shapes(step) && routing &&
               !sl_contains(routing->managed_routes, sl_json_str(step->config, "name"))) {
        sl_field_fail(sl_field_at(member, "name"), "is not in trafficRouting.managedRoutes");
    }
}

static void parse_steps(sl_field *list, rollout_spec *out)
{
    size_t count = sl_field_count(list);
    if (count > ROLLOUT_MAX_STEPS) {
        sl_field_fail(list, "has more than %d steps", ROLLOUT_MAX_STEPS);
        return;
    }
    out->steps_json = count ? list->value : NULL;
    shape so_far = {0};
    for (size_t i = 0; i < count; i++) {
        sl_field *item = sl_field_item(list, i);
        if (!out->routing)
            refuse_without_router(
                item, SL_STRINGS("setCanaryScale", ROLLOUT_HEADER_STEP, ROLLOUT_MIRROR_STEP));
        sl_step step = sl_step_parse(
            item, SL_STEP_TYPES(&rollout_set_weight_step, &sl_pause_step, &sl_analysis_step,
                                &sl_plugin_step, &rollout_experiment_step, &rollout_set_scale_step,
                                &rollout_header_route_step, &rollout_mirror_route_step));
        check_step(item, &step, out->routing, &so_far);
        *SL_PUSH(list->arena, out->steps) = step;
    }
}

static void parse_limits(sl_field *canary, rollout_canary_spec *out)
{
    out->max_surge = sl_field_int_or_percent(canary, "maxSurge", a_quarter);
    out->max_unavailable = sl_field_int_or_percent(canary, "maxUnavailable", a_quarter);
    if (!out->max_surge.value && !out->max_unavailable.value)
        sl_field_fail(sl_field_at(canary, "maxSurge"), "cannot be 0 while maxUnavailable is 0");

    sl_field *threshold = sl_field_at(canary, "replicaProgressThreshold");
    sl_field_only(threshold, SL_STRINGS("type", "value"));
    out->has_threshold = threshold->value;
    out->threshold.percent = sl_field_choice(threshold, "type", 0, SL_STRINGS("Pods", "Percent"));
    out->threshold.value =
        sl_field_int(threshold, "value", 0, 0, out->threshold.percent ? 100 : INT32_MAX);
}

static void parse_routed(sl_field *canary, rollout_spec *spec, rollout_routing *routing,
                         rollout_canary_spec *out)
{
    spec->directs_traffic = true;
    spec->scale_down = rollout_scale_down_parse(canary);
    out->dynamic_stable_scale = sl_field_bool(canary, "dynamicStableScale", false);
    out->min_pods = sl_field_int(canary, "minPodsPerReplicaSet", 1, 0, INT32_MAX);

    sl_field *ping_pong = sl_field_at(canary, "pingPong");
    sl_field_only(ping_pong, SL_STRINGS("pingService", "pongService"));
    if (ping_pong->value) {
        sl_field_required(ping_pong, "pingService");
        sl_field_required(ping_pong, "pongService");
        routing->ping = rollout_service_parse(ping_pong, "pingService", spec);
        routing->pong = rollout_service_parse(ping_pong, "pongService", spec);
    }

    /* Whether a plugin can do without Services is for it to say. */
    const json_t *block = sl_json_at(canary->value, "trafficRouting");
    bool optional = ping_pong->value || sl_json_at(block, "plugins") ||
                    sl_json_at(block, "istio", "destinationRule");
    /* NGINX copies an Ingress that names one Service, so that cannot take turns. */
    if (!optional || sl_json_at(block, "nginx") || out->stable_service || out->canary_service) {
        sl_field_required(canary, "stableService");
        sl_field_required(canary, "canaryService");
    }
    routing->services = (rollout_service_pair){out->stable_service, out->canary_service};
}

void rollout_canary_parse(sl_field *canary, rollout_spec *spec)
{
    rollout_routing *routing = rollout_routing_parse(sl_field_at(canary, "trafficRouting"));
    spec->routing = routing;
    /* Argo accepts the other fields of routing without a router, where they do nothing. */
    if (!routing)
        refuse_without_router(canary,
                              SL_STRINGS("pingPong", "dynamicStableScale", "scaleDownDelaySeconds",
                                         "scaleDownDelayRevisionLimit"));
    sl_field_only(canary, SL_STRINGS("steps", "maxSurge", "maxUnavailable", "analysis",
                                     "replicaProgressThreshold", "canaryService", "stableService",
                                     "canaryMetadata", "stableMetadata", "antiAffinity",
                                     "trafficRouting", "pingPong", "dynamicStableScale",
                                     "scaleDownDelaySeconds", "scaleDownDelayRevisionLimit",
                                     "abortScaleDownDelaySeconds", "minPodsPerReplicaSet"));
    rollout_canary_spec *out = SL_NEW(canary->arena, rollout_canary_spec, 1);
    spec->strategy_spec = out;
    parse_steps(sl_field_at(canary, "steps"), spec);
    parse_limits(canary, out);

    sl_field *analysis = sl_field_at(canary, "analysis");
    out->analysis = rollout_analysis_parse(analysis, true);
    out->starting_step = (size_t)sl_field_int(analysis, "startingStep", 0, 0, INT32_MAX);
    out->stable_service = rollout_service_parse(canary, "stableService", spec);
    out->canary_service = rollout_service_parse(canary, "canaryService", spec);
    out->canary_metadata = rollout_pod_metadata_parse(canary, "canaryMetadata", spec);
    out->stable_metadata = rollout_pod_metadata_parse(canary, "stableMetadata", spec);
    rollout_anti_affinity_parse(canary, spec);
    if (routing)
        parse_routed(canary, spec, routing, out);
}
