#include "plan/rollout/duration.h"

#include "base/clock.h"
#include "plan/rollout/release.h"

static bool waits_for_a_person(const rollout_context *ro)
{
    sl_steps steps = ro->seen->spec.steps;
    bool open_ended = ro->status.runner.paused_ms && ro->status.step < steps.count &&
                      steps.items[ro->status.step].pause_ms == SL_PAUSE_FOR_EVER;
    return ro->seen->spec.paused || ro->status.inconclusive_ms || open_ended ||
           ro->wait.awaits_promotion;
}

static void count_waiting(rollout_duration *duration, bool waiting, int64_t now_ms)
{
    if (waiting && !duration->waiting_since_ms)
        duration->waiting_since_ms = now_ms;
    if (!waiting && duration->waiting_since_ms) {
        duration->waited_seconds += SL_MAX(now_ms - duration->waiting_since_ms, 0) / SL_SECOND;
        duration->waiting_since_ms = 0;
        duration->has_waited = true;
    }
}

static bool is_open(const rollout_duration *duration)
{
    return duration->started_ms && !duration->finished_ms;
}

void rollout_duration_update(rollout_context *ro)
{
    const rollout_status *stored = &ro->seen->stored;
    const sl_replica_set *current = ro->seen->current;
    rollout_duration *duration = &ro->status.duration;
    int64_t now_ms = ro->pass->now_ms;
    bool complete =
        rollout_is_promoted(ro) && current->object && current->available >= ro->seen->spec.replicas;

    /* Going back from a release under way is how that release ends, not a new one. */
    if (ro->restarted_steps && is_open(duration) && stored->stable_hash && current->object &&
        rollout_release_goes_back(current, ro->stable) &&
        !sl_equal(stored->current_hash, current->hash))
        duration->outcome = ro->shortcut ? "FastRolledBack" : "RolledBack";
    else if ((ro->restarted_steps || ro->retried) && !complete)
        *duration = (rollout_duration){.started_ms = now_ms};
    if (!is_open(duration))
        return;

    if (!duration->outcome && ro->status.abort)
        duration->outcome = "Aborted";
    if (!duration->outcome && rollout_is_promoted(ro))
        duration->outcome = stored->promote_full ? "FastPromoted" : "Promoted";
    if (complete || ro->status.abort)
        duration->finished_ms = now_ms;
    count_waiting(duration, is_open(duration) && waits_for_a_person(ro), now_ms);
}
