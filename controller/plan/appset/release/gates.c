/* The gates after each wave, as runners of plan/step. */
#include <inttypes.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/appset/run.h"

#define MAX_MESSAGE_BYTES 1024
#define MAX_RETIRED 10

static void add_versions(sl_arena *arena, json_t *target, const char *key,
                         const appset_entry *entry)
{
    json_t *names = sl_arena_json(arena, json_array());
    json_t *versions = entry ? appset_entry_versions(arena, entry) : NULL;
    SL_JSON_EACH (version, versions)
        json_array_append(names, sl_json_at(version, "revision"));
    sl_json_set(target, key, names);
}

/* For plugins: what a wave released. Kept in the memo, as it takes parsing the whole wave. */
static json_t *targets_of(const appset_run *run, const appset_snapshot *snapshot, size_t wave)
{
    sl_pass *pass = run->pass;
    const char *key =
        sl_sprintf(pass, "%s %" PRId64, run->release.current.id, run->release.attempt);
    if (!sl_json_at(pass->memo, "targets", key))
        json_object_set_new(pass->memo, "targets", json_pack("{s:{}}", key));
    json_t *memo = sl_keep(pass, json_incref(sl_json_at(pass->memo, "targets", key)));
    const char *slot = sl_sprintf(pass, "%s %zu", snapshot->id, wave);
    if (sl_json_at(memo, slot))
        return sl_json_at(memo, slot);

    json_t *targets = json_array();
    for (const char *name = NULL; (name = appset_snapshot_next(snapshot, name));) {
        const appset_entry *entry = appset_entry_of(snapshot, name);
        if (entry->wave != wave)
            continue;
        const json_t *to = sl_json_at(appset_entry_spec(pass->arena, entry, NULL), "destination");
        json_t *target = json_pack("{s:s}", "application", name);
        sl_json_set_str(target, "cluster",
                        sl_or(sl_json_str(to, "name"), sl_json_str(to, "server")));
        sl_json_set_str(target, "namespace", sl_json_str(to, "namespace"));
        add_versions(pass->arena, target, "stable_versions", appset_entry_of(run->stable, name));
        add_versions(pass->arena, target, "new_versions", entry);
        json_array_append_new(targets, target);
    }
    json_object_set_new(memo, slot, targets);
    return targets;
}

static sl_step_runner *runner_new(appset_run *run, const appset_snapshot *snapshot, size_t wave,
                                  sl_step_runner_state state)
{
    sl_pass *pass = run->pass;
    const char *attempt = sl_sprintf(pass, "%" PRId64, run->release.attempt);
    sl_step_runner *runner = SL_NEW(pass->arena, sl_step_runner, 1);
    *runner = (sl_step_runner){
        pass,
        snapshot->strategy.waves.items[wave].gates,
        state,
        .stable_revision = run->release.stable.id,
        .new_revision = snapshot->id,
        .wave_index = (int64_t)wave,
        .targets = state.plugins ? targets_of(run, snapshot, wave) : NULL,
        .run_prefix = sl_sprintf(pass, "%.200s-%s-%s-step%zu", pass->self->ref.name, snapshot->id,
                                 attempt, wave + 1),
        .run_labels = sl_pack(pass, "{s:s}", APPSET_ATTEMPT_LABEL, attempt),
    };
    *SL_PUSH(pass->arena, run->runners) = runner;
    return runner;
}

/* One runner for each wave in a pass, whoever asks for it. */
static sl_step_runner *runner_of(appset_run *run, size_t wave)
{
    if (!run->wave_runners)
        run->wave_runners = SL_NEW(run->pass->arena, sl_step_runner *, run->release.waves.count);
    if (!run->wave_runners[wave])
        run->wave_runners[wave] =
            runner_new(run, run->snapshot, wave, run->release.waves.items[wave].runner);
    return run->wave_runners[wave];
}

/* ---- What people see. */

static json_t *shown_gates(appset_run *run, size_t wave)
{
    appset_wave_record *record = &run->release.waves.items[wave];
    sl_steps gates = run->strategy.waves.items[wave].gates;
    json_t *shown = sl_pack(run->pass, "[]");
    for (size_t i = 0; i < gates.count; i++) {
        json_t *before = json_array_get(record->gates, i);
        json_array_append_new(shown, before ? json_copy(before)
                                            : json_pack("{s:s, s:s}", "name",
                                                        appset_gate_name(&gates.items[i]), "phase",
                                                        "Pending"));
    }
    return record->gates = shown;
}

