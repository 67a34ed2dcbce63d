#include "plan/rollout/strategy/canary.h"

#include <inttypes.h>

#include "base/json.h"
#include "plan/rollout/release.h"
#include "plan/rollout/resize.h"
#include "plan/step/analysis_step.h"
#include "plan/step/analysis_template.h"

static int check_analysis(const rollout_context *ro, sl_field *block, bool background,
                          sl_error *err)
{
    const sl_replica_set *stable = ro->stable ? ro->stable : ro->current;
    sl_analysis_use use = {block->value, stable->hash, ro->current->hash, background,
                           .ahead = true};
    json_t *spec = NULL;
    int r = sl_analysis_spec_build(ro->pass, &use, &spec, err);
    return r < 0 ? sl_error_wrap(err, r, "%s", sl_field_path(block)) : 0;
}

int rollout_canary_check(const rollout_context *ro, sl_error *err)
{
    const rollout_canary_spec *canary = &ro->spec.canary;
    int r = canary->analysis ? check_analysis(ro, canary->analysis, true, err) : 0;
    SL_EACH (step, canary->steps)
        if (r == 0 && step->type == &sl_analysis_step)
            r = check_analysis(ro, step->analysis, false, err);
    return r;
}

/* ---- Pods. */

static sl_split_sizes sizes_at(const rollout_context *ro, size_t index)
{
    return sl_split_for(rollout_resize_bounds(ro), rollout_canary_weight(&ro->spec.canary, index));
}

static bool canary_is_up(const rollout_context *ro, int64_t size)
{
    const rollout_canary_spec *canary = &ro->spec.canary;
    int64_t needed =
        canary->has_threshold ? sl_int_or_percent_of(canary->threshold, size, true) : size;
    return ro->current->object && sl_group_serving(&ro->current->pods) >= SL_MIN(needed, size);
}

static bool is_at(const sl_pod_group *pods, int64_t size)
{
    return pods->requested == size && pods->existing == size;
}

static bool weight_is_reached(const rollout_context *ro, size_t index)
{
    sl_split_sizes sizes = sizes_at(ro, index);
    SL_EACH (set, ro->sets)
        if (set != ro->current && set != ro->stable && set->pods.available)
            return false;
    /* Short of all its pods, the canary may not be able to displace all that it will. */
    if (ro->spec.canary.has_threshold)
        return canary_is_up(ro, sizes.current) && rollout_resize_is_idle(ro, sizes);
    return canary_is_up(ro, sizes.current) && is_at(&ro->current->pods, sizes.current) &&
           is_at(&ro->stable->pods, sizes.stable);
}

static void parse_weight(sl_field *weight, sl_step *step)
{
    step->weight = sl_field_int(weight, NULL, 0, 0, 100);
}

static sl_step_result run_weight(sl_step_runner *runner, size_t index)
{
    return (sl_step_result){weight_is_reached(runner->context, index) ? SL_STEP_PASSED
                                                                      : SL_STEP_RUNNING};
}

static const char *describe_weight(sl_arena *arena, const sl_step *step)
{
    return sl_arena_format(arena, "setWeight: %" PRId64, step->weight);
}

const sl_step_type rollout_set_weight_step = {"setWeight", parse_weight, run_weight,
                                              describe_weight};

/* ---- Steps. */

static const char *step_name(const rollout_context *ro, size_t index)
{
    const rollout_canary_spec *canary = &ro->spec.canary;
    const char *what = sl_step_describe(ro->pass->arena, &canary->steps.items[index]);
    return sl_sprintf(ro->pass, "step %zu/%zu (%s)", index + 1, canary->steps.count, what);
}

