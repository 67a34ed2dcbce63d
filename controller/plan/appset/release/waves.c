#include "plan/appset/release/waves.h"

#include "base/clock.h"
#include "plan/appset/release/abort.h"
#include "plan/appset/release/app_state.h"
#include "plan/appset/release/gates.h"
#include "plan/appset/release/messages.h"
#include "plan/appset/release/slots.h"
#include "plan/appset/release/state.h"

#define CONFIRM_MS SL_MINUTE
/* Whoever sees RolledBack should find the gates undone, unless that takes longer than this. */
#define UNDO_GRACE_MS (10 * SL_SECOND)

static void transition(appset_plan *plan, appset_event event)
{
    bool was_reversed = appset_reversed(&plan->release);
    event.at_ms = plan->pass->now_ms;
    appset_release_transition(plan->pass->arena, &plan->release, event);
    if (appset_reversed(&plan->release) != was_reversed)
        appset_judge(plan);
}

/* ---- Failing. */

/* Where onFailure sends a release that fails. Its id is NULL if the release is to halt. */
static appset_release_ref target_on_failure(const appset_plan *plan)
{
    const appset_selection *selected = plan->selected;
    bool possible = plan->strategy.rolls_back && selected->stable &&
                    !appset_cannot_return_to(plan->pass, selected->stable, selected->snapshot);
    return possible ? plan->release.stable : (appset_release_ref){0};
}

static void fail(appset_plan *plan, size_t wave, const char *cause)
{
    transition(plan, (appset_event){APPSET_EVENT_FAIL, .release = target_on_failure(plan),
                                    .cause = cause, .wave = wave});
}

static void look_for_failure(appset_plan *plan)
{
    size_t open = plan->release.wave;
    if (plan->release.requests.abort) {
        fail(plan, open, appset_describe_abort(plan));
        return;
    }
    for (size_t wave = 0; wave <= open; wave++)
        SL_EACH (member, plan->waves[wave])
            if ((*member)->verdict.failed) {
                fail(plan, wave,
                     sl_sprintf(plan->pass, "wave %zu, %s: %s", wave + 1, (*member)->app->name,
                                (*member)->verdict.why));
                return;
            }
}

/* After an outage, a wave that had finished in time gets a while to confirm that. */
static bool is_confirming(const appset_plan *plan)
{
    SL_EACH (member, plan->members)
        if (member->verdict.unconfirmed)
            return !sl_wait_until(plan->pass, plan->pass->watching_since_ms + CONFIRM_MS);
    return false;
}

static void check_timeout(appset_plan *plan, const char *gate)
{
    const appset_release *release = &plan->release;
    const appset_wave_record *record = &release->waves.items[release->wave];
    int64_t timeout_ms = plan->strategy.waves.items[release->wave].timeout_ms;
    if (timeout_ms && !release->paused_ms && !plan->in->waiting && !is_confirming(plan) &&
        sl_wait_until(plan->pass, record->started_ms + record->paused_for_ms + timeout_ms))
        fail(plan, release->wave,
             sl_sprintf(plan->pass, "timed out after %s at %s", sl_duration_format(timeout_ms).text,
                        appset_describe_wait(plan, gate)));
}

/* ---- Forwards. */

static bool may_go_on(const appset_plan *plan)
{
    return plan->selected->up_to_date && !plan->selected->just_begun && !plan->release.paused_ms &&
           !plan->hold;
}

/* A release that gives no Application anything new, as when it only adds a cluster, takes the place
 * of the stable one in the history. A rollback to that would change nothing. */
static appset_release_ref release_it_extends(const appset_plan *plan)
{
    size_t kept = 0;
    SL_EACH (member, plan->members) {
        if (!member->released || !member->fallback)
            continue;
        if (member->released->spec != member->fallback->spec || appset_changes(member))
            return (appset_release_ref){0};
        kept++;
    }
    return kept ? plan->release.stable : (appset_release_ref){0};
}

/* Takes the open wave as far as it goes, and then the next. Returns the gate that it stops at. */
static appset_gate_result pass_waves(appset_plan *plan)
{
    appset_release *release = &plan->release;
    size_t unhealthy = appset_first_unhealthy_wave(plan);
    for (;; release->wave++) {
        appset_wave_record *record = &release->waves.items[release->wave];
        bool healthy = unhealthy > release->wave, clear = healthy && may_go_on(plan);
        if (record->phase == APPSET_WAVE_WAITING) {
            record->phase = APPSET_WAVE_PROGRESSING;
            record->started_ms = plan->pass->now_ms;
        }
        if (record->phase == APPSET_WAVE_PROGRESSING && !clear)
            break;

        record->phase = APPSET_WAVE_GATING;
        appset_gate_result gate = appset_gates_run(plan, clear, healthy);
        if (gate.verdict != SL_STEP_PASSED)
            return gate;
        if (!healthy)
            break;
        record->phase = record->applications ? APPSET_WAVE_PASSED : APPSET_WAVE_SKIPPED;
        if (!clear)
            break;
        if (release->wave + 1 == release->waves.count) {
            transition(plan,
                       (appset_event){APPSET_EVENT_FINISH, .release = release_it_extends(plan)});
            break;
        }
    }
    return (appset_gate_result){SL_STEP_RUNNING};
}

