#include "plan/appset/release/release.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

#define MAX_MESSAGE_BYTES 2048
#define MAX_GATE_MESSAGE_BYTES 1024

static const char *const phases[] = {"",       "Progressing", "Paused",     "Healthy",
                                     "Halted", "RollingBack", "RolledBack", NULL};
static const char *const wave_phases[] = {"Waiting", "Progressing", "Gating",  "Passed",
                                          "Failed",  "Skipped",     "Stopped", NULL};
static const char *const gate_phases[] = {"Pending", "Running", "Successful",
                                          "Failed",  "Skipped", NULL};
static const char *const slot_reasons[] = {"Sync", "Repair", "Rollback", NULL};

const char *appset_phase_name(appset_phase phase)
{
    return phases[phase];
}

/* ---- Reading. */

static int64_t number_at(const json_t *holder, const char *key)
{
    return SL_MAX(sl_json_int(holder, key), 0);
}

static size_t count_at(const json_t *holder, const char *key)
{
    return (size_t)SL_MIN(number_at(holder, key), INT32_MAX);
}

/* The status counts waves from 1. */
static size_t wave_at(const json_t *holder)
{
    return SL_MAX(count_at(holder, "step"), 1) - 1;
}

static const char *text_at(const json_t *holder, const char *key)
{
    return sl_or(sl_json_str(holder, key), "");
}

/* A name that is not known reads as the first. */
static int choice_at(const json_t *holder, const char *key, const char *const *names)
{
    return sl_index_or_first(sl_json_str(holder, key), names);
}

static sl_step_runner_state runner_read(const json_t *holder)
{
    return (sl_step_runner_state){sl_json_time(holder, "gatePausedAt"),
                                  sl_analysis_record_read(sl_json_at(holder, "analysisRun")),
                                  sl_json_at(holder, "stepPluginStatuses")};
}

static appset_release_ref ref_read(const json_t *json)
{
    return (appset_release_ref){sl_or(sl_json_str(json, "id"), NULL), number_at(json, "generation"),
                                sl_json_time(json, "finishedAt"), sl_json_at(json, "versions")};
}

static appset_requester requester_read(const json_t *json)
{
    return (appset_requester){sl_json_str(json, "user"), sl_json_str(json, "reason")};
}

static appset_wave_record wave_read(sl_arena *arena, const json_t *json)
{
    appset_wave_record wave = {
        .phase = choice_at(json, "phase", wave_phases),
        .started_ms = sl_json_time(json, "startedAt"),
        .paused_for_ms = number_at(json, "pausedMilliseconds"),
        .gates_over = count_at(json, "gatesOver"),
        .gates_promoted = count_at(json, "gatesPromoted"),
        .runner = runner_read(json),
        .applications = count_at(json, "applications"),
        .healthy = count_at(json, "healthy"),
        .rolled_back = sl_json_bool(json, "rolledBack"),
    };
    SL_JSON_EACH (gate, sl_json_at(json, "gates"))
        *SL_PUSH(arena, wave.gates) =
            (appset_gate_record){text_at(gate, "name"), choice_at(gate, "phase", gate_phases),
                                 sl_json_str(gate, "message"), sl_json_str(gate, "analysisRun")};
    return wave;
}

static appset_slots slots_read(sl_arena *arena, const json_t *list)
{
    appset_slots slots = {.stored = json_is_array(list)};
    SL_JSON_EACH (json, list) {
        int64_t version = 0;
        bool pending = sl_parse_int(sl_json_str(json, "resourceVersion"), &version) && version >= 0;
        *SL_PUSH(arena, slots) =
            (appset_slot){text_at(json, "application"), choice_at(json, "reason", slot_reasons),
                          sl_json_time(json, "since"), pending, (uint64_t)version};
    }
    return slots;
}

