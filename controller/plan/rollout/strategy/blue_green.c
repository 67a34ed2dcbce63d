/* The blue-green strategy: the new pods start beside the old, and then one Service moves to them.
 *
 * A release has a gate: its preview pods are available, its pre-promotion analysis has passed, and
 * its pause is over. Past the gate it grows to full size and gets the active Service. It is
 * promoted once its post-promotion analysis has passed, and until then the stable pods stay. */
#include "plan/rollout/delays.h"
#include "plan/rollout/pods/drain.h"
#include "plan/rollout/release.h"
#include "plan/rollout/strategy/analysis_check.h"
#include "plan/rollout/strategy/pod_spec.h"
#include "plan/rollout/strategy/strategy.h"
#include "plan/rollout/traffic/services.h"
#include "plan/step/analysis_step.h"
#include "plan/step/validation.h"

#define NO_PAUSE 0

typedef struct blue_green_spec {
    const char *active_service, *preview_service;
    int64_t preview_replicas; /* -1 for all */
    int64_t pause_ms;         /* NO_PAUSE, SL_PAUSE_FOR_EVER or a time */
    sl_field *pre_analysis, *post_analysis;
    json_t *active_metadata, *preview_metadata;
    sl_int_or_percent max_unavailable;
} blue_green_spec;

static const blue_green_spec *spec_of(const rollout_observed *seen)
{
    return seen->spec.strategy_spec;
}

static void parse(sl_field *field, rollout_spec *spec)
{
    sl_field_only(field,
                  SL_STRINGS("activeService", "previewService", "previewReplicaCount",
                             "autoPromotionEnabled", "autoPromotionSeconds", "prePromotionAnalysis",
                             "postPromotionAnalysis", "activeMetadata", "previewMetadata",
                             "antiAffinity", "maxUnavailable", "scaleDownDelaySeconds",
                             "scaleDownDelayRevisionLimit", "abortScaleDownDelaySeconds"));
    blue_green_spec *out = SL_NEW(field->arena, blue_green_spec, 1);
    spec->strategy_spec = out;
    spec->directs_traffic = true;
    spec->scale_down = rollout_scale_down_parse(field);
    sl_field_required(field, "activeService");
    out->active_service = rollout_service_parse(field, "activeService", spec);
    out->preview_service = rollout_service_parse(field, "previewService", spec);
    out->preview_replicas = sl_field_int(field, "previewReplicaCount", -1, 0, INT32_MAX);
    out->pause_ms = sl_field_int(field, "autoPromotionSeconds", 0, 0, INT32_MAX) * SL_SECOND;
    if (!sl_field_bool(field, "autoPromotionEnabled", true))
        out->pause_ms = SL_PAUSE_FOR_EVER;
    out->pre_analysis = rollout_analysis_parse(sl_field_at(field, "prePromotionAnalysis"), false);
    out->post_analysis = rollout_analysis_parse(sl_field_at(field, "postPromotionAnalysis"), false);
    out->active_metadata = rollout_pod_metadata_parse(field, "activeMetadata", spec);
    out->preview_metadata = rollout_pod_metadata_parse(field, "previewMetadata", spec);
    out->max_unavailable =
        sl_field_int_or_percent(field, "maxUnavailable", (sl_int_or_percent){25, true});
    rollout_anti_affinity_parse(field, spec);
}

static int check(const rollout_observed *seen, sl_error *err)
{
    int r = rollout_analysis_check(seen, spec_of(seen)->pre_analysis, false, err);
    return r < 0 ? r : rollout_analysis_check(seen, spec_of(seen)->post_analysis, false, err);
}

/* ---- Advancing. The runner's analysis is the one before the promotion, and the status's
 * `background` the one after. */

static int64_t size_now(const rollout_context *ro)
{
    int64_t preview = spec_of(ro->seen)->preview_replicas;
    return preview < 0 || ro->status.past_gate ? ro->seen->spec.replicas : preview;
}