/* Acts on a verdict that stops the release, and says whether it was one. */
static bool stops(rollout_context *ro, sl_step_verdict verdict, const char *why)
{
    if (verdict == SL_STEP_FAILED)
        rollout_release_abort(ro, why);
    if (verdict == SL_STEP_INCONCLUSIVE) {
        ro->goal.waiting_for = why;
        if (!ro->status.inconclusive_ms)
            ro->status.inconclusive_ms = ro->pass->now_ms;
    }
    return verdict == SL_STEP_FAILED || verdict == SL_STEP_INCONCLUSIVE;
}

/* True until its run exists, which the server may refuse. */
static bool follow_background(rollout_context *ro)
{
    sl_analysis_start start = {ro->spec.canary.analysis, ro->runner.run_prefix,
                               sl_pack(ro->pass, "{s:s}", "rollout-type", "Background"), true};
    sl_step_result result = sl_analysis_follow(&ro->runner, &ro->status.background, &start);
    const char *state = sl_sprintf(ro->pass, "background analysis: %s", result.message);
    stops(ro, result.verdict, state);
    if (!ro->status.background.name)
        ro->goal.waiting_for = state;
    if (result.starting)
        ro->goal.deadline = ROLLOUT_DEADLINE_OFF;
    return result.starting;
}

/* When the release first had only its background analysis to wait for. */
SL_MEMO_SLOT(ready_since_ms, int64_t, NULL)

/* Whether the release may move past its current step, or past the last one to its promotion. */
static bool may_move_on(rollout_context *ro, int64_t since_ms)
{
    sl_pass *pass = ro->pass;
    if (!canary_is_up(ro, sizes_at(ro, ro->status.step).current))
        return false;
    const sl_object *run = sl_analysis_own_run(pass, ro->status.background.name);
    const char *overdue = run ? sl_analysis_overdue(pass, run, since_ms) : NULL;
    if (!overdue)
        return true;
    *ready_since_ms(pass) = since_ms;
    ro->goal.waiting_for = sl_sprintf(pass, "waiting for the background analysis: %s", overdue);
    ro->goal.deadline = ROLLOUT_DEADLINE_OFF;
    return false;
}

/* Whether the current step has passed. */
static bool run_step(rollout_context *ro)
{
    size_t index = ro->status.step;
    const sl_step *step = &ro->runner.steps.items[index];
    sl_step_result result = sl_step_poll(&ro->runner, index);
    if (result.verdict == SL_STEP_PASSED || step->type == &rollout_set_weight_step)
        return result.verdict == SL_STEP_PASSED;
    const char *state = step_name(ro, index);
    if (result.message)
        state = sl_sprintf(ro->pass, "%s: %s", state, result.message);
    ro->goal.waiting_for = state;
    if (step->type->untimed)
        ro->goal.deadline = ROLLOUT_DEADLINE_OFF;
    else if (result.answered)
        ro->goal.deadline = result.waiting ? ROLLOUT_DEADLINE_HELD : ROLLOUT_DEADLINE_RESUME;
    stops(ro, result.verdict, state);
    return false;
}

/* `promote` clears the pauses and leaves controllerPause. It ends a pause step, and has an
 * inconclusive analysis run again. */
static void resume(rollout_context *ro)
{
    rollout_status *status = &ro->status;
    if (rollout_status_has_pause(&ro->was) || ro->restarted_steps)
        return;
    if (status->background.phase == SL_ANALYSIS_INCONCLUSIVE)
        sl_analysis_drop(&ro->runner, &status->background);
    if (ro->runner.state.analysis.phase == SL_ANALYSIS_INCONCLUSIVE)
        sl_step_runner_leave_step(&ro->runner);
    if (!status->controller_pause)
        return;
    sl_emit_event(ro->pass, SL_NORMAL, "RolloutResumed", "Rollout is resumed by a promotion");
    if (status->step < ro->runner.steps.count &&
        ro->runner.steps.items[status->step].type == &sl_pause_step)
        status->step++;
}

static bool is_held(const rollout_context *ro)
{
    return ro->status.abort || ro->status.inconclusive_ms || ro->spec.paused;
}

