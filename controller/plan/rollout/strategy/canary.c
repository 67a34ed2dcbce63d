/* The canary strategy: a release goes through a list of steps. */
#include <inttypes.h>

#include "base/json.h"
#include "plan/rollout/experiment_step.h"
#include "plan/rollout/release.h"
#include "plan/rollout/strategy/analysis_check.h"
#include "plan/rollout/strategy/canary_goal.h"
#include "plan/rollout/strategy/canary_spec.h"
#include "plan/rollout/strategy/canary_validation.h"
#include "plan/rollout/strategy/strategy.h"
#include "plan/step/analysis_step.h"

/* Whether every analysis and experiment could be started. */
static int check(const rollout_observed *seen, sl_error *err)
{
    int r = rollout_analysis_check(seen, rollout_canary_of(seen)->analysis, true, err);
    SL_EACH (step, seen->spec.steps) {
        if (r == 0 && step->type == &sl_analysis_step)
            r = rollout_analysis_check(seen, step->analysis, false, err);
        if (r == 0 && step->type == &rollout_experiment_step)
            r = rollout_experiment_check(seen, step, err);
    }
    return r;
}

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

static void act_on_verdict(walk *w, sl_step_verdict verdict, const char *message)
{
    rollout_release_judge(w->ro, verdict, message);
    if (verdict == SL_STEP_INCONCLUSIVE)
        w->wait.message = message;
}

/* Starts or follows the background analysis. The canary is held until its run exists, which the
 * server may refuse. */
static void follow_background(walk *w)
{
    rollout_context *ro = w->ro;
    sl_analysis_start start = {
        rollout_canary_of(ro->seen)->analysis, ro->runner.run_prefix,
        sl_pack(ro->pass, "{s:s}", SL_ANALYSIS_TYPE_LABEL, SL_ANALYSIS_TYPE_BACKGROUND), true};
    sl_step_result result = sl_analysis_follow(&ro->runner, &ro->status.background, &start);
    const char *message = sl_sprintf(ro->pass, "background analysis: %s", result.message);
    act_on_verdict(w, result.verdict, message);
    if (result.starting)
        w->wait =
            (rollout_wait){message, result.stuck ? ROLLOUT_DEADLINE_RUNS : ROLLOUT_DEADLINE_OFF,
                           .holds_growth = true};
}

static bool waits_for_traffic(walk *w)
{
    rollout_wait wait = rollout_canary_traffic_wait(w->ro);
    if (!wait.on_traffic)
        return false;
    wait.message = current_step(w->ro) ? step_name(w->ro) : NULL;
    w->wait = wait;
    return true;
}

/* Whether the release may move past its current step, or past the last one to its promotion: the
 * canary's pods are available and have their traffic, and its background analysis is up to date. */
static bool may_move_on(walk *w)
{
    rollout_context *ro = w->ro;
    const rollout_observed *seen = ro->seen;
    if (!rollout_canary_is_up(ro)) {
        if (current_step(ro))
            w->wait.message = sl_sprintf(
                ro->pass,
                "%s is over, but only %" PRId64 " of %" PRId64 " canary pods are available",
                step_name(ro), sl_replica_set_serving(seen->current), rollout_canary_size(ro));
        return false;
    }
    if (waits_for_traffic(w))
        return false;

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
    if (result.verdict == SL_STEP_PASSED || rollout_canary_step_shapes(step))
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

/* Whether the canary is to have pods, and its destination has others. */
static bool is_unseen(const rollout_context *ro)
{
    return ro->seen->spec.routing && rollout_canary_size(ro) &&
           !sl_equal(ro->status.split.canary.hash, ro->seen->current->hash);
}

/* Returns whether the release has moved past the current step. */
static bool try_step(walk *w)
{
    sl_step_result result = poll_step(w);
    if (result.verdict != SL_STEP_PASSED)
        return false;
    /* The analysis may have measured the stable pods. */
    if (is_unseen(w->ro))
        sl_analysis_drop(&w->ro->runner, &w->ro->runner.state.analysis);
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

/* No step begins while a router is at fault, and none that would look at the canary while the split
 * is not verified or does not lead to it. */
static bool routers_hold(walk *w)
{
    const rollout_context *ro = w->ro;
    const sl_step *step = current_step(ro);
    /* The spec that brought the template may have brought a config that a router will refuse. */
    if (!ro->seen->current->requested && !ro->status.split.verified && waits_for_traffic(w)) {
        w->wait.holds_growth = true;
        return true;
    }
    bool looks = step && !rollout_canary_step_shapes(step) && step->type != &sl_pause_step;
    return (ro->routers.fault || (looks && (!ro->status.split.verified || is_unseen(ro)))) &&
           waits_for_traffic(w);
}

/* While plugins refuse what lies ahead, or have yet to say, only a step that has begun goes on. */
static bool may_begin(walk *w, const sl_validation *check)
{
    rollout_context *ro = w->ro;
    const char *hold = sl_validation_hold(check);
    if (sl_step_has_begun(&ro->runner, ro->status.step))
        return true;
    if (!hold)
        return !routers_hold(w);
    w->wait = (rollout_wait){hold, .holds_growth = true, .holds_sizes = !check->refusal};
    ro->refusal = check->refusal;
    return false;
}

static void run_steps(walk *w)
{
    rollout_context *ro = w->ro;
    const rollout_canary_spec *canary = rollout_canary_of(ro->seen);
    rollout_status *status = &ro->status;
    resume_if_promoted(ro);
    sl_step_runner_skip(&ro->runner, status->step, "the step was skipped");
    if (!canary->analysis)
        sl_analysis_drop(&ro->runner, &status->background);
    if (status->background.name)
        follow_background(w);

    /* A paused release passes no step, but an analysis that is under way may still fail it. */
    if (is_held(ro) && !status->abort &&
        (ro->runner.state.analysis.name || ro->runner.state.experiment) && current_step(ro))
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
    const char *shortcut = rollout_shortcut(ro);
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
    if (rollout_is_promoted(ro))
        waits_for_traffic(&w);
    return w.wait;
}

/* ---- status.canary */

#define STEP_RUN "currentStepAnalysisRunStatus"
#define BACKGROUND_RUN "currentBackgroundAnalysisRunStatus"
#define EXPERIMENT "currentExperiment"

static void read_status(const json_t *stored, rollout_status *status)
{
    const json_t *canary = sl_json_at(stored, "canary");
    status->runner.analysis = sl_analysis_record_read(sl_json_at(canary, STEP_RUN));
    status->background = sl_analysis_record_read(sl_json_at(canary, BACKGROUND_RUN));
    status->runner.experiment = sl_or(sl_json_str(canary, EXPERIMENT), NULL);
}

static void write_status(json_t *stored, const rollout_status *status)
{
    json_t *canary = sl_json_ensure(stored, "canary");
    sl_analysis_record_write(canary, STEP_RUN, status->runner.analysis);
    sl_analysis_record_write(canary, BACKGROUND_RUN, status->background);
    sl_json_set_str(canary, EXPERIMENT, status->runner.experiment);
}

const rollout_strategy rollout_canary = {
    "canary", ROLLOUT_PAUSE_STEP,  rollout_canary_parse, check,        NULL,
    advance,  rollout_canary_goal, read_status,          write_status,
};