static bool is_up(const rollout_context *ro)
{
    return ro->seen->current->object && rollout_drain_staying(ro->seen->current) >= size_now(ro);
}

static bool selects_current(const rollout_context *ro, const char *service)
{
    const char *hash = rollout_service_hash(ro->pass, service);
    /* With no replicas yet, a Service stays as the user wrote it. */
    return hash ? sl_equal(hash, ro->seen->current->hash) : !ro->seen->spec.replicas;
}

typedef struct analysis {
    sl_field *block;
    sl_analysis_record *record;
    const char *name, *suffix, *type;
} analysis;

/* Returns whether it has passed, or there is none. */
static bool run_analysis(rollout_context *ro, analysis which, rollout_wait *wait)
{
    sl_pass *pass = ro->pass;
    if (!which.block) {
        sl_analysis_drop(&ro->runner, which.record);
        return true;
    }
    sl_analysis_start start = {which.block,
                               sl_sprintf(pass, "%s-%s", ro->runner.run_prefix, which.suffix),
                               sl_pack(pass, "{s:s}", SL_ANALYSIS_TYPE_LABEL, which.type)};
    sl_step_result result = sl_analysis_follow(&ro->runner, which.record, &start);
    if (result.verdict == SL_STEP_PASSED)
        return true;
    *wait = (rollout_wait){sl_sprintf(pass, "%s: %s", which.name, result.message),
                           result.stuck ? ROLLOUT_DEADLINE_RUNS : ROLLOUT_DEADLINE_OFF};
    rollout_release_judge(ro, result.verdict, wait->message);
    return false;
}

static analysis before(rollout_context *ro)
{
    return (analysis){spec_of(ro->seen)->pre_analysis, &ro->runner.state.analysis,
                      "pre-promotion analysis", "pre", "PrePromotion"};
}

static analysis after(rollout_context *ro)
{
    return (analysis){spec_of(ro->seen)->post_analysis, &ro->status.background,
                      "post-promotion analysis", "post", "PostPromotion"};
}

static void stop_if_running(rollout_context *ro, analysis which)
{
    if (which.record->phase != SL_ANALYSIS_SUCCESSFUL)
        sl_analysis_drop(&ro->runner, which.record);
}

static void skip_gates(rollout_context *ro)
{
    ro->runner.state.paused_ms = 0;
    ro->status.inconclusive_ms = 0;
    ro->status.refusal = NULL;
    stop_if_running(ro, before(ro));
    stop_if_running(ro, after(ro));
}

/* `promote` clears the pause and leaves controllerPause. An inconclusive analysis runs again. */
static void resume_if_promoted(rollout_context *ro)
{
    if (rollout_status_has_pause(&ro->seen->stored) || ro->restarted_steps || ro->retried)
        return;
    bool again = false;
    const analysis both[] = {before(ro), after(ro)};
    for (size_t i = 0; i < SL_COUNT(both); i++)
        if (both[i].record->phase == SL_ANALYSIS_INCONCLUSIVE) {
            sl_analysis_drop(&ro->runner, both[i].record);
            again = true;
        }
    if (!ro->status.controller_pause)
        return;
    ro->status.past_gate |= !again;
    sl_emit_event(ro->pass, SL_NORMAL, "RolloutResumed", "Rollout is resumed by a promotion");
}

static bool pause_is_over(rollout_context *ro, rollout_wait *wait)
{
    int64_t pause_ms = spec_of(ro->seen)->pause_ms, *since_ms = &ro->runner.state.paused_ms;
    if (pause_ms != NO_PAUSE && (*since_ms <= 0 || *since_ms > ro->pass->now_ms))
        *since_ms = ro->pass->now_ms;
    if (pause_ms == NO_PAUSE ||
        (pause_ms != SL_PAUSE_FOR_EVER && sl_wait_until(ro->pass, *since_ms + pause_ms))) {
        *since_ms = 0;
        return true;
    }
    *wait = (rollout_wait){"the preview", ROLLOUT_DEADLINE_OFF,
                           .awaits_promotion = pause_ms == SL_PAUSE_FOR_EVER};
    return false;
}

