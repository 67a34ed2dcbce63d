#include "plan/appset/release/release.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

#define MAX_MESSAGE_BYTES 2048

static const char *const phases[] = {"",       "Progressing", "Paused",     "Healthy",
                                     "Halted", "RollingBack", "RolledBack", NULL};
static const char *const wave_phases[] = {"Waiting", "Progressing", "Gating",
                                          "Passed",  "Failed",      NULL};

const char *appset_phase_name(appset_phase phase)
{
    return phases[phase];
}

static size_t count_at(const json_t *holder, const char *key)
{
    return (size_t)SL_MAX(sl_json_int(holder, key), 0);
}

sl_step_runner_state appset_runner_state_read(const json_t *holder)
{
    return (sl_step_runner_state){sl_json_time(holder, "gatePausedAt"),
                                  sl_analysis_record_read(sl_json_at(holder, "analysisRun")),
                                  sl_json_at(holder, "stepPluginStatuses")};
}

void appset_runner_state_write(json_t *holder, sl_step_runner_state runner)
{
    sl_json_set_time(holder, "gatePausedAt", runner.paused_ms);
    sl_analysis_record_write(holder, "analysisRun", runner.analysis);
    sl_json_set(holder, "stepPluginStatuses", runner.plugins);
}

static appset_release_ref release_ref_read(const json_t *json)
{
    return (appset_release_ref){sl_json_str(json, "id"), sl_json_int(json, "generation"),
                                sl_json_time(json, "finishedAt"), sl_json_at(json, "versions")};
}

static json_t *release_ref_json(sl_arena *arena, const appset_release_ref *ref)
{
    json_t *json = sl_arena_json(arena, json_object());
    sl_json_set_str(json, "id", ref->id);
    sl_json_set_int(json, "generation", ref->generation);
    sl_json_set_time(json, "finishedAt", ref->finished_ms);
    sl_json_set(json, "versions", ref->versions);
    return json;
}

static appset_wave_record wave_read(sl_arena *arena, json_t *json)
{
    return (appset_wave_record){
        .phase = sl_field_choice(sl_field_root(arena, json), "phase", 0, wave_phases),
        .started_ms = sl_json_time(json, "startedAt"),
        .excused_ms = sl_json_int(json, "pausedMilliseconds"),
        .gate = count_at(json, "gatesOver"),
        .promoted = count_at(json, "gatesPromoted"),
        .gates = sl_json_at(json, "gates"),
        .runner = appset_runner_state_read(json),
        .applications = count_at(json, "applications"),
        .healthy = count_at(json, "healthy"),
    };
}

static json_t *wave_json(const appset_wave_record *wave)
{
    json_t *json = json_pack("{s:s, s:I, s:I}", "phase", wave_phases[wave->phase], "applications",
                             (json_int_t)wave->applications, "healthy", (json_int_t)wave->healthy);
    sl_json_set_time(json, "startedAt", wave->started_ms);
    sl_json_set_int(json, "pausedMilliseconds", wave->excused_ms);
    sl_json_set_int(json, "gatesOver", (int64_t)wave->gate);
    sl_json_set_int(json, "gatesPromoted", (int64_t)wave->promoted);
    sl_json_set(json, "gates", wave->gates);
    appset_runner_state_write(json, wave->runner);
    return json;
}

appset_release appset_release_read(sl_arena *arena, const json_t *status)
{
    json_t *json = sl_json_at(status, "release");
    appset_release release = {
        .phase = sl_field_choice(sl_field_root(arena, json), "phase", 0, phases),
        .message = sl_json_str(json, "message"),
        .current = release_ref_read(json),
        .stable = release_ref_read(sl_json_at(json, "stable")),
        .attempt = sl_json_int(json, "attempt"),
        .started_ms = sl_json_time(json, "startedAt"),
        .failed_ms = sl_json_time(json, "failedAt"),
        .failure = sl_json_str(json, "failure"),
        .wave = SL_MAX(count_at(json, "step"), 1) - 1,
        .paused_ms = sl_json_time(json, "pausedAt"),
        .abort = sl_json_bool(json, "abort"),
        .retry = sl_json_bool(json, "retry"),
        .skip_gates = sl_json_bool(json, "promoteFull"),
        .end_rollback = sl_json_bool(json, "endRollback"),
        .retired = sl_json_at(json, "retired"),
        .notices = sl_json_at(json, "notices"),
    };
    SL_JSON_EACH (wave, sl_json_at(json, "steps"))
        *SL_PUSH(arena, release.waves) = wave_read(arena, wave);
    return release;
}

json_t *appset_release_json(sl_arena *arena, const appset_release *release)
{
    if (release->phase == APPSET_PHASE_NONE)
        return NULL;
    json_t *json = release_ref_json(arena, &release->current), *waves = sl_arena_pack(arena, "[]");
    sl_json_set_str(json, "phase", phases[release->phase]);
    sl_json_set_str(json, "message", sl_arena_clip(arena, release->message, MAX_MESSAGE_BYTES));
    sl_json_set(json, "stable", release_ref_json(arena, &release->stable));
    sl_json_set_int(json, "attempt", release->attempt);
    sl_json_set_time(json, "startedAt", release->started_ms);
    sl_json_set_time(json, "failedAt", release->failed_ms);
    sl_json_set_str(json, "failure", sl_arena_clip(arena, release->failure, MAX_MESSAGE_BYTES));
    sl_json_set_int(json, "step", (int64_t)release->wave + 1);
    SL_EACH (wave, release->waves)
        json_array_append_new(waves, wave_json(wave));
    sl_json_set(json, "steps", waves);
    sl_json_set_bool(json, "paused", release->paused_ms != 0);
    sl_json_set_time(json, "pausedAt", release->paused_ms);
    sl_json_set_bool(json, "abort", release->abort);
    sl_json_set_bool(json, "retry", release->retry);
    sl_json_set_bool(json, "promoteFull", release->skip_gates);
    sl_json_set_bool(json, "endRollback", release->end_rollback);
    sl_json_set(json, "retired", release->retired);
    sl_json_set(json, "notices", release->notices);
    return json;
}

void appset_release_write(sl_pass *pass, const appset_release *release)
{
    if (release->phase == APPSET_PHASE_NONE)
        return;
    json_t *status = sl_keep(pass, json_copy(sl_json_at(pass->self->json, "status")));
    sl_json_set(status, "release", appset_release_json(pass->arena, release));
    sl_set_status(pass, status);
}
