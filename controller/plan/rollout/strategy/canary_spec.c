#include "plan/rollout/strategy/canary_spec.h"

#include "base/json.h"
#include "base/text.h"
#include "plan/step/analysis_template.h"

static const sl_int_or_percent a_quarter = {25, true};

static void refuse(sl_field *object, const char *const *keys, const char *why)
{
    for (; *keys; keys++) {
        sl_field *member = sl_field_at(object, *keys);
        if (member->value && !json_is_false(member->value))
            sl_field_fail(member, "%s", why);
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
    for (size_t i = 0; i < count; i++) {
        sl_field *item = sl_field_item(list, i);
        refuse(item, SL_STRINGS("setCanaryScale", "setHeaderRoute", "setMirrorRoute"),
               "is not supported: it needs trafficRouting");
        sl_step step = sl_step_parse(item, SL_STEP_TYPES(&rollout_set_weight_step, &sl_pause_step,
                                                         &sl_analysis_step, &sl_plugin_step));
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

static json_t *parse_pod_metadata(sl_field *canary, const char *key, const json_t *selector)
{
    sl_field *metadata = sl_field_at(canary, key);
    sl_field_only(metadata, SL_STRINGS("labels", "annotations"));
    sl_field_string_map(metadata, "annotations");

    const char *label;
    json_t *value, *labels = sl_field_string_map(metadata, "labels");
    json_object_foreach (labels, label, value)
        if (sl_json_at(selector, "matchLabels", label))
            sl_field_fail(sl_field_at(sl_field_at(metadata, "labels"), label),
                          "is part of spec.selector, so it cannot change on live pods");
    return metadata->value;
}

static json_t *parse_anti_affinity(sl_field *rule)
{
    const char *const preferred_key = "preferredDuringSchedulingIgnoredDuringExecution";
    const char *const required_key = "requiredDuringSchedulingIgnoredDuringExecution";
    sl_field_only(rule, SL_STRINGS(preferred_key, required_key));
    sl_field *preferred = sl_field_at(rule, preferred_key);
    if (rule->value && !preferred->value == !sl_field_at(rule, required_key)->value)
        sl_field_fail(rule, "must have exactly one of %s and %s", preferred_key, required_key);
    if (preferred->value && !sl_field_int(preferred, "weight", 0, 1, 100))
        sl_field_fail(sl_field_at(preferred, "weight"), "is required");
    return rule->value;
}

static const char *parse_service(sl_field *canary, const char *key, rollout_spec *spec)
{
    const char *name = sl_or(sl_field_str(canary, key, NULL), NULL);
    if (name)
        *SL_PUSH(canary->arena, spec->services) = sl_field_at(canary, key);
    return name;
}

void rollout_canary_parse(sl_field *canary, rollout_spec *spec)
{
    /* Named first, because it is the reason for most other fields that are refused. */
    refuse(canary, SL_STRINGS("trafficRouting"), "is not supported");
    refuse(canary,
           SL_STRINGS("pingPong", "dynamicStableScale", "scaleDownDelaySeconds",
                      "scaleDownDelayRevisionLimit"),
           "is not supported: it needs trafficRouting");
    /* The last three do nothing without a traffic router, and Argo accepts them there. */
    sl_field_only(canary, SL_STRINGS("steps", "maxSurge", "maxUnavailable", "analysis",
                                     "replicaProgressThreshold", "canaryService", "stableService",
                                     "canaryMetadata", "stableMetadata", "antiAffinity",
                                     "dynamicStableScale", "abortScaleDownDelaySeconds",
                                     "minPodsPerReplicaSet"));
    rollout_canary_spec *out = SL_NEW(canary->arena, rollout_canary_spec, 1);
    spec->strategy_spec = out;
    parse_steps(sl_field_at(canary, "steps"), spec);
    parse_limits(canary, out);

    sl_field *analysis = sl_field_at(canary, "analysis");
    if (analysis->value) {
        sl_analysis_block_check(analysis, true);
        out->analysis = json_array_size(sl_json_at(analysis->value, "templates")) ? analysis : NULL;
        out->starting_step = (size_t)sl_field_int(analysis, "startingStep", 0, 0, INT32_MAX);
    }
    out->stable_service = parse_service(canary, "stableService", spec);
    out->canary_service = parse_service(canary, "canaryService", spec);
    if (out->canary_service && sl_equal(out->canary_service, out->stable_service)) {
        sl_field_fail(sl_field_at(canary, "stableService"), "must differ from canaryService");
        out->canary_service = NULL;
    }
    out->canary_metadata = parse_pod_metadata(canary, "canaryMetadata", spec->selector);
    out->stable_metadata = parse_pod_metadata(canary, "stableMetadata", spec->selector);
    spec->anti_affinity = parse_anti_affinity(sl_field_at(canary, "antiAffinity"));
}