static void show(appset_run *run, json_t *gate, const char *phase, const char *message)
{
    sl_json_set_str(gate, "phase", phase);
    sl_json_set_str(gate, "message", sl_arena_clip(run->pass->arena, message, MAX_MESSAGE_BYTES));
}

static const char *words_for(const sl_step_runner *runner, size_t index, sl_step_result result)
{
    const sl_step *gate = &runner->steps.items[index];
    if (result.verdict == SL_STEP_PAUSED && gate->pause_ms != SL_PAUSE_FOR_EVER)
        return sl_sprintf(runner->pass, "soaking until %s",
                          sl_time_format(runner->state.paused_ms + gate->pause_ms).text);
    if (result.verdict == SL_STEP_PAUSED)
        return "waiting for `sluice promote`";
    if (result.verdict == SL_STEP_INCONCLUSIVE)
        return sl_sprintf(runner->pass, "inconclusive, so promote or abort: %s",
                          sl_or(result.message, "no verdict"));
    return sl_or(result.message, result.verdict == SL_STEP_FAILED ? "failed" : "running");
}

/* ---- Running. */

/* Why the gate at the head of the open wave need not run, or NULL. */
static const char *excuse(const appset_run *run)
{
    const appset_release *release = &run->release;
    const appset_wave_record *record = &release->waves.items[release->wave];
    if (release->skip_gates || record->gate < record->promoted)
        return "promoted by a person";
    if (!release->stable.id)
        return "there is no earlier release to protect";
    if (!run->generated)
        return NULL;
    SL_EACH (member, run->members)
        if ((*member)->released && appset_changes(*member))
            return NULL;
    return "this release delivers nothing new";
}

/* The runner forgets its AnalysisRun when the step is over, and people still want to see it. */
static sl_step_result run_gate(sl_step_runner *runner, size_t index, json_t *shown)
{
    sl_step_result result = sl_step_run(runner, index);
    if (runner->state.analysis.name)
        sl_json_set_str(shown, "analysisRun", runner->state.analysis.name);
    return result;
}

appset_gate_result appset_gates_run(appset_run *run, bool may_start)
{
    size_t wave = run->release.wave;
    appset_wave_record *record = &run->release.waves.items[wave];
    sl_step_runner *runner = runner_of(run, wave);
    json_t *shown = shown_gates(run, wave);

    for (; record->gate < runner->steps.count; record->gate++) {
        json_t *gate = json_array_get(shown, record->gate);
        const char *why_not = excuse(run);
        if (why_not) {
            sl_step_runner_leave_step(runner);
            sl_step_runner_skip(runner, record->gate + 1, why_not);
            show(run, gate, "Skipped", why_not);
            continue;
        }
        bool begun = !sl_equal(sl_json_str(gate, "phase"), "Pending");
        if (!begun && !may_start)
            return (appset_gate_result){SL_STEP_RUNNING};

        bool its_turn = begun || !run->release.retired ||
                        runner->steps.items[record->gate].type != &sl_plugin_step;
        sl_step_result result = {SL_STEP_RUNNING, "waiting for the last release's gates to end"};
        if (its_turn)
            result = run_gate(runner, record->gate, gate);
        if (result.verdict == SL_STEP_PASSED) {
            show(run, gate, "Successful", result.message);
            continue;
        }
        const char *words = words_for(runner, record->gate, result);
        if (its_turn)
            show(run, gate, result.verdict == SL_STEP_FAILED ? "Failed" : "Running", words);
        return (appset_gate_result){result.verdict,
                                    sl_sprintf(run->pass, "step %zu, gate %zu (%s): %s", wave + 1,
                                               record->gate + 1, sl_json_str(gate, "name"), words)};
    }
    return (appset_gate_result){SL_STEP_PASSED};
}

/* ---- Stopping. */

/* A deletion in the foreground takes the snapshots first, and the spec is then all there is. */
const appset_snapshot *appset_gates_snapshot(appset_run *run, const char *id)
{
    const appset_snapshot *snapshot = NULL;
    appset_snapshot_load(run->pass, id, &snapshot, NULL);
    if (snapshot || !id || !sl_being_deleted(run->pass->self->json))
        return snapshot;
    appset_snapshot *stand_in = SL_NEW(run->pass->arena, appset_snapshot, 1);
    *stand_in = (appset_snapshot){id, run->spec.strategy};
    return stand_in;
}

