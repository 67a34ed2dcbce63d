/* The canary strategy: a list of steps, in which a weight is a share of the pods. */
#include <inttypes.h>

#include "base/json.h"
#include "plan/rollout/release.h"
#include "plan/rollout/resize.h"
#include "plan/rollout/strategy/canary_spec.h"
#include "plan/rollout/strategy/canary_validation.h"
#include "plan/rollout/strategy/strategy.h"
#include "plan/step/analysis_step.h"
#include "plan/step/analysis_template.h"

static const rollout_canary_spec *canary_of(const rollout_observed *seen)
{
    return seen->spec.strategy_spec;
}

/* ---- Checking. */

static int check_analysis(const rollout_observed *seen, sl_field *block, bool background,
                          sl_error *err)
{
    const sl_replica_set *stable = seen->stable ? seen->stable : seen->current;
    sl_analysis_use use = {block->value, stable->hash, seen->current->hash, background,
                           .ahead = true};
    json_t *spec = NULL;
    int r = sl_analysis_spec_build(seen->pass, &use, &spec, err);
    const char *problem =
        sl_unwatchable(seen->pass, sl_ref_in_namespace(seen->pass, &sl_kind_analysis_run, NULL));
    if (r == 0 && problem)
        r = sl_error_set(err, -EAGAIN, "cannot read AnalysisRuns: %s", problem);
    return r < 0 ? sl_error_wrap(err, r, "%s", sl_field_path(block)) : 0;
}

/* Whether every analysis could be started. */
static int check(const rollout_observed *seen, sl_error *err)
{
    sl_field *background = canary_of(seen)->analysis;
    int r = background ? check_analysis(seen, background, true, err) : 0;
    SL_EACH (step, seen->spec.steps)
        if (r == 0 && step->type == &sl_analysis_step)
            r = check_analysis(seen, step->analysis, false, err);
    return r;
}

/* ---- Weights and the goal. */

static sl_bounds bounds_of(const rollout_observed *seen)
{
    const rollout_canary_spec *canary = canary_of(seen);
    return sl_bounds_for(seen->spec.replicas, canary->max_surge, canary->max_unavailable);
}

/* The weight at a step, and 100 past the last. */
static int64_t weight_at(sl_steps steps, size_t index)
{
    if (index >= steps.count)
        return 100;
    for (size_t i = index + 1; i-- > 0;)
        if (steps.items[i].type == &rollout_set_weight_step)
            return steps.items[i].weight;
    return 0;
}

static sl_split_sizes split_at(const rollout_observed *seen, size_t index)
{
    return sl_split_for(bounds_of(seen), weight_at(seen->spec.steps, index));
}

static void add_service(sl_arena *arena, rollout_goal *goal, const char *service,
                        const sl_replica_set *set)
{
    if (service)
        *SL_PUSH(arena, goal->services) = (rollout_service_target){service, set};
}

static rollout_goal goal_for(const rollout_context *ro, sl_split_sizes split)
{
    const rollout_canary_spec *canary = canary_of(ro->seen);
    const sl_replica_set *current = ro->seen->current;
    sl_arena *arena = ro->pass->arena;
    bool aborted = ro->status.abort, promoted = rollout_is_promoted(ro);

    rollout_goal goal = {.bounds = bounds_of(ro->seen)};
    if (!promoted)
        *SL_PUSH(arena, goal.sets) =
            (rollout_set_target){current, split.current, aborted, canary->canary_metadata};
    *SL_PUSH(arena, goal.sets) =
        (rollout_set_target){ro->stable, promoted ? goal.bounds.replicas : split.stable,
                             .metadata = canary->stable_metadata};
    add_service(arena, &goal, canary->stable_service, ro->stable);
    add_service(arena, &goal, canary->canary_service, aborted ? ro->stable : current);
    return goal;
}

static rollout_goal goal(const rollout_context *ro)
{
    int64_t replicas = ro->seen->spec.replicas, present = ro->seen->current->requested;
    sl_split_sizes split =
        ro->status.abort ? (sl_split_sizes){0, replicas} : split_at(ro->seen, ro->status.step);
    if (ro->wait.holds_growth && split.current > present)
        split = (sl_split_sizes){present, replicas - present};
    return goal_for(ro, split);
}

