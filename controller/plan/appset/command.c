/* People's commands. Each is a mark in status.release, which the planner then acts on. Like the
 * planner's own writes, it names the version that it was made from, so neither can undo the other.
 */
#include <inttypes.h>

#include "api/meta.h"
#include "base/text.h"
#include "plan/appset/apps/apps.h"
#include "plan/appset/apps/observed.h"
#include "plan/appset/appset.h"
#include "plan/appset/errors.h"
#include "plan/appset/release/rollback.h"

#define MAX_USER_BYTES 128

static int refuse(sl_pass *pass, const appset_release *release, const char *verb, sl_error *err)
{
    const char *instead = "";
    if (release->phase == APPSET_PHASE_HALTED || release->phase == APPSET_PHASE_ROLLED_BACK)
        instead = sl_sprintf(pass, ". To start it again: %s", sl_command_for_self(pass, "retry"));
    else if (release->phase == APPSET_PHASE_HEALTHY && sl_equal(verb, "abort"))
        instead = sl_sprintf(pass, ". To take it back: %s", sl_command_for_self(pass, "rollback"));
    return sl_error_set(err, -EINVAL, "nothing to %s: its release is %s%s", verb,
                        appset_phase_name(release->phase), instead);
}

static void resume(appset_release *release, int64_t now_ms)
{
    if (appset_under_way(release) && release->wave < release->waves.count) {
        appset_wave_record *wave = &release->waves.items[release->wave];
        if (wave->started_ms)
            wave->paused_for_ms += SL_MAX(now_ms - SL_MAX(release->paused_ms, wave->started_ms), 0);
    }
    release->paused_ms = 0;
}

static int promote(sl_pass *pass, appset_release *release, bool full, sl_error *err)
{
    if (release->requests.rollback_to)
        return sl_error_set(err, -EBUSY,
                            "nothing was promoted: its release is about to be rolled back");
    bool was_held = release->paused_ms || release->requests.abort;
    release->requests.abort = false;
    if (release->paused_ms)
        resume(release, pass->now_ms);
    if (full && appset_under_way(release))
        release->skip_gates = true;
    if (was_held || (full && appset_under_way(release)))
        return 0;
    if (release->phase == APPSET_PHASE_ROLLING_BACK) {
        release->requests.end_rollback = true;
        return 0;
    }
    if (!appset_under_way(release) || release->wave >= release->waves.count)
        return refuse(pass, release, "promote", err);

    appset_wave_record *wave = &release->waves.items[release->wave];
    if (wave->phase != APPSET_WAVE_GATING)
        return sl_error_set(err, -EINVAL,
                            "no gate is waiting (%s). To go on without an Application, annotate it "
                            "with " APPSET_LEAVE_OUT "=true",
                            sl_or(release->message, "the release has just begun"));
    wave->gates_promoted = wave->gates_over + 1;
    return 0;
}

static const char *why_no_gate_waits(sl_arena *arena, const appset_release *release)
{
    if (!appset_under_way(release) || release->wave >= release->waves.count)
        return sl_arena_format(arena, "its release is %s", appset_phase_name(release->phase));
    const appset_wave_record *wave = &release->waves.items[release->wave];
    if (release->requests.abort)
        return "its release is being aborted";
    if (release->requests.rollback_to)
        return "its release is about to be rolled back";
    if (release->skip_gates || wave->gates_promoted > wave->gates_over)
        return "its release has just been promoted";
    if (wave->phase != APPSET_WAVE_GATING || wave->gates_over >= wave->gates.count)
        return sl_arena_format(arena, "its release is in wave %zu, at no gate", release->wave + 1);
    return NULL;
}

sl_promotion sl_appset_promotion_due(sl_arena *arena, const json_t *set)
{
    appset_release release = appset_release_read(arena, sl_json_at(set, "status"));
    if (release.phase == APPSET_PHASE_NONE)
        return (sl_promotion){.where = "it has no release"};
    if (release.paused_ms)
        return (sl_promotion){true, .where = "a person has paused it, which --resume ends"};
    const char *why_not = why_no_gate_waits(arena, &release);
    if (why_not)
        return (sl_promotion){.where = why_not};
    const appset_wave_record *wave = &release.waves.items[release.wave];
    return (sl_promotion){
        .wave = release.wave + 1,
        .step = wave->gates_over + 1,
        .release = sl_arena_format(arena, "%s-%" PRId64, release.current.id, release.attempt),
        .where = sl_arena_format(arena, "its release is at wave %zu, gate %zu (%s)",
                                 release.wave + 1, wave->gates_over + 1,
                                 sl_or(wave->gates.items[wave->gates_over].name, "unnamed")),
    };
}

static int promote_only(sl_pass *pass, appset_release *release, const sl_promotion *named,
                        sl_error *err)
{
    if (named->step && !named->wave)
        return sl_error_set(err, -EINVAL, "it has no steps: name its gate with --wave and --gate");
    sl_promotion due = sl_appset_promotion_due(pass->arena, pass->self->json);
    int r = sl_promotion_check(named, &due, err);
    if (r < 0)
        return r;
    if (!due.resume)
        return promote(pass, release, false, err);
    resume(release, pass->now_ms);
    return 0;
}

static appset_requester requester_of(sl_pass *pass, const sl_command *command)
{
    return (appset_requester){sl_arena_clip(pass->arena, command->user, MAX_USER_BYTES),
                              command->reason};
}