/* Returns the message of the gate that the release waits at, or NULL. */
static const char *go_forwards(appset_plan *plan)
{
    appset_release *release = &plan->release;
    if (!plan->selected->just_begun)
        look_for_failure(plan);
    if (!appset_under_way(release))
        return NULL;

    /* A release that no Application can get would otherwise finish, and become the stable one. */
    bool frozen = appset_all_are_left_out(plan);
    size_t was_open = release->wave;
    sl_validation check = appset_gates_validate(plan);
    release->refusal = check.record;
    plan->hold = sl_validation_hold(&check);
    appset_gate_result gate = frozen ? (appset_gate_result){SL_STEP_RUNNING} : pass_waves(plan);
    if (!gate.message && plan->hold) {
        gate.message = plan->hold;
        sl_validation_announce(plan->pass, check.refusal, plan->in->stored.message);
    }
    if (gate.verdict == SL_STEP_FAILED)
        fail(plan, release->wave, gate.message);
    else if (release->wave > was_open) /* after a retry, a wave may open with a failed member */
        look_for_failure(plan);
    if (appset_under_way(release) && !frozen)
        check_timeout(plan, gate.message);

    bool paused = release->paused_ms || gate.verdict == SL_STEP_PAUSED ||
                  gate.verdict == SL_STEP_INCONCLUSIVE;
    if (appset_under_way(release))
        transition(plan, (appset_event){paused ? APPSET_EVENT_PAUSE : APPSET_EVENT_RESUME});
    return gate.message;
}

/* A wave may be given the release while all before it are Healthy on it: now, and not merely when
 * they passed their gates. */
static void fill_slots_forwards(appset_plan *plan)
{
    const appset_release *release = &plan->release;
    bool open = may_go_on(plan) && !appset_has_stopped(release);
    size_t last = SL_MIN(release->wave, appset_first_unhealthy_wave(plan));
    for (size_t wave = 0; wave < release->waves.count; wave++)
        appset_fill_slots(plan, wave, open && wave <= last);
}

/* ---- Backwards. */

/* onFailure may have become Rollback since the release halted. */
static void roll_back_if_wanted(appset_plan *plan)
{
    appset_release_ref target = target_on_failure(plan);
    if (target.id && !plan->release.rollback.from)
        transition(plan, (appset_event){APPSET_EVENT_ROLL_BACK, .release = target});
}

static void end_rollback_if_over(appset_plan *plan, bool gates_undone)
{
    bool all_back = appset_first_unhealthy_wave(plan) == plan->release.waves.count;
    if (plan->fallback && all_back &&
        (gates_undone ||
         sl_wait_until(plan->pass, plan->release.rollback.started_ms + UNDO_GRACE_MS)))
        transition(plan, (appset_event){APPSET_EVENT_ROLLED_BACK});
    else if (!plan->fallback || plan->release.requests.end_rollback)
        transition(plan, (appset_event){APPSET_EVENT_GIVE_UP});
}

/* A wave goes back once all after it are back and Healthy. */
static void fill_slots_backwards(appset_plan *plan)
{
    SL_EACH (member, plan->members)
        if (member->verdict.due)
            plan->release.waves.items[member->wave].rolled_back = true;
    bool open = true;
    for (size_t wave = plan->release.waves.count; wave-- > 0;) {
        appset_fill_slots(plan, wave, open);
        open = open && appset_wave_is_healthy(plan, wave);
    }
}

void appset_advance(appset_plan *plan)
{
    appset_release *release = &plan->release;
    appset_load_slots(plan);
    appset_judge(plan);

    const char *gate = appset_under_way(release) ? go_forwards(plan) : NULL;
    if (release->phase == APPSET_PHASE_HALTED)
        roll_back_if_wanted(plan);
    bool gates_settled = appset_gates_settle(plan);
    if (release->phase == APPSET_PHASE_ROLLING_BACK)
        end_rollback_if_over(plan, gates_settled);

    appset_free_slots(plan);
    if (appset_reversed(release))
        fill_slots_backwards(plan);
    else
        fill_slots_forwards(plan);
    appset_end_aborted_syncs(plan);
    release->message = appset_describe_release(plan, gate);
}
