#include "plan/rollout/progress.h"

#include <inttypes.h>

#include "plan/rollout/release.h"

#define REASON_UPDATED "ReplicaSetUpdated"
#define REASON_AVAILABLE "NewReplicaSetAvailable"
#define REASON_PAUSED "RolloutPaused"
#define REASON_PLUGIN_WAITS "StepPluginWaiting"

bool sl_progress_is_healthy(const sl_rollout *ro)
{
    sl_pod_counts pods = ro->status.pods;
    int64_t replicas = ro->spec.replicas;
    return ro->current == ro->stable && ro->current->object && pods.total == replicas &&
           pods.updated == replicas && pods.available == replicas;
}

bool sl_progress_is_paused(const sl_rollout *ro)
{
    return ro->spec.paused || ro->status.inconclusive_ms || ro->track.state.paused_ms;
}

static bool has_reason(const sl_rollout *ro, const char *reason)
{
    return sl_equal(ro->was.conditions[SL_PROGRESSING].reason, reason);
}

static bool pods_moved(sl_pod_counts before, sl_pod_counts after)
{
    return after.updated != before.updated || after.ready > before.ready ||
           after.available > before.available ||
           after.total - after.updated < before.total - before.updated;
}

static bool release_moved(const sl_rollout *ro)
{
    return ro->restarted_steps || ro->retried || ro->status.step != ro->was.step ||
           !sl_equal(ro->status.stable_hash, ro->was.stable_hash);
}

static bool plugin_waits(const sl_rollout *ro)
{
    if (ro->goal.deadline != SL_DEADLINE_RUNS)
        return ro->goal.deadline == SL_DEADLINE_HELD;
    return has_reason(ro, REASON_PLUGIN_WAITS) && ro->goal.waiting_for && !release_moved(ro);
}

/* Time that passed while the deadline was not running must not count against it. */
static bool deadline_starts_afresh(const sl_rollout *ro)
{
    const sl_rollout_condition *before = ro->was.conditions;
    return release_moved(ro) || pods_moved(ro->was.pods, ro->status.pods) ||
           before[SL_INVALID_SPEC].status || sl_equal(before[SL_PAUSED].status, "True") ||
           !before[SL_PROGRESSING].status ||
           sl_one_of(
               before[SL_PROGRESSING].reason,
               SL_STRINGS(REASON_AVAILABLE, REASON_PAUSED, REASON_PLUGIN_WAITS, SL_REASON_ABORTED));
}

static bool deadline_runs(const sl_rollout *ro)
{
    return !ro->status.abort && !sl_progress_is_healthy(ro) && !sl_progress_is_paused(ro) &&
           !plugin_waits(ro) && ro->goal.deadline != SL_DEADLINE_OFF;
}

bool sl_progress_timed_out(const sl_rollout *ro)
{
    if (!deadline_runs(ro))
        return false;
    bool afresh = deadline_starts_afresh(ro);
    if (!afresh && has_reason(ro, SL_REASON_TIMED_OUT))
        return true;
    int64_t since_ms = afresh ? ro->pass->now_ms : ro->was.conditions[SL_PROGRESSING].updated_ms;
    return sl_reached(ro->pass, since_ms + ro->spec.deadline_ms);
}

static const char *about_current(const sl_rollout *ro, const char *state)
{
    return sl_text(ro->pass, "ReplicaSet \"%s\" %s.", ro->current->name, state);
}

const char *sl_progress_timeout_message(const sl_rollout *ro)
{
    return about_current(ro, "has timed out progressing");
}

static void update_aborted(sl_rollout *ro, sl_rollout_condition *condition)
{
    sl_pass *pass = ro->pass;
    if (sl_release_was_aborted(ro))
        return;
    const char *message =
        sl_text(pass, "Rollout aborted update to revision %" PRId64 "%s%s", ro->current->revision,
                ro->abort_reason ? ": " : "", sl_or(ro->abort_reason, ""));
    sl_condition_set(condition, "False", SL_REASON_ABORTED, message, pass->now_ms);
    sl_record(pass, SL_WARNING, SL_REASON_ABORTED, "%s", message);
}

void sl_progress_update(sl_rollout *ro)
{
    sl_rollout_condition *condition = &ro->status.conditions[SL_PROGRESSING];
    int64_t now_ms = ro->pass->now_ms;
    if (ro->status.abort) {
        update_aborted(ro, condition);
    } else if (sl_progress_is_healthy(ro)) {
        sl_condition_set(condition, "True", REASON_AVAILABLE,
                         about_current(ro, "has successfully progressed"), now_ms);
    } else if (sl_progress_is_paused(ro)) {
        sl_condition_set(condition, "Unknown", REASON_PAUSED, "Rollout is paused", now_ms);
    } else if (plugin_waits(ro)) {
        sl_condition_set(condition, "True", REASON_PLUGIN_WAITS, "A step plugin is waiting",
                         now_ms);
    } else if (sl_progress_timed_out(ro)) {
        sl_condition_set(condition, "False", SL_REASON_TIMED_OUT, sl_progress_timeout_message(ro),
                         now_ms);
    } else if (deadline_starts_afresh(ro)) {
        sl_condition_set(condition, "True", REASON_UPDATED, about_current(ro, "is progressing"),
                         now_ms);
        condition->updated_ms = now_ms;
    }
}
