#include "plan/rollout/spec.h"

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/rollout/rollout.h"
#include "plan/rollout/strategy/strategy.h"

static rollout_workload_ref parse_workload_ref(sl_field *ref)
{
    const sl_kind *kinds[] = {&sl_kind_deployment, &sl_kind_replica_set, &sl_kind_pod_template};
    sl_field_only(ref, SL_STRINGS("apiVersion", "kind", "name", "scaleDown"));
    sl_field_required(ref, "kind");
    int kind =
        sl_field_choice(ref, "kind", -1, SL_STRINGS("Deployment", "ReplicaSet", "PodTemplate"));
    if (kind < 0)
        return (rollout_workload_ref){0};
    rollout_workload_ref out = {
        kinds[kind], sl_field_required(ref, "name"),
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

int rollout_spec_parse(sl_arena *arena, json_t *object, rollout_spec *out, sl_error *err)
{
    sl_field *spec = sl_field_at(sl_field_root(arena, object), "spec");
    sl_field_only(spec, SL_STRINGS("replicas", "selector", "template", "workloadRef", "strategy",
                                   "minReadySeconds", "progressDeadlineSeconds",
                                   "progressDeadlineAbort", "paused", "restartAt", "rollbackWindow",
                                   "revisionHistoryLimit", "analysis"));
    int64_t fallback = sl_field_at(spec, "replicas")->value ? ROLLOUT_REPLICAS_INVALID : 1;
    *out = (rollout_spec){.replicas = sl_field_int(spec, "replicas", fallback, 0, INT32_MAX),
                          .scale_down = {-1, -1, INT32_MAX}};
    parse_pods(spec, out);
    rollout_strategy_parse(sl_field_at(spec, "strategy"), out);
    parse_timing(spec, out);
    parse_history(spec, out);
    return sl_field_check(spec, err);
}

int sl_rollout_validate(sl_arena *arena, json_t *object, sl_error *err)
{
    rollout_spec spec;
    return rollout_spec_parse(arena, object, &spec, err);
}