static bool settle_retired(appset_run *run)
{
    sl_pass *pass = run->pass;
    json_t *left = sl_pack(pass, "[]");
    SL_JSON_EACH (retired, run->release.retired) {
        const appset_snapshot *snapshot = appset_gates_snapshot(run, sl_json_str(retired, "id"));
        size_t wave = (size_t)sl_json_int(retired, "step") - 1;
        if (!snapshot || wave >= snapshot->strategy.waves.count)
            continue;
        sl_step_runner *runner = runner_new(run, snapshot, wave, appset_runner_state_read(retired));
        if (sl_step_runner_settle(runner))
            continue;
        json_t *updated = json_copy(retired);
        appset_runner_state_write(updated, runner->state);
        json_array_append_new(left, updated);
    }
    if (run->release.retired && json_array_size(left) == 0)
        sl_wake_at(pass, pass->now_ms);
    run->release.retired = json_array_size(left) ? left : NULL;
    return !run->release.retired;
}

static void stop_wave(appset_run *run, size_t wave, json_t *shown)
{
    const appset_release *release = &run->release;
    if (appset_reversed(release))
        sl_step_runner_abort(runner_of(run, wave), release->failure);
    else
        sl_step_runner_skip(runner_of(run, wave), SIZE_MAX, release->failure);
    SL_JSON_EACH (gate, shown)
        if (sl_equal(sl_json_str(gate, "phase"), "Running"))
            show(run, gate, "Skipped", "stopped, as the release failed");
}

bool appset_gates_settle(appset_run *run)
{
    bool settled = true;
    for (size_t wave = run->release.waves.count; wave-- > 0;) {
        json_t *shown = shown_gates(run, wave);
        sl_step_runner *runner = runner_of(run, wave);
        if (run->release.failure)
            stop_wave(run, wave, shown);
        /* Later waves are undone first. */
        settled = settled && sl_step_runner_settle(runner);
        run->release.waves.items[wave].runner = runner->state;
        run->gate_error = run->gate_error ? run->gate_error : sl_step_runner_error(runner);
    }
    return settle_retired(run) && settled;
}

/* Terminate and Abort, that is. */
static bool has_calls_to_make(sl_step_runner_state runner)
{
    SL_JSON_EACH (entry, runner.plugins)
        if (!sl_equal(sl_json_str(entry, "operation"), "Run") && !sl_json_at(entry, "finishedAt"))
            return true;
    return false;
}

/* Whether the wave is at a plugin gate that has begun. One that was promoted is behind it. */
static bool is_running(const appset_wave_record *wave)
{
    SL_JSON_EACH (entry, wave->runner.plugins)
        if ((size_t)sl_json_int(entry, "index") == wave->gate && !sl_json_at(entry, "finishedAt"))
            return true;
    return false;
}

void appset_gates_retire(appset_run *run, const char *reason)
{
    appset_release *release = &run->release;
    size_t count =
        run->snapshot ? SL_MIN(release->waves.count, run->snapshot->strategy.waves.count) : 0;
    for (size_t wave = count; wave-- > 0;) {
        sl_step_runner *runner =
            runner_new(run, run->snapshot, wave, release->waves.items[wave].runner);
        sl_step_runner_skip(runner, SIZE_MAX, reason);
        if (!has_calls_to_make(runner->state) || json_array_size(release->retired) >= MAX_RETIRED)
            continue;
        json_t *retired =
            json_pack("{s:s, s:I}", "id", run->snapshot->id, "step", (json_int_t)wave + 1);
        appset_runner_state_write(retired, runner->state);
        release->retired =
            sl_keep(run->pass, release->retired ? json_copy(release->retired) : json_array());
        json_array_append_new(release->retired, retired);
    }
}

bool appset_gates_close(appset_run *run, const char *reason)
{
    appset_gates_retire(run, reason);
    run->release.waves.count = 0;
    return settle_retired(run);
}

bool appset_gates_are_open(const appset_release *release)
{
    SL_EACH (wave, release->waves)
        if (has_calls_to_make(wave->runner) || (!release->failure && is_running(wave)))
            return true;
    return release->retired;
}