static int abort_release(sl_pass *pass, appset_release *release, const sl_command *command,
                         sl_error *err)
{
    if (!appset_under_way(release) && !release->requests.retry)
        return refuse(pass, release, "abort", err);
    if (!release->requests.abort && !release->requests.rollback_to)
        release->requests.by = requester_of(pass, command);
    release->requests.abort = appset_under_way(release);
    release->requests.retry = false;
    return 0;
}

/* The controller checks the snapshots too, so a caller need not be able to read them. */
static int check_target(sl_pass *pass, const appset_release *release, const sl_command *command,
                        sl_error *err)
{
    int r = appset_rollback_check(pass, release, command->to, err);
    if (r < 0 ||
        sl_unwatchable(pass, sl_ref_in_namespace(pass, &sl_kind_controller_revision, NULL)))
        return r;
    if (command->unnamed &&
        appset_refuses(pass->arena, release, appset_snapshot_find(pass, command->to)))
        return sl_error_set(err, -EALREADY, "a person has rolled it back");
    return appset_rollback_check_snapshots(pass, release, command->to, err);
}

static int roll_back(sl_pass *pass, appset_release *release, const sl_command *command,
                     sl_error *err)
{
    int r = check_target(pass, release, command, err);
    if (r < 0)
        return sl_error_wrap(err, r, "cannot roll back to release %.64s", sl_or(command->to, ""));
    release->requests =
        (appset_requests){.rollback_to = command->to, .by = requester_of(pass, command)};
    return 0;
}

static int retry(sl_pass *pass, appset_release *release, sl_error *err)
{
    if (!appset_has_stopped(release) && !release->requests.abort && !release->requests.rollback_to)
        return refuse(pass, release, "retry", err);
    release->requests.retry = appset_has_stopped(release);
    release->requests.abort = false;
    release->requests.rollback_to = NULL;
    return 0;
}

static int apply(sl_pass *pass, appset_release *release, const sl_command *command, sl_error *err)
{
    switch (command->verb) {
    case SL_COMMAND_PAUSE:
        release->paused_ms = release->paused_ms ? release->paused_ms : pass->now_ms;
        return 0;
    case SL_COMMAND_PROMOTE:
        return sl_promotion_exists(&command->only)
                   ? promote_only(pass, release, &command->only, err)
                   : promote(pass, release, command->full, err);
    case SL_COMMAND_ABORT:
        return abort_release(pass, release, command, err);
    case SL_COMMAND_RETRY:
        return retry(pass, release, err);
    case SL_COMMAND_ROLLBACK:
        return roll_back(pass, release, command, err);
    default:
        return sl_error_set(err, -ENOTSUP,
                            "an ApplicationSet takes pause, promote, abort, retry and rollback");
    }
}

/* A foreign CRD may have dropped the waves from the spec. */
const char *sl_appset_release_blocker(const json_t *set)
{
    const json_t *error = sl_condition_that_is(set, "ErrorOccurred", "True");
    bool blocks = sl_equal(sl_json_str(error, "reason"), appset_error_reason(APPSET_ERROR_CRD)) ||
                  sl_one_of(sl_json_str(set, "spec", "strategy", "type"),
                            SL_STRINGS("RollingSync", "RollingUpdate"));
    return blocks ? sl_json_str(error, "message") : NULL;
}

static int refuse_without_release(const json_t *set, sl_error *err)
{
    return sl_error_set(err, -ENOTSUP, "it has no release: %s",
                        sl_or(sl_appset_release_blocker(set),
                              "that takes a RollingSync or RollingUpdate strategy and a running "
                              "controller. Without waves, give the command to its Applications"));
}

int sl_appset_apply_command(sl_pass *pass, const sl_command *command, sl_error *err)
{
    static const char *const events[] = {[SL_COMMAND_PROMOTE] = "promoted",
                                         [SL_COMMAND_PAUSE] = "paused",
                                         [SL_COMMAND_ABORT] = "aborted",
                                         [SL_COMMAND_RETRY] = "retried",
                                         [SL_COMMAND_ROLLBACK] = "rolled back"};
    const json_t *status = sl_json_at(pass->self->json, "status");
    appset_release release = appset_release_read(pass->arena, status);
    if (release.phase == APPSET_PHASE_NONE)
        return refuse_without_release(pass->self->json, err);
    int r = apply(pass, &release, command, err);
    if (r < 0)
        return r;

    appset_release_write(pass, &release);
    bool gives_up = command->verb == SL_COMMAND_PROMOTE && release.requests.end_rollback;
    if (command->effect)
        *command->effect = gives_up ? "which gives up its rollback. Applications that are not back "
                                      "yet keep what they run"
                                    : NULL;
    sl_emit_event(pass, SL_NORMAL, "Ordered", "A person %s release %s%s",
                  gives_up ? "gave up the rollback of" : events[command->verb], release.current.id,
                  command->full && !gives_up ? " past all its gates" : "");
    return 0;
}

const char *sl_appset_staging(sl_pass *pass, const json_t *application)
{
    const json_t *owner = sl_controller_of(application);
    appset_observed observed = appset_observed_of(pass->arena, application);
    if (!sl_equal(sl_json_str(owner, "kind"), "ApplicationSet") ||
        appset_is_left_out(pass, &observed))
        return NULL;
    sl_ref ref = sl_ref_in_namespace(pass, &sl_kind_application_set, sl_json_str(owner, "name"));
    if (sl_unwatchable(pass, ref))
        return ref.name;
    const sl_object *set = sl_get(pass, ref);
    return set && sl_json_at(set->json, "status", "release") ? ref.name : NULL;
}
