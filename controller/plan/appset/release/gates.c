#include "plan/appset/release/gates.h"

#include "base/clock.h"
#include "base/text.h"
#include "pass/command.h"
#include "plan/appset/release/app_state.h"
#include "plan/step/cleanup.h"
#include "plan/step/outputs.h"

/* The wave's runner. The first call in a pass also gives the wave a record for each gate. */
static sl_step_runner *runner_of(appset_plan *plan, size_t wave)
{
    if (plan->wave_runners[wave])
        return plan->wave_runners[wave];
    appset_wave_record *record = &plan->release.waves.items[wave];
    sl_step_runner *runner = appset_runner_new(plan->pass, &plan->release, plan->selected->snapshot,
                                               wave, record->runner, &plan->runners);
    while (record->gates.count < runner->steps.count)
        *SL_PUSH(plan->pass->arena, record->gates) = (appset_gate_record){0};
    record->gates.count = runner->steps.count;
    for (size_t i = 0; i < runner->steps.count; i++)
        record->gates.items[i].name = appset_gate_name(&runner->steps.items[i]);
    return plan->wave_runners[wave] = runner;
}

static void record_gate(appset_gate_record *gate, appset_gate_phase phase, const char *message)
{
    gate->phase = phase;
    gate->message = message;
}

/* ---- Whether a gate has anything to protect. */

#define PROMOTED "promoted by a person"

typedef struct gate_need {
    const char *skip_reason;      /* NULL if the gate must run */
    const appset_member *unknown; /* its first report will decide whether the gate runs */
} gate_need;

/* RollingUpdate updates the Applications that are in no wave last; RollingSync never syncs them. */
static bool comes_later(const appset_plan *plan, const appset_member *member)
{
    return member->wave > plan->release.wave &&
           (member->wave != APPSET_NO_WAVE || plan->strategy.staging == APPSET_STAGES_SPECS);
}

/* Objects can outlive their Application, so one that does not exist proves nothing. RollingSync is
 * about to create it, and then it will report. */
static appset_footprint footprint_of(const appset_plan *plan, const appset_app *app)
{
    if (appset_app_error(app) || (!app->live && plan->strategy.staging == APPSET_STAGES_SPECS))
        return APPSET_MAY_RUN_SOMETHING;
    return app->observed->footprint;
}

static gate_need need_in_first_release(const appset_plan *plan)
{
    const appset_member *unknown = NULL;
    SL_EACH (member, plan->members) {
        if (!comes_later(plan, member))
            continue;
        appset_footprint footprint = footprint_of(plan, member->app);
        if (footprint == APPSET_MAY_RUN_SOMETHING)
            return (gate_need){0};
        if (footprint == APPSET_NOT_REPORTED && !unknown)
            unknown = member;
    }
    return (gate_need){unknown ? NULL : "no later wave runs anything yet", unknown};
}

static gate_need need_of_gates(const appset_plan *plan)
{
    const appset_release *release = &plan->release;
    if (release->skip_gates)
        return (gate_need){PROMOTED};
    if (!plan->selected->up_to_date)
        return (gate_need){0};
    if (!release->stable.id)
        return need_in_first_release(plan);
    SL_EACH (member, plan->members)
        if (member->released && appset_changes(member))
            return (gate_need){0};
    return (gate_need){"this release delivers nothing new"};
}

/* ---- Running. */

static const char *describe_result(const appset_plan *plan, const sl_step_runner *runner,
                                   size_t index, sl_step_result result)
{
    sl_pass *pass = plan->pass;
    const sl_step *step = &runner->steps.items[index];
    if (result.verdict == SL_STEP_PAUSED && step->pause_ms != SL_PAUSE_FOR_EVER)
        return sl_sprintf(pass, "soaking until %s",
                          sl_time_format(runner->state.paused_ms + step->pause_ms).text);
    const char *promote =
        sl_sprintf(pass, "%s --wave %zu --gate %zu", sl_command_for_self(pass, "promote"),
                   plan->release.wave + 1, index + 1);
    if (result.verdict == SL_STEP_PAUSED)
        return sl_sprintf(pass, "waiting for a person. To go on: %s", promote);
    if (result.verdict == SL_STEP_INCONCLUSIVE)
        return sl_sprintf(pass, "inconclusive: %s. To go on all the same: %s",
                          sl_or(result.message, "no verdict"), promote);
    return sl_or(result.message, result.verdict == SL_STEP_FAILED ? "failed" : "running");
}

/* Runs a gate and records how it stands. The result has no message if the gate has passed, or
 * waits only for its wave to be healthy. */
static sl_step_result run_gate(const appset_plan *plan, sl_step_runner *runner, size_t index,
                               appset_gate_record *gate, bool healthy)
{
    sl_step_result result = sl_step_poll(runner, index);
    gate->analysis_run = sl_or(runner->state.analysis.name, gate->analysis_run);
    if (result.verdict == SL_STEP_PASSED && !healthy) {
        record_gate(gate, APPSET_GATE_RUNNING, "it passes once the Applications are Healthy");
        return (sl_step_result){SL_STEP_RUNNING};
    }
    if (result.verdict == SL_STEP_PASSED) {
        sl_step_runner_leave_step(runner);
        record_gate(gate, result.skipped ? APPSET_GATE_SKIPPED : APPSET_GATE_SUCCESSFUL,
                    result.message);
        return result;
    }
    result.message = describe_result(plan, runner, index, result);
    record_gate(gate, result.verdict == SL_STEP_FAILED ? APPSET_GATE_FAILED : APPSET_GATE_RUNNING,
                result.message);
    return result;
}

