/* People's commands. Each is a mark in status.release, which the planner then acts on. Like the
 * planner's own writes, it names the version that it was made from, so neither can undo the other.
 */
#include "base/text.h"
#include "plan/appset/apps/observed.h"
#include "plan/appset/appset.h"
#include "plan/appset/release/release.h"

static int refuse(const appset_release *release, const char *verb, sl_error *err)
{
    return sl_error_set(
        err, -EINVAL, "nothing to %s: its release is %s%s", verb, appset_phase_name(release->phase),
        release->phase == APPSET_PHASE_HALTED ? "; `sluice retry` starts it again" : "");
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
        return refuse(release, "promote", err);

    appset_wave_record *wave = &release->waves.items[release->wave];
    if (wave->phase != APPSET_WAVE_GATING)
        return sl_error_set(err, -EINVAL,
                            "no gate is waiting (%s). To go on without an Application, annotate it "
                            "with " APPSET_LEAVE_OUT "=true",
                            sl_or(release->message, "the release has just begun"));
    wave->gates_promoted = wave->gates_over + 1;
    return 0;
}

static int abort_release(appset_release *release, sl_error *err)
{
    if (!appset_under_way(release) && !release->requests.retry)
        return refuse(release, "abort", err);
    release->requests.abort = appset_under_way(release);
    release->requests.retry = false;
    return 0;
}

static int retry(appset_release *release, sl_error *err)
{
    if (!appset_has_stopped(release) && !release->requests.abort && !release->requests.rollback_to)
        return refuse(release, "retry", err);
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
        return promote(pass, release, command->full, err);
    case SL_COMMAND_ABORT:
        return abort_release(release, err);
    case SL_COMMAND_RETRY:
        return retry(release, err);
    default:
        return sl_error_set(err, -ENOTSUP,
                            "an ApplicationSet takes pause, promote, abort and retry");
    }
}

int sl_appset_apply_command(sl_pass *pass, const sl_command *command, sl_error *err)
{
    static const char *const events[] = {[SL_COMMAND_PROMOTE] = "promoted",
                                         [SL_COMMAND_PAUSE] = "paused",
                                         [SL_COMMAND_ABORT] = "aborted",
                                         [SL_COMMAND_RETRY] = "retried"};
    const json_t *status = sl_json_at(pass->self->json, "status");
    appset_release release = appset_release_read(pass->arena, status);
    if (release.phase == APPSET_PHASE_NONE)
        return sl_error_set(err, -EINVAL,
                            "it has no release: that takes a RollingSync or RollingUpdate strategy "
                            "and a running controller");
    int r = apply(pass, &release, command, err);
    if (r < 0)
        return r;

    appset_release_write(pass, &release);
    sl_emit_event(pass, SL_NORMAL, "Ordered", "A person %s release %s%s", events[command->verb],
                  release.current.id, command->full ? " past all its gates" : "");
    return 0;
}
