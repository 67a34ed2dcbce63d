#include "plan/rollout/progress.h"

#include <inttypes.h>

#include "plan/rollout/release.h"

#define REASON_UPDATED "ReplicaSetUpdated"
#define REASON_AVAILABLE "NewReplicaSetAvailable"
#define REASON_PAUSED "RolloutPaused"
#define REASON_PLUGIN_WAITS "StepPluginWaiting"

bool rollout_progress_is_healthy(const rollout_context *ro)
{
    rollout_pod_counts pods = ro->status.pods;
    int64_t replicas = ro->spec.replicas;
    return ro->current == ro->stable && ro->current->object && pods.total == replicas &&
           pods.updated == replicas && pods.available == replicas;
}

bool rollout_progress_is_paused(const rollout_context *ro)
{
    return ro->spec.paused || ro->status.inconclusive_ms || ro->runner.state.paused_ms;
}

static bool has_reason(const rollout_context *ro, const char *reason)
{
    return sl_equal(ro->was.conditions[ROLLOUT_PROGRESSING].reason, reason);
}

static bool pods_moved(rollout_pod_counts before, rollout_pod_counts after)
{
    return after.updated != before.updated || after.ready > before.ready ||
           after.available > before.available ||
           after.total - after.updated < before.total - before.updated;
}

static bool release_moved(const rollout_context *ro)
{
    return ro->restarted_steps || ro->retried || ro->status.step != ro->was.step ||
           !sl_equal(ro->status.stable_hash, ro->was.stable_hash);
}

static bool plugin_waits(const rollout_context *ro)
{
    if (ro->goal.deadline != ROLLOUT_DEADLINE_RUNS)
        return ro->goal.deadline == ROLLOUT_DEADLINE_HELD;
    return has_reason(ro, REASON_PLUGIN_WAITS) && ro->goal.waiting_for && !release_moved(ro);
}

/* Time that passed while the deadline was not running must not count against it. */
static bool deadline_starts_afresh(const rollout_context *ro)
{
    const rollout_condition *before = ro->was.conditions;
    return release_moved(ro) || pods_moved(ro->was.pods, ro->status.pods) ||
           before[ROLLOUT_INVALID_SPEC].status || sl_equal(before[ROLLOUT_PAUSED].status, "True") ||
           !before[ROLLOUT_PROGRESSING].status ||
           sl_one_of(before[ROLLOUT_PROGRESSING].reason,
                     SL_STRINGS(REASON_AVAILABLE, REASON_PAUSED, REASON_PLUGIN_WAITS,
                                ROLLOUT_REASON_ABORTED));
}

static bool deadline_runs(const rollout_context *ro)
{
    return !ro->status.abort && !rollout_progress_is_healthy(ro) &&
           !rollout_progress_is_paused(ro) && !plugin_waits(ro) &&
           ro->goal.deadline != ROLLOUT_DEADLINE_OFF;
}

bool rollout_progress_timed_out(const rollout_context *ro)
{
    if (!deadline_runs(ro))
        return false;
    bool afresh = deadline_starts_afresh(ro);
    if (!afresh && has_reason(ro, ROLLOUT_REASON_TIMED_OUT))
        return true;
    int64_t since_ms =
        afresh ? ro->pass->now_ms : ro->was.conditions[ROLLOUT_PROGRESSING].updated_ms;
    return sl_wait_until(ro->pass, since_ms + ro->spec.deadline_ms);
}

static const char *about_current(const rollout_context *ro, const char *state)
{
    return sl_sprintf(ro->pass, "ReplicaSet \"%s\" %s.", ro->current->name, state);
}

const char *rollout_progress_timeout_message(const rollout_context *ro)
{
    return about_current(ro, "has timed out progressing");
}

static void update_aborted(rollout_context *ro, rollout_condition *condition)
{
    sl_pass *pass = ro->pass;
    if (rollout_release_was_aborted(ro))
        return;
    const char *message = sl_sprintf(pass, "Rollout aborted update to revision %" PRId64 "%s%s",
                                     ro->current->revision, ro->abort_reason ? ": " : "",
                                     sl_or(ro->abort_reason, ""));
    rollout_condition_set(condition, "False", ROLLOUT_REASON_ABORTED, message, pass->now_ms);
    sl_emit_event(pass, SL_WARNING, ROLLOUT_REASON_ABORTED, "%s", message);
}

void rollout_progress_update(rollout_context *ro)
{
    rollout_condition *condition = &ro->status.conditions[ROLLOUT_PROGRESSING];
    int64_t now_ms = ro->pass->now_ms;
    if (ro->status.abort) {
        update_aborted(ro, condition);
    } else if (rollout_progress_is_healthy(ro)) {
        rollout_condition_set(condition, "True", REASON_AVAILABLE,
                              about_current(ro, "has successfully progressed"), now_ms);
    } else if (rollout_progress_is_paused(ro)) {
        rollout_condition_set(condition, "Unknown", REASON_PAUSED, "Rollout is paused", now_ms);
    } else if (plugin_waits(ro)) {
        rollout_condition_set(condition, "True", REASON_PLUGIN_WAITS, "A step plugin is waiting",
                              now_ms);
    } else if (rollout_progress_timed_out(ro)) {
        rollout_condition_set(condition, "False", ROLLOUT_REASON_TIMED_OUT,
                              rollout_progress_timeout_message(ro), now_ms);
    } else if (deadline_starts_afresh(ro)) {
        rollout_condition_set(condition, "True", REASON_UPDATED,
                              about_current(ro, "is progressing"), now_ms);
        condition->updated_ms = now_ms;
    }
}