/* What keeps a gate from starting, or NULL. */
static const char *reason_to_wait(const appset_plan *plan, gate_need need)
{
    return need.unknown
               ? sl_sprintf(plan->pass, "waiting for %s to report whether it runs anything yet",
                            need.unknown->app->name)
               : NULL;
}

static const char *name_of_gate(const appset_plan *plan, size_t wave, size_t index)
{
    return sl_sprintf(plan->pass, "wave %zu, gate %zu (%s)", wave + 1, index + 1,
                      appset_gate_name(&plan->strategy.waves.items[wave].gates.items[index]));
}

appset_gate_result appset_gates_run(appset_plan *plan, bool may_start, bool healthy)
{
    size_t wave = plan->release.wave;
    appset_wave_record *record = &plan->release.waves.items[wave];
    sl_step_runner *runner = runner_of(plan, wave);
    runner->earlier = appset_retired_entries(plan->pass->arena, &plan->release);
    runner->outputs = sl_pack(plan->pass, "{}");
    for (size_t before = 0; before < wave; before++)
        sl_outputs_add(plan->pass, runner->outputs, runner_of(plan, before)->state);

    for (; record->gates_over < runner->steps.count; record->gates_over++) {
        size_t index = record->gates_over;
        appset_gate_record *gate = &record->gates.items[index];
        gate_need need =
            index < record->gates_promoted ? (gate_need){PROMOTED} : need_of_gates(plan);
        if (need.skip_reason) {
            sl_step_runner_leave_step(runner);
            sl_step_runner_skip(runner, index + 1, need.skip_reason);
            record_gate(gate, APPSET_GATE_SKIPPED, need.skip_reason);
            continue;
        }
        bool begun = gate->phase != APPSET_GATE_PENDING;
        if (!begun && !may_start)
            return (appset_gate_result){SL_STEP_RUNNING};

        const char *wait = begun ? NULL : reason_to_wait(plan, need);
        sl_step_result result = wait ? (sl_step_result){SL_STEP_RUNNING, wait}
                                     : run_gate(plan, runner, index, gate, healthy);
        if (result.verdict != SL_STEP_PASSED && !result.message)
            return (appset_gate_result){result.verdict};
        if (result.verdict != SL_STEP_PASSED)
            return (appset_gate_result){
                result.verdict,
                sl_sprintf(plan->pass, "%s: %s", name_of_gate(plan, wave, index), result.message)};
    }
    return (appset_gate_result){SL_STEP_PASSED};
}

/* ---- Validating. */

sl_validation appset_gates_validate(appset_plan *plan)
{
    const appset_release *release = &plan->release;
    sl_validation check =
        sl_validation_begin(plan->pass, plan->selected->just_begun, release->refusal);
    if (need_of_gates(plan).skip_reason)
        return check;
    for (size_t wave = 0; wave < release->waves.count; wave++) {
        sl_steps gates = runner_of(plan, wave)->steps;
        const appset_wave_record *record = &release->waves.items[wave];
        for (size_t index = 0; index < gates.count; index++) {
            if (record->gates.items[index].phase == APPSET_GATE_PENDING &&
                index >= record->gates_promoted)
                sl_validate_step(&check, &gates.items[index], name_of_gate(plan, wave, index));
            check.has_outputs |= gates.items[index].type == &sl_plugin_step;
        }
    }
    return check;
}

/* ---- Stopping. */

static void stop_gates(appset_plan *plan, size_t wave)
{
    appset_release *release = &plan->release;
    if (appset_reversed(release))
        sl_step_runner_abort(runner_of(plan, wave), release->failure);
    else
        sl_step_runner_skip(runner_of(plan, wave), SIZE_MAX, release->failure);
    SL_EACH (gate, release->waves.items[wave].gates)
        if (gate->phase == APPSET_GATE_RUNNING)
            record_gate(gate, APPSET_GATE_SKIPPED, "stopped, as the release failed");
}

bool appset_gates_settle(appset_plan *plan)
{
    sl_pass *pass = plan->pass;
    appset_release *release = &plan->release;
    bool settled = appset_retired_settle(pass, release, &plan->runners);
    sl_plugin_entries all = appset_retired_entries(pass->arena, release);
    /* Later waves are undone first. */
    for (size_t wave = release->waves.count; wave-- > 0;) {
        sl_step_runner *runner = runner_of(plan, wave);
        if (appset_has_stopped(release))
            stop_gates(plan, wave);
        runner->earlier = all;
        settled &= sl_cleanups_settle(runner);
        release->waves.items[wave].runner = runner->state;
        sl_plugin_entries_append(pass->arena, &all, runner->state.plugins);
    }
    plan->cleanups = sl_cleanups_describe(pass, all);
    return settled;
}