/* Plugins check both analyses before either begins. */
static bool plugins_accept(rollout_context *ro, rollout_wait *wait)
{
    sl_validation check =
        sl_validation_begin(ro->pass, ro->restarted_steps || ro->retried, ro->status.refusal);
    const analysis both[] = {before(ro), after(ro)};
    for (size_t i = 0; i < SL_COUNT(both); i++)
        if (both[i].block && !both[i].record->name)
            sl_validate_analysis(&check, both[i].block->value, false,
                                 sl_sprintf(ro->pass, "the %s", both[i].name));
    ro->status.refusal = check.record;
    ro->refusal = check.refusal;
    wait->message = sl_validation_hold(&check);
    return !wait->message;
}

static bool passes_gate(rollout_context *ro, rollout_wait *wait)
{
    const char *preview = spec_of(ro->seen)->preview_service;
    bool shown = !preview || !size_now(ro) || selects_current(ro, preview);
    bool begun = ro->runner.state.analysis.name || ro->runner.state.paused_ms;
    if (!begun && (!plugins_accept(ro, wait) || !is_up(ro) || !shown || rollout_is_frozen(ro)))
        return false;
    if (!ro->runner.state.paused_ms && !run_analysis(ro, before(ro), wait))
        return false;
    return !rollout_is_frozen(ro) && pause_is_over(ro, wait);
}

static rollout_wait advance(rollout_context *ro)
{
    const char *active = spec_of(ro->seen)->active_service;
    const char *shortcut = rollout_shortcut(ro);
    rollout_wait wait = {0};
    if (shortcut)
        skip_gates(ro);
    else
        resume_if_promoted(ro);

    if (!rollout_is_promoted(ro)) {
        /* Argo Rollouts notes the gate only for previewReplicaCount. */
        ro->status.past_gate |= shortcut || ro->status.background.name;
        ro->status.past_gate = ro->status.past_gate || passes_gate(ro, &wait);
        if (!ro->status.past_gate || !selects_current(ro, active))
            return wait;
        bool checking = ro->status.background.name;
        if (!shortcut && (checking || !rollout_is_frozen(ro)) &&
            !run_analysis(ro, after(ro), &wait))
            return wait;
        if (rollout_is_frozen(ro) || !is_up(ro))
            return wait;
        rollout_release_promote(ro, sl_or(shortcut, "Completed blue-green update"));
    }
    ro->status.past_gate = false;
    if (!selects_current(ro, active) && is_up(ro))
        wait.message = "the active Service is being switched";
    return wait;
}

/* ---- The goal. */

static const sl_replica_set *selected_by(const rollout_context *ro, const char *service)
{
    return sl_replica_set_by_hash(ro->seen->sets, rollout_service_hash(ro->pass, service));
}

/* The active Service moves only to pods that can take all its traffic. An abort makes do with
 * fewer.
 */
static const sl_replica_set *wanted_active(const rollout_context *ro)
{
    const sl_replica_set *present = selected_by(ro, spec_of(ro->seen)->active_service);
    const sl_replica_set *current = ro->seen->current;
    if (!ro->status.abort && ro->status.past_gate &&
        (present == current || (is_up(ro) && !rollout_is_frozen(ro))))
        return current;
    return ro->stable;
}

/* The preview stays on earlier pods until new ones are up, or until just before its own go. */
static const sl_replica_set *wanted_preview(const rollout_context *ro)
{
    const sl_replica_set *present = selected_by(ro, spec_of(ro->seen)->preview_service);
    const sl_replica_set *current = ro->seen->current;
    if (rollout_is_promoted(ro))
        return ro->stable;
    if (!ro->status.abort && size_now(ro) && (present == current || is_up(ro)))
        return current;
    int64_t deadline_ms =
        present && !rollout_drain_staying(present) ? rollout_drain_deadline(present) : 0;
    bool is_going = deadline_ms && sl_wait_until(ro->pass, deadline_ms - ro->delays.switch_ms);
    return present && present->ready && !is_going ? present : ro->stable;
}