/* A status from before status.release.rollback existed is rolling back to its stable release. */
static appset_rollback rollback_read(const json_t *json, const appset_release *release)
{
    bool given_up = release->phase == APPSET_PHASE_HALTED && sl_json_bool(json, "endRollback");
    if (!appset_reversed(release) && !given_up)
        return (appset_rollback){0};
    const json_t *stored = sl_json_at(json, "rollback");
    if (!stored)
        return (appset_rollback){release->current.id, release->stable, release->failed_ms};
    return (appset_rollback){sl_or(sl_json_str(stored, "from"), release->current.id),
                             ref_read(sl_json_at(stored, "target")),
                             sl_json_time(stored, "startedAt"), sl_json_bool(stored, "requested")};
}

/* A request that does not fit the phase is dropped, or it would stay for ever. */
static appset_requests requests_read(const json_t *json, const appset_release *release)
{
    appset_requests requests = {
        .abort = sl_json_bool(json, "abort") && appset_under_way(release),
        .retry = sl_json_bool(json, "retry") && appset_has_stopped(release),
        .end_rollback =
            sl_json_bool(json, "endRollback") && release->phase == APPSET_PHASE_ROLLING_BACK,
        .rollback_to = sl_or(sl_json_str(json, "rollbackTo"), NULL),
    };
    if (requests.abort || requests.rollback_to)
        requests.by = requester_read(sl_json_at(json, "requestedBy"));
    return requests;
}

static void lists_read(sl_arena *arena, const json_t *status, appset_release *release)
{
    const json_t *json = sl_json_at(status, "release");
    SL_JSON_EACH (wave, sl_json_at(json, "steps"))
        *SL_PUSH(arena, release->waves) = wave_read(arena, wave);

    SL_JSON_EACH (entry, sl_json_at(status, "history"))
        if (ref_read(entry).id && release->history.count < APPSET_MAX_HISTORY)
            *SL_PUSH(arena, release->history) = ref_read(entry);
    if (release->history.count == 0 && release->stable.id)
        *SL_PUSH(arena, release->history) = release->stable;

    SL_JSON_EACH (gates, sl_json_at(json, "retired"))
        *SL_PUSH(arena, release->retired) =
            (appset_retired_gates){text_at(gates, "id"), wave_at(gates), runner_read(gates)};

    SL_JSON_EACH (notice, sl_json_at(json, "notices"))
        *SL_PUSH(arena, release->notices) =
            (appset_notice){choice_at(notice, "phase", phases), text_at(notice, "message"),
                            text_at(notice, "release"),         number_at(notice, "attempt"),
                            sl_json_time(notice, "time"),       sl_json_at(notice, "versions"),
                            sl_json_at(notice, "target"),       requester_read(notice)};
}

appset_release appset_release_read(sl_arena *arena, const json_t *status)
{
    const json_t *json = sl_json_at(status, "release");
    appset_release release = {
        .phase = choice_at(json, "phase", phases),
        .message = text_at(json, "message"),
        .current = ref_read(json),
        .attempt = number_at(json, "attempt"),
        .started_ms = sl_json_time(json, "startedAt"),
        .wave = wave_at(json),
        .refusal = text_at(json, "refusal"),
        .retried = sl_json_bool(json, "retried"),
        .refused = sl_json_at(json, "refused"),
        .skip_gates = sl_json_bool(json, "promoteFull"),
        .stable = ref_read(sl_json_at(json, "stable")),
        .paused_ms = sl_json_time(json, "pausedAt"),
        .slots = slots_read(arena, sl_json_at(json, "slots")),
    };
    if (release.phase == APPSET_PHASE_NONE || !release.current.id)
        return (appset_release){0};
    if (appset_has_stopped(&release)) {
        release.failure = sl_or(sl_json_str(json, "failure"), "the release failed");
        release.failed_ms = sl_json_time(json, "failedAt");
        release.aborted = sl_json_bool(json, "aborted");
        release.stopped_by = requester_read(sl_json_at(json, "stoppedBy"));
    }
    release.rollback = rollback_read(json, &release);
    release.requests = requests_read(json, &release);
    lists_read(arena, status, &release);
    return release;
}