/* ---- The setWeight step. */

/* How many of the canary's pods must be available when it is to have `size`. */
static int64_t pods_needed(const rollout_observed *seen, int64_t size)
{
    const rollout_canary_spec *canary = canary_of(seen);
    return canary->has_threshold ? SL_MIN(sl_int_or_percent_of(canary->threshold, size, true), size)
                                 : size;
}

static bool canary_is_up(const rollout_observed *seen, int64_t size)
{
    return seen->current->object &&
           sl_replica_set_serving(seen->current) >= pods_needed(seen, size);
}

static bool has_size(const sl_replica_set *set, int64_t size)
{
    return set->requested == size && set->existing == size;
}

static bool weight_is_reached(const rollout_context *ro, size_t index)
{
    const rollout_observed *seen = ro->seen;
    sl_split_sizes split = split_at(seen, index);
    SL_EACH (set, seen->sets)
        if (set != seen->current && set != ro->stable && set->available)
            return false;
    if (!canary_is_up(seen, split.current))
        return false;
    if (!canary_of(seen)->has_threshold)
        return has_size(seen->current, split.current) && has_size(ro->stable, split.stable);
    /* With only some of its pods available, the canary may not yet displace all the stable pods
     * that it will. It is enough that nothing more can be resized now. */
    rollout_goal wanted = goal_for(ro, split);
    return rollout_sizes_at_rest(rollout_resize(seen, &wanted));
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

/* ---- Going through the steps. */

/* A measurement that falls due while the release already waits holds it only once it is this late.
 * Otherwise several metrics could take turns in holding it for ever. */
#define MEASUREMENT_GRACE_MS (5 * SL_SECOND)

/* One call of advance(). */
typedef struct walk {
    rollout_context *ro;
    rollout_wait wait;
    int64_t ready_ms; /* since when the release has had only its background analysis to wait for */
} walk;

SL_MEMO_SLOT(ready_since_ms, int64_t, NULL)

static const char *step_name(const rollout_context *ro)
{
    return sl_step_name(ro->pass->arena, ro->seen->spec.steps, ro->status.step);
}

/* NULL past the last. */
static const sl_step *current_step(const rollout_context *ro)
{
    sl_steps steps = ro->seen->spec.steps;
    return ro->status.step < steps.count ? &steps.items[ro->status.step] : NULL;
}

static bool is_held(const rollout_context *ro)
{
    return ro->status.abort || rollout_is_frozen(ro);
}

/* A failure aborts the release, and an inconclusive analysis pauses it. */
static void act_on_verdict(walk *w, sl_step_verdict verdict, const char *message)
{
    rollout_context *ro = w->ro;
    if (verdict == SL_STEP_FAILED)
        rollout_release_abort(ro, message);
    if (verdict == SL_STEP_INCONCLUSIVE) {
        w->wait.message = message;
        if (!ro->status.inconclusive_ms)
            ro->status.inconclusive_ms = ro->pass->now_ms;
    }
}

/* Starts or follows the background analysis. The canary is held until its run exists, which the
 * server may refuse. */
static void follow_background(walk *w)
{
    rollout_context *ro = w->ro;
    sl_analysis_start start = {
        canary_of(ro->seen)->analysis, ro->runner.run_prefix,
        sl_pack(ro->pass, "{s:s}", SL_ANALYSIS_TYPE_LABEL, SL_ANALYSIS_TYPE_BACKGROUND), true};
    sl_step_result result = sl_analysis_follow(&ro->runner, &ro->status.background, &start);
    const char *message = sl_sprintf(ro->pass, "background analysis: %s", result.message);
    act_on_verdict(w, result.verdict, message);
    if (result.starting)
        w->wait =
            (rollout_wait){message, result.stuck ? ROLLOUT_DEADLINE_RUNS : ROLLOUT_DEADLINE_OFF,
                           .holds_growth = true};
}

/* Whether the release may move past its current step, or past the last one to its promotion: the
 * canary's pods are available, and its background analysis is up to date. */
static bool may_move_on(walk *w)
{
    rollout_context *ro = w->ro;
    const rollout_observed *seen = ro->seen;
    int64_t size = split_at(seen, ro->status.step).current;
    if (!canary_is_up(seen, size)) {
        if (current_step(ro))
            w->wait.message = sl_sprintf(
                ro->pass,
                "%s is over, but only %" PRId64 " of %" PRId64 " canary pods are available",
                step_name(ro), sl_replica_set_serving(seen->current), size);
        return false;
    }

    const sl_object *run = sl_analysis_own_run(ro->pass, ro->status.background.name);
    int64_t due_by_ms = SL_MAX(w->ready_ms, ro->pass->now_ms - MEASUREMENT_GRACE_MS);
    const char *overdue = run ? sl_analysis_overdue(ro->pass, run, due_by_ms) : NULL;
    if (!overdue)
        return true;
    *ready_since_ms(ro->pass) = w->ready_ms;
    w->wait.message = sl_sprintf(ro->pass, "waiting for the background analysis: %s", overdue);
    w->wait.deadline = ROLLOUT_DEADLINE_OFF;
    return false;
}

/* Starts or continues the current step, and acts on any verdict but a pass. */
static sl_step_result poll_step(walk *w)
{
    rollout_context *ro = w->ro;
    const sl_step *step = current_step(ro);
    sl_step_result result = sl_step_poll(&ro->runner, ro->status.step);
    if (result.verdict == SL_STEP_PASSED || step->type == &rollout_set_weight_step)
        return result;

    w->wait.message = result.message ? sl_sprintf(ro->pass, "%s: %s", step_name(ro), result.message)
                                     : step_name(ro);
    if (result.stuck)
        w->wait.deadline = ROLLOUT_DEADLINE_RUNS;
    else if (step->type->untimed)
        w->wait.deadline = ROLLOUT_DEADLINE_OFF;
    else if (result.answered)
        w->wait.deadline = result.waiting ? ROLLOUT_DEADLINE_HELD : ROLLOUT_DEADLINE_RUNS;
    else
        w->wait.deadline = ROLLOUT_DEADLINE_UNCHANGED;
    act_on_verdict(w, result.verdict, w->wait.message);
    return result;
}

static void leave_step(rollout_context *ro, bool passed)
{
    sl_step_runner_leave_step(&ro->runner);
    sl_emit_event(ro->pass, SL_NORMAL, "RolloutStepCompleted", "Rollout %s %s", step_name(ro),
                  passed ? "completed" : "was skipped or cut short");
    ro->status.passed.passed[ro->status.step++] = passed;
}

/* Returns whether the release has moved past the current step. */
static bool try_step(walk *w)
{
    sl_step_result result = poll_step(w);
    if (result.verdict != SL_STEP_PASSED)
        return false;
    if (!may_move_on(w)) {
        w->wait.pause_is_over = true;
        return false;
    }
    leave_step(w->ro, !result.skipped);
    return true;
}

/* `promote` clears the pauses and leaves controllerPause. It ends a pause step, and has an
 * inconclusive analysis run again. */
static void resume_if_promoted(rollout_context *ro)
{
    rollout_status *status = &ro->status;
    if (rollout_status_has_pause(&ro->seen->stored) || ro->restarted_steps)
        return;
    if (status->background.phase == SL_ANALYSIS_INCONCLUSIVE)
        sl_analysis_drop(&ro->runner, &status->background);
    if (ro->runner.state.analysis.phase == SL_ANALYSIS_INCONCLUSIVE)
        sl_step_runner_leave_step(&ro->runner);
    if (!status->controller_pause)
        return;
    sl_emit_event(ro->pass, SL_NORMAL, "RolloutResumed", "Rollout is resumed by a promotion");
    const sl_step *step = current_step(ro);
    if (step && step->type == &sl_pause_step)
        leave_step(ro, step->pause_ms == SL_PAUSE_FOR_EVER);
}

/* While plugins refuse what lies ahead, or have yet to say, only a step that has begun goes on. */
static bool may_begin(walk *w, const sl_validation *check)
{
    rollout_context *ro = w->ro;
    const char *hold = sl_validation_hold(check);
    if (!hold || sl_step_has_begun(&ro->runner, ro->status.step))
        return true;
    w->wait = (rollout_wait){hold, .holds_growth = true, .holds_sizes = !check->refusal};
    ro->refusal = check->refusal;
    return false;
}

static void run_steps(walk *w)
{
    rollout_context *ro = w->ro;
    const rollout_canary_spec *canary = canary_of(ro->seen);
    rollout_status *status = &ro->status;
    resume_if_promoted(ro);
    sl_step_runner_skip(&ro->runner, status->step, "the step was skipped");
    if (!canary->analysis)
        sl_analysis_drop(&ro->runner, &status->background);
    if (status->background.name)
        follow_background(w);

    /* A paused release passes no step, but an analysis that is under way may still fail it. */
    if (is_held(ro) && !status->abort && ro->runner.state.analysis.name && current_step(ro))
        poll_step(w);
    sl_validation check = rollout_canary_validate(ro, canary);
    status->refusal = check.record;
    while (!is_held(ro) && !w->wait.holds_growth && may_begin(w, &check)) {
        if (canary->analysis && !status->background.name && status->step >= canary->starting_step)
            follow_background(w);
        /* No step begins for a ReplicaSet that the server may yet refuse to create. */
        if (w->wait.holds_growth || !ro->seen->current->object || !current_step(ro) || !try_step(w))
            break;
    }
}

static void skip_steps(rollout_context *ro, const char *reason)
{
    ro->status.step = ro->seen->spec.steps.count;
    ro->status.inconclusive_ms = 0;
    ro->status.refusal = NULL;
    sl_step_runner_skip(&ro->runner, SIZE_MAX, reason);
    sl_analysis_drop(&ro->runner, &ro->status.background);
}

static rollout_wait advance(rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    walk w = {ro, .ready_ms = *ready_since_ms(pass) ? *ready_since_ms(pass) : pass->now_ms};
    *ready_since_ms(pass) = 0;
    const char *shortcut = ro->status.promote_full ? "Full promotion requested" : ro->shortcut;
    if (shortcut)
        skip_steps(ro, shortcut);
    else
        run_steps(&w);

    if (!rollout_is_promoted(ro) && !current_step(ro) && !is_held(ro) && !w.wait.holds_growth &&
        may_move_on(&w)) {
        rollout_release_promote(ro,
                                sl_or(shortcut, sl_sprintf(pass, "Completed all %zu canary steps",
                                                           ro->seen->spec.steps.count)));
        skip_steps(ro, "the release is complete");
    }
    return w.wait;
}

/* ---- status.canary */

#define STEP_RUN "currentStepAnalysisRunStatus"
#define BACKGROUND_RUN "currentBackgroundAnalysisRunStatus"
#define PLUGIN_ENTRIES "stepPluginStatuses"

static void read_status(const json_t *stored, rollout_status *status)
{
    const json_t *canary = sl_json_at(stored, "canary");
    status->runner.analysis = sl_analysis_record_read(sl_json_at(canary, STEP_RUN));
    status->background = sl_analysis_record_read(sl_json_at(canary, BACKGROUND_RUN));
    status->runner.plugins = sl_json_at(canary, PLUGIN_ENTRIES);
}

static void write_status(json_t *stored, const rollout_status *status)
{
    json_t *canary = sl_json_ensure(stored, "canary");
    sl_analysis_record_write(canary, STEP_RUN, status->runner.analysis);
    sl_analysis_record_write(canary, BACKGROUND_RUN, status->background);
    sl_json_set(canary, PLUGIN_ENTRIES, status->runner.plugins);
}

const rollout_strategy rollout_canary = {
    "canary", rollout_canary_parse, check, advance, goal, read_status, write_status,
};