static rollout_goal goal(const rollout_context *ro)
{
    const blue_green_spec *spec = spec_of(ro->seen);
    const sl_replica_set *current = ro->seen->current;
    const sl_replica_set *active = selected_by(ro, spec->active_service);
    int64_t replicas = ro->seen->spec.replicas;
    sl_arena *arena = ro->pass->arena;
    rollout_goal goal = {
        .bounds = {replicas, replicas,
                   SL_MIN(sl_int_or_percent_of(spec->max_unavailable, replicas, false), replicas)},
        .drains = true,
    };

    *SL_PUSH(arena, goal.sets) = (rollout_set_target){
        ro->stable, replicas,
        .metadata = active == current && !rollout_is_promoted(ro) ? NULL : spec->active_metadata};
    if (!rollout_is_promoted(ro)) {
        bool aborted = ro->status.abort;
        bool stays = active == current || !ro->seen->spec.scale_down.abort_delay_ms;
        *SL_PUSH(arena, goal.sets) = (rollout_set_target){
            current, aborted ? (stays ? current->requested : 0) : size_now(ro), aborted,
            active == current ? spec->active_metadata : spec->preview_metadata,
            aborted ? ro->delays.abort_ms : ro->delays.drain_ms};
    }
    if (active && active != current && active != ro->stable)
        *SL_PUSH(arena, goal.sets) =
            (rollout_set_target){active, active->requested, true, spec->active_metadata};

    if (spec->active_service)
        *SL_PUSH(arena, goal.services) =
            (rollout_service_target){spec->active_service, wanted_active(ro)};
    if (spec->preview_service)
        *SL_PUSH(arena, goal.services) =
            (rollout_service_target){spec->preview_service, wanted_preview(ro)};
    return goal;
}

/* ---- status.blueGreen */

#define PRE_RUN "prePromotionAnalysisRunStatus"
#define POST_RUN "postPromotionAnalysisRunStatus"
#define PAST_GATE "scaleUpPreviewCheckPoint"

static void observe(rollout_context *ro)
{
    if (sl_unwatchable(ro->pass, sl_ref_in_namespace(ro->pass, &sl_kind_service, NULL)))
        return;
    ro->status.active_hash = rollout_service_hash(ro->pass, spec_of(ro->seen)->active_service);
    ro->status.preview_hash = rollout_service_hash(ro->pass, spec_of(ro->seen)->preview_service);
}

static void read_status(const json_t *stored, rollout_status *status)
{
    const json_t *own = sl_json_at(stored, "blueGreen");
    status->runner.analysis = sl_analysis_record_read(sl_json_at(own, PRE_RUN));
    status->background = sl_analysis_record_read(sl_json_at(own, POST_RUN));
    status->past_gate = sl_json_bool(own, PAST_GATE);
    status->active_hash = sl_or(sl_json_str(own, "activeSelector"), NULL);
    status->preview_hash = sl_or(sl_json_str(own, "previewSelector"), NULL);
}

static void write_status(json_t *stored, const rollout_status *status)
{
    json_t *own = sl_json_ensure(stored, "blueGreen");
    sl_analysis_record_write(own, PRE_RUN, status->runner.analysis);
    sl_analysis_record_write(own, POST_RUN, status->background);
    sl_json_set_bool(own, PAST_GATE, status->past_gate);
    sl_json_set_str(own, "activeSelector", status->active_hash);
    sl_json_set_str(own, "previewSelector", status->preview_hash);
}

const rollout_strategy rollout_blue_green = {
    "blueGreen",  ROLLOUT_PAUSE_BLUE_GREEN, parse, check, observe, advance, goal, read_status,
    write_status,
};