appset_release appset_release_copy(sl_arena *arena, const appset_release *release)
{
    appset_release copy = *release;
    copy.waves.items = NULL;
    copy.waves.count = 0;
    SL_EACH (wave, release->waves) {
        appset_wave_record *own = SL_PUSH(arena, copy.waves);
        *own = *wave;
        own->gates.items = NULL;
        own->gates.count = 0;
        SL_EACH (gate, wave->gates)
            *SL_PUSH(arena, own->gates) = *gate;
    }
    copy.slots = (appset_slots){.stored = release->slots.stored};
    SL_EACH (slot, release->slots)
        *SL_PUSH(arena, copy.slots) = *slot;
    return copy;
}

/* ---- Writing. */

static void runner_write(json_t *holder, sl_step_runner_state runner)
{
    sl_json_set_time(holder, "gatePausedAt", runner.paused_ms);
    sl_analysis_record_write(holder, "analysisRun", runner.analysis);
    sl_json_set(holder, "stepPluginStatuses", runner.plugins);
}

static json_t *ref_json(sl_arena *arena, const appset_release_ref *ref)
{
    json_t *json = sl_arena_pack(arena, "{}");
    sl_json_set_str(json, "id", ref->id);
    sl_json_set_int(json, "generation", ref->generation);
    sl_json_set_time(json, "finishedAt", ref->finished_ms);
    sl_json_set(json, "versions", ref->versions);
    return json;
}

static json_t *gate_json(sl_arena *arena, const appset_gate_record *gate)
{
    json_t *json = sl_arena_pack(arena, "{}");
    sl_json_set_str(json, "name", gate->name);
    sl_json_set_str(json, "phase", gate_phases[gate->phase]);
    sl_json_set_str(json, "message", sl_arena_clip(arena, gate->message, MAX_GATE_MESSAGE_BYTES));
    sl_json_set_str(json, "analysisRun", gate->analysis_run);
    return json;
}

/* The JSON array of `item_json(arena, item)` for each item of a list. */
#define LIST_JSON(arena, list, item_json)                                                          \
    __extension__({                                                                                \
        json_t *array_ = sl_arena_pack(arena, "[]");                                               \
        for (size_t i_ = 0; i_ < (list).count; i_++)                                               \
            json_array_append(array_, item_json(arena, &(list).items[i_]));                        \
        array_;                                                                                    \
    })

static json_t *wave_json(sl_arena *arena, const appset_wave_record *wave)
{
    json_t *json =
        sl_arena_pack(arena, "{s:s, s:I, s:I}", "phase", wave_phases[wave->phase], "applications",
                      (json_int_t)wave->applications, "healthy", (json_int_t)wave->healthy);
    sl_json_set_time(json, "startedAt", wave->started_ms);
    sl_json_set_int(json, "pausedMilliseconds", wave->paused_for_ms);
    sl_json_set_int(json, "gatesOver", (int64_t)wave->gates_over);
    sl_json_set_int(json, "gatesPromoted", (int64_t)wave->gates_promoted);
    sl_json_set_bool(json, "rolledBack", wave->rolled_back);
    sl_json_set(json, "gates", LIST_JSON(arena, wave->gates, gate_json));
    runner_write(json, wave->runner);
    return json;
}

static json_t *slot_json(sl_arena *arena, const appset_slot *slot)
{
    json_t *json = sl_arena_pack(arena, "{}");
    sl_json_set_str(json, "application", slot->application);
    sl_json_set_str(json, "reason", slot_reasons[slot->reason]);
    sl_json_set_time(json, "since", slot->since_ms);
    if (slot->write_pending)
        sl_json_set_str(json, "resourceVersion", sl_arena_format(arena, "%" PRIu64, slot->version));
    return json;
}

static json_t *retired_json(sl_arena *arena, const appset_retired_gates *gates)
{
    json_t *json = sl_arena_pack(arena, "{s:s, s:I}", "id", gates->release, "step",
                                 (json_int_t)gates->wave + 1);
    runner_write(json, gates->runner);
    return json;
}

static json_t *requester_json(sl_arena *arena, appset_requester requester)
{
    json_t *json = sl_arena_pack(arena, "{}");
    sl_json_set_str(json, "user", requester.user);
    sl_json_set_str(json, "reason", requester.reason);
    return json;
}

