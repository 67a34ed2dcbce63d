#include "plan/rollout/spec.h"

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/rollout/rollout.h"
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

static void parse_steps(sl_field *list, rollout_canary_spec *out)
{
    size_t count = sl_field_count(list);
    if (count > ROLLOUT_MAX_CANARY_STEPS) {
        sl_field_fail(list, "has more than %d steps", ROLLOUT_MAX_CANARY_STEPS);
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

static rollout_canary_spec parse_canary(sl_field *canary, const json_t *selector)
{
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
    rollout_canary_spec out = {0};
    parse_steps(sl_field_at(canary, "steps"), &out);
    parse_limits(canary, &out);

    sl_field *analysis = sl_field_at(canary, "analysis");
    if (analysis->value) {
        sl_analysis_block_check(analysis, true);
        out.analysis = json_array_size(sl_json_at(analysis->value, "templates")) ? analysis : NULL;
        out.starting_step = (size_t)sl_field_int(analysis, "startingStep", 0, 0, INT32_MAX);
    }
    out.canary_service = sl_or(sl_field_str(canary, "canaryService", NULL), NULL);
    out.stable_service = sl_or(sl_field_str(canary, "stableService", NULL), NULL);
    if (out.canary_service && sl_equal(out.canary_service, out.stable_service))
        sl_field_fail(sl_field_at(canary, "stableService"), "must differ from canaryService");
    out.canary_metadata = parse_pod_metadata(canary, "canaryMetadata", selector);
    out.stable_metadata = parse_pod_metadata(canary, "stableMetadata", selector);
    out.anti_affinity = parse_anti_affinity(sl_field_at(canary, "antiAffinity"));
    return out;
}

static void parse_strategy(sl_field *strategy, rollout_spec *out)
{
    sl_field *canary = sl_field_at(strategy, "canary");
    sl_field_only(strategy, SL_STRINGS("canary"));
    if (!canary->value)
        sl_field_fail(canary, "is required");
    /* Named first, because it is the reason for most other fields that are refused. */
    refuse(canary, SL_STRINGS("trafficRouting"), "is not supported");
    out->canary = parse_canary(canary, out->selector);
}

static rollout_workload_ref parse_workload_ref(sl_field *ref)
{
    const sl_kind *kinds[] = {&sl_kind_deployment, &sl_kind_replica_set, &sl_kind_pod_template};
    sl_field_only(ref, SL_STRINGS("apiVersion", "kind", "name", "scaleDown"));
    sl_field_required(ref, "kind");
    rollout_workload_ref out = {
        kinds[sl_field_choice(ref, "kind", 0,
                              SL_STRINGS("Deployment", "ReplicaSet", "PodTemplate"))],
        sl_field_required(ref, "name"),
        sl_field_choice(ref, "scaleDown", 0, SL_STRINGS("never", "onsuccess", "progressively"))};
    if (!sl_equal(sl_field_str(ref, "apiVersion", out.kind->api_version), out.kind->api_version))
        sl_field_fail(sl_field_at(ref, "apiVersion"), "must be %s", out.kind->api_version);
    if (out.scale_down != ROLLOUT_SCALE_DOWN_NEVER && out.kind != &sl_kind_deployment)
        sl_field_fail(sl_field_at(ref, "scaleDown"), "works only for a Deployment");
    return out;
}

static void parse_pods(sl_field *spec, rollout_spec *out)
{
    sl_field *template = sl_field_at(spec, "template"), *ref = sl_field_at(spec, "workloadRef");
    sl_field *containers = sl_field_at(sl_field_at(template, "spec"), "containers");
    out->selector = sl_field_selector(spec, "selector");
    if (ref->value) {
        out->workload = parse_workload_ref(ref);
        if (sl_field_count(containers))
            sl_field_fail(template, "must be left out when there is a workloadRef");
        return;
    }

    out->template = template->value;
    if (!sl_field_count(containers))
        sl_field_fail(template->value ? containers : template, "is required");
    for (size_t i = 0; i < sl_field_count(containers); i++)
        sl_field_required(sl_field_item(containers, i), "name");
    json_t *labels = sl_field_string_map(sl_field_at(template, "metadata"), "labels");
    sl_field_string_map(sl_field_at(template, "metadata"), "annotations");
    if (sl_selector_matches(out->selector, NULL))
        sl_field_fail(sl_field_at(spec, "selector"), "is required, and must name a label");
    else if (!sl_selector_matches(out->selector, labels))
        sl_field_fail(sl_field_at(spec, "selector"), "does not match the template's labels");
}

static void parse_timing(sl_field *spec, rollout_spec *out)
{
    out->min_ready_seconds = sl_field_int(spec, "minReadySeconds", 0, 0, INT32_MAX);
    out->deadline_ms = sl_field_int(spec, "progressDeadlineSeconds", 600, 1, INT32_MAX) * SL_SECOND;
    if (out->deadline_ms <= out->min_ready_seconds * SL_SECOND)
        sl_field_fail(sl_field_at(spec, "progressDeadlineSeconds"),
                      "must be greater than minReadySeconds");
    out->abort_at_deadline = sl_field_bool(spec, "progressDeadlineAbort", false);
    out->paused = sl_field_bool(spec, "paused", false);

    const char *restart = sl_field_str(spec, "restartAt", NULL);
    out->restart_ms = sl_time_parse(restart);
    if (!sl_empty(restart) && !out->restart_ms)
        sl_field_fail(sl_field_at(spec, "restartAt"), "is not a time such as 2026-01-05T12:00:00Z");
}

static void parse_history(sl_field *spec, rollout_spec *out)
{
    sl_field *window = sl_field_at(spec, "rollbackWindow"), *runs = sl_field_at(spec, "analysis");
    sl_field_only(window, SL_STRINGS("revisions"));
    sl_field_only(runs, SL_STRINGS("successfulRunHistoryLimit", "unsuccessfulRunHistoryLimit"));
    out->rollback_window = sl_field_int(window, "revisions", 0, 0, INT32_MAX);
    out->revisions_kept = sl_field_int(spec, "revisionHistoryLimit", 10, 0, INT32_MAX);
    out->successful_runs_kept = sl_field_int(runs, "successfulRunHistoryLimit", 5, 0, INT32_MAX);
    out->unsuccessful_runs_kept =
        sl_field_int(runs, "unsuccessfulRunHistoryLimit", 5, 0, INT32_MAX);
}

int rollout_spec_parse(sl_arena *arena, json_t *object, rollout_spec *ret, sl_error *err)
{
    sl_field *spec = sl_field_at(sl_field_root(arena, object), "spec");
    sl_field_only(spec, SL_STRINGS("replicas", "selector", "template", "workloadRef", "strategy",
                                   "minReadySeconds", "progressDeadlineSeconds",
                                   "progressDeadlineAbort", "paused", "restartAt", "rollbackWindow",
                                   "revisionHistoryLimit", "analysis"));
    rollout_spec out = {.replicas = sl_field_int(spec, "replicas", 1, 0, INT32_MAX)};
    parse_pods(spec, &out);
    parse_strategy(sl_field_at(spec, "strategy"), &out);
    parse_timing(spec, &out);
    parse_history(spec, &out);

    int r = sl_field_check(spec, err);
    if (r == 0)
        *ret = out;
    return r;
}

int sl_rollout_validate(sl_arena *arena, json_t *object, sl_error *err)
{
    rollout_spec spec;
    return rollout_spec_parse(arena, object, &spec, err);
}

int64_t rollout_canary_weight(const rollout_canary_spec *canary, size_t index)
{
    if (index >= canary->steps.count)
        return 100;
    for (size_t i = index + 1; i-- > 0;)
        if (canary->steps.items[i].type == &rollout_set_weight_step)
            return canary->steps.items[i].weight;
    return 0;
}
