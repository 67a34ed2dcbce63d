/* The release's course: forwards wave by wave, or after a failure to a halt or back. */
#include "base/clock.h"
#include "base/text.h"
#include "domain/window.h"
#include "plan/appset/run.h"

#define MAX_NAMED 5

static bool holds_up(const appset_app *member)
{
    return !member->verdict.exempt && member->verdict.state != APPSET_STATE_HEALTHY;
}

static void take_stock(appset_run *run)
{
    appset_judge(run);
    for (size_t i = 0; i < run->release.waves.count; i++) {
        appset_wave_record *record = &run->release.waves.items[i];
        record->applications = record->healthy = 0;
        SL_EACH (member, run->waves[i]) {
            record->applications += !(*member)->verdict.exempt;
            record->healthy += (*member)->verdict.state == APPSET_STATE_HEALTHY;
        }
    }
}

static bool is_healthy(const appset_run *run, size_t wave)
{
    const appset_wave_record *record = &run->release.waves.items[wave];
    return record->healthy == record->applications;
}

/* The first wave that is not Healthy, or their number. */
static size_t first_unhealthy(const appset_run *run)
{
    size_t wave = 0;
    while (wave < run->release.waves.count && is_healthy(run, wave))
        wave++;
    return wave;
}

/* Names the Application that best explains why a wave is not Healthy. */
static const char *describe_wave(const appset_run *run, size_t wave)
{
    const appset_app *chosen = NULL;
    int best = -1;
    SL_EACH (each, run->waves[wave]) {
        const appset_verdict *verdict = &(*each)->verdict;
        int rank = (int)verdict->state * 2 + !verdict->due + (verdict->failed ? 10 : 0);
        if (holds_up(*each) && rank > best) {
            chosen = *each;
            best = rank;
        }
    }
    const appset_wave_record *record = &run->release.waves.items[wave];
    return sl_sprintf(run->pass, "step %zu, %zu of %zu Healthy; %s: %s", wave + 1, record->healthy,
                      record->applications, chosen ? chosen->name : "",
                      chosen ? sl_or(chosen->verdict.why, "waiting for its turn") : "");
}

static void fail(appset_run *run, size_t wave, const char *failure)
{
    appset_release *release = &run->release;
    release->phase = APPSET_PHASE_HALTED;
    release->failure = failure;
    release->failed_ms = run->pass->now_ms;
    release->abort = false;
    release->waves.items[wave].phase = APPSET_WAVE_FAILED;
}

/* ---- Forwards. */

static void look_for_failure(appset_run *run)
{
    if (run->release.abort) {
        fail(run, run->release.wave,
             sl_sprintf(run->pass, "step %zu: aborted by a person", run->release.wave + 1));
        return;
    }
    for (size_t wave = 0; wave <= run->release.wave; wave++)
        SL_EACH (member, run->waves[wave])
            if ((*member)->verdict.failed) {
                fail(run, wave,
                     sl_sprintf(run->pass, "step %zu, %s: %s", wave + 1, (*member)->name,
                                (*member)->verdict.why));
                return;
            }
}

static bool may_go_on(const appset_run *run)
{
    return run->up_to_date && !run->just_begun && !run->release.paused_ms;
}

static void finish(appset_run *run)
{
    appset_release *release = &run->release;
    release->phase = APPSET_PHASE_HEALTHY;
    release->current.finished_ms = run->pass->now_ms;
    release->stable = release->current;
    release->skip_gates = false;
}

/* Takes the open wave as far as it goes, and then the next. Returns the gate that it stops at. */
static appset_gate_result advance(appset_run *run)
{
    appset_release *release = &run->release;
    for (;; release->wave++) {
        appset_wave_record *record = &release->waves.items[release->wave];
        bool clear = may_go_on(run) && first_unhealthy(run) > release->wave;
        if (record->phase == APPSET_WAVE_WAITING)
            *record = (appset_wave_record){APPSET_WAVE_PROGRESSING, run->pass->now_ms,
                                           .applications = record->applications,
                                           .healthy = record->healthy};
        if (record->phase == APPSET_WAVE_PROGRESSING && clear)
            record->phase = APPSET_WAVE_GATING;
        if (record->phase == APPSET_WAVE_GATING) {
            appset_gate_result gate = appset_gates_run(run, clear);
            if (gate.verdict != SL_STEP_PASSED)
                return gate;
            record->phase = APPSET_WAVE_PASSED;
        }
        if (!clear)
            break;
        if (release->wave + 1 == release->waves.count) {
            finish(run);
            break;
        }
    }
    return (appset_gate_result){SL_STEP_RUNNING};
}

/* A wave may be given the release while all before it are Healthy on it: now, and not merely when
 * they passed their gates. */
static void fill_slots_forwards(appset_run *run)
{
    const appset_release *release = &run->release;
    bool open = may_go_on(run) && !release->failure;
    size_t last = SL_MIN(release->wave, first_unhealthy(run));
    for (size_t wave = 0; wave < release->waves.count; wave++)
        appset_fill_slots(run, wave, open && wave <= last);
}

static const char *describe_wait(const appset_run *run, appset_gate_result gate)
{
    size_t wave = first_unhealthy(run);
    if (gate.message)
        return gate.message;
    if (wave <= run->release.wave)
        return describe_wave(run, wave);
    return sl_sprintf(run->pass, "step %zu: Healthy", run->release.wave + 1);
}