json_t *appset_notice_json(sl_arena *arena, const appset_notice *notice)
{
    json_t *json = sl_arena_pack(
        arena, "{s:s, s:s, s:s, s:I, s:O*, s:s}", "phase", phases[notice->phase], "message",
        notice->message, "release", notice->release, "attempt", (json_int_t)notice->attempt,
        "versions", notice->versions, "time", sl_time_format(notice->time_ms).text);
    sl_json_set(json, "target", notice->target);
    json_object_update(json, requester_json(arena, notice->by));
    return json;
}

static json_t *rollback_json(sl_arena *arena, const appset_rollback *rollback)
{
    json_t *json = sl_arena_pack(arena, "{}");
    sl_json_set_str(json, "from", rollback->from);
    sl_json_set(json, "target", ref_json(arena, &rollback->target));
    sl_json_set_time(json, "startedAt", rollback->started_ms);
    sl_json_set_bool(json, "requested", rollback->requested);
    return json;
}

static void commands_write(json_t *json, const appset_release *release)
{
    bool given_up = release->phase == APPSET_PHASE_HALTED && release->rollback.from;
    sl_json_set_bool(json, "paused", release->paused_ms != 0);
    sl_json_set_time(json, "pausedAt", release->paused_ms);
    sl_json_set_bool(json, "promoteFull", release->skip_gates);
    sl_json_set_bool(json, "retried", release->retried);
    sl_json_set_bool(json, "aborted", release->aborted);
    sl_json_set(json, "refused", release->refused);
    sl_json_set_bool(json, "abort", release->requests.abort);
    sl_json_set_bool(json, "retry", release->requests.retry);
    sl_json_set_bool(json, "endRollback", release->requests.end_rollback || given_up);
    sl_json_set_str(json, "rollbackTo", release->requests.rollback_to);
}

json_t *appset_release_json(sl_arena *arena, const appset_release *release)
{
    if (release->phase == APPSET_PHASE_NONE)
        return NULL;
    json_t *json = ref_json(arena, &release->current);
    sl_json_set_str(json, "phase", phases[release->phase]);
    sl_json_set_str(json, "message", sl_arena_clip(arena, release->message, MAX_MESSAGE_BYTES));
    sl_json_set_int(json, "attempt", release->attempt);
    sl_json_set_time(json, "startedAt", release->started_ms);
    sl_json_set_int(json, "step", (int64_t)release->wave + 1);
    sl_json_set(json, "steps", LIST_JSON(arena, release->waves, wave_json));
    sl_json_set_str(json, "failure", sl_arena_clip(arena, release->failure, MAX_MESSAGE_BYTES));
    sl_json_set_time(json, "failedAt", release->failed_ms);
    sl_json_set(json, "rollback", rollback_json(arena, &release->rollback));
    sl_json_set_str(json, "refusal", release->refusal);
    commands_write(json, release);
    if (release->requests.abort || release->requests.rollback_to)
        sl_json_set(json, "requestedBy", requester_json(arena, release->requests.by));
    sl_json_set(json, "stoppedBy", requester_json(arena, release->stopped_by));

    sl_json_set(json, "stable", ref_json(arena, &release->stable));
    if (release->slots.stored)
        json_object_set(json, "slots", LIST_JSON(arena, release->slots, slot_json));
    sl_json_set(json, "retired", LIST_JSON(arena, release->retired, retired_json));
    sl_json_set(json, "notices", LIST_JSON(arena, release->notices, appset_notice_json));
    return json;
}

json_t *appset_history_json(sl_arena *arena, const appset_release *release)
{
    return LIST_JSON(arena, release->history, ref_json);
}

void appset_release_write(sl_pass *pass, const appset_release *release)
{
    if (release->phase == APPSET_PHASE_NONE)
        return;
    json_t *status = sl_keep(pass, json_copy(sl_json_at(pass->self->json, "status")));
    sl_json_set(status, "release", appset_release_json(pass->arena, release));
    sl_json_set(status, "history", appset_history_json(pass->arena, release));
    sl_set_status(pass, status);
}