/* Starts the background analysis if it is due. True if so, for no step from startingStep on may go
 * unwatched. */
static bool background_is_starting(rollout_context *ro)
{
    const rollout_canary_spec *canary = &ro->spec.canary;
    return canary->analysis && !ro->status.background.name &&
           ro->status.step >= canary->starting_step && follow_background(ro);
}

/* A release that is held passes no step, but an analysis that is under way may still fail it. */
static void follow_held_analysis(rollout_context *ro)
{
    if (ro->runner.state.analysis.name && ro->status.step < ro->runner.steps.count)
        run_step(ro);
}

/* True while a background analysis is due and has no run. */
static bool run_steps(rollout_context *ro, int64_t since_ms)
{
    rollout_status *status = &ro->status;
    resume(ro);
    sl_step_runner_skip(&ro->runner, status->step, "the step was skipped");
    if (!ro->spec.canary.analysis)
        sl_analysis_drop(&ro->runner, &status->background);
    bool unwatched = status->background.name && follow_background(ro);

    if (is_held(ro) && !status->abort)
        follow_held_analysis(ro);
    while (!unwatched && !is_held(ro)) {
        unwatched = background_is_starting(ro);
        if (unwatched || status->step == ro->runner.steps.count || !run_step(ro) ||
            !may_move_on(ro, since_ms))
            break;
        sl_step_runner_leave_step(&ro->runner);
        sl_emit_event(ro->pass, SL_NORMAL, "RolloutStepCompleted", "Rollout %s completed",
                      step_name(ro, status->step++));
    }
    return unwatched;
}

static void skip_steps(rollout_context *ro, const char *reason)
{
    ro->status.step = ro->runner.steps.count;
    ro->status.inconclusive_ms = 0;
    sl_step_runner_skip(&ro->runner, SIZE_MAX, reason);
    sl_analysis_drop(&ro->runner, &ro->status.background);
}

/* Returns as run_steps() does. */
static bool advance(rollout_context *ro)
{
    rollout_status *status = &ro->status;
    size_t count = ro->runner.steps.count;
    const char *shortcut = status->promote_full ? "Full promotion requested" : ro->shortcut;
    int64_t since_ms = *ready_since_ms(ro->pass) ? *ready_since_ms(ro->pass) : ro->pass->now_ms;
    *ready_since_ms(ro->pass) = 0;
    if (shortcut)
        skip_steps(ro, shortcut);
    else if (run_steps(ro, since_ms))
        return true;

    if (ro->current != ro->stable && status->step == count && !is_held(ro) &&
        may_move_on(ro, since_ms)) {
        rollout_release_promote(
            ro, sl_or(shortcut, sl_sprintf(ro->pass, "Completed all %zu canary steps", count)));
        skip_steps(ro, "the release is complete");
    }
    return false;
}

/* ---- The goal. */

static void route(rollout_context *ro, const char *service, const sl_replica_set *set)
{
    if (service)
        *SL_PUSH(ro->pass->arena, ro->goal.service_targets) =
            (rollout_service_target){service, set};
}

void rollout_canary_decide(rollout_context *ro)
{
    const rollout_canary_spec *canary = &ro->spec.canary;
    bool unwatched = !ro->status.abort && advance(ro);

    bool aborted = ro->status.abort;
    int64_t replicas = ro->spec.replicas, present = ro->current->pods.requested;
    ro->goal.sizes = aborted ? (sl_split_sizes){0, replicas} : sizes_at(ro, ro->status.step);
    if (unwatched && ro->goal.sizes.current > present)
        ro->goal.sizes = (sl_split_sizes){present, replicas - present};
    ro->goal.frozen = ro->spec.paused || ro->status.inconclusive_ms;
    ro->current->metadata = canary->canary_metadata;
    ro->stable->metadata = canary->stable_metadata;
    route(ro, canary->stable_service, ro->stable);
    route(ro, canary->canary_service, aborted ? ro->stable : ro->current);
}