static void check_timeout(appset_run *run, appset_gate_result gate)
{
    const appset_release *release = &run->release;
    const appset_wave_record *record = &release->waves.items[release->wave];
    int64_t timeout_ms = run->strategy.waves.items[release->wave].timeout_ms;
    if (timeout_ms && !release->paused_ms && !run->waiting &&
        sl_wait_until(run->pass, record->started_ms + record->excused_ms + timeout_ms))
        fail(run, release->wave,
             sl_sprintf(run->pass, "timed out after %s at %s", sl_duration_format(timeout_ms).text,
                        describe_wait(run, gate)));
}

static void go_forwards(appset_run *run)
{
    appset_release *release = &run->release;
    if (!run->just_begun)
        look_for_failure(run);
    if (release->failure)
        return;
    size_t was_open = release->wave;
    appset_gate_result gate = advance(run);
    if (gate.verdict == SL_STEP_FAILED)
        fail(run, release->wave, gate.message);
    else if (release->wave > was_open) /* after a retry, it may open with one that has failed */
        look_for_failure(run);
    if (appset_under_way(release))
        check_timeout(run, gate);
    if (!appset_under_way(release))
        return;

    fill_slots_forwards(run);
    bool paused = release->paused_ms || gate.verdict == SL_STEP_PAUSED ||
                  gate.verdict == SL_STEP_INCONCLUSIVE;
    release->phase = paused ? APPSET_PHASE_PAUSED : APPSET_PHASE_PROGRESSING;
    release->message =
        sl_sprintf(run->pass, "%s%s", release->paused_ms ? "paused by a person at " : "",
                   describe_wait(run, gate));
}

static void rest(appset_run *run)
{
    appset_release *release = &run->release;
    fill_slots_forwards(run);
    size_t wave = first_unhealthy(run);
    if (release->failure)
        release->message = sl_sprintf(run->pass, "%s%s", release->failure,
                                      run->strategy.rolls_back && !run->stable
                                          ? "; there is no earlier release to roll back to"
                                          : "");
    else if (wave < release->waves.count)
        release->message = sl_sprintf(run->pass, "released; now at %s", describe_wave(run, wave));
    else
        release->message = release->paused_ms
                               ? "released; the next will wait, as a person has paused the set"
                               : "released";
}

/* ---- Backwards. */

static const char *but_for(const appset_run *run, sl_strings names, const char *why)
{
    return names.count ? sl_sprintf(run->pass, "; not rolled back, %s: %s", why,
                                    sl_join_some(run->pass->arena, names, MAX_NAMED))
                       : "";
}

/* The set's spec says which Applications there are, so a rollback neither adds nor removes any. */
static const char *describe_leftovers(const appset_run *run)
{
    sl_arena *arena = run->pass->arena;
    sl_strings added = {0}, removed = {0};
    SL_EACH (each, run->members) {
        const appset_operation *last = &(*each)->observed->operation;
        if (!(*each)->stable && (last->busy || last->started_ms))
            *SL_PUSH(arena, added) = (*each)->name;
    }
    for (const char *name = NULL; run->stable && (name = appset_snapshot_next(run->stable, name));)
        if (!appset_has_app(run, name))
            *SL_PUSH(arena, removed) = name;
    return sl_sprintf(run->pass, "%s%s", but_for(run, added, "as they have no earlier release"),
                      but_for(run, removed, "as the set no longer has them"));
}

static void go_backwards(appset_run *run, bool gates_undone)
{
    appset_release *release = &run->release;
    size_t behind = APPSET_NO_WAVE;
    for (size_t wave = release->waves.count; wave-- > 0;) {
        appset_fill_slots(run, wave, behind == APPSET_NO_WAVE && !release->end_rollback);
        if (behind == APPSET_NO_WAVE && !is_healthy(run, wave))
            behind = wave;
    }
    if (behind == APPSET_NO_WAVE && gates_undone)
        release->phase = APPSET_PHASE_ROLLED_BACK;
    else if (release->end_rollback)
        release->phase = APPSET_PHASE_HALTED;

    if (release->phase != APPSET_PHASE_ROLLING_BACK)
        release->message = sl_sprintf(run->pass, "%s%s", release->failure, describe_leftovers(run));
    else
        release->message =
            sl_sprintf(run->pass, "%s; rolling back at %s%s", release->failure,
                       behind == APPSET_NO_WAVE ? "the gates" : describe_wave(run, behind),
                       run->up_to_date || run->waiting || run->error.reason
                           ? ""
                           : "; a newer release waits, and `sluice promote` lets it go");
}

void appset_advance(appset_run *run)
{
    appset_release *release = &run->release;
    run->has_windows = sl_windows_exist(run->pass);
    take_stock(run);
    if (appset_under_way(release))
        go_forwards(run);
    if (release->phase == APPSET_PHASE_HALTED && run->strategy.rolls_back && run->stable &&
        !release->end_rollback) {
        release->phase = APPSET_PHASE_ROLLING_BACK;
        take_stock(run);
    }

    bool gates_settled = appset_gates_settle(run);
    if (appset_reversed(release))
        go_backwards(run, gates_settled);
    else if (!appset_under_way(release))
        rest(run);
}
