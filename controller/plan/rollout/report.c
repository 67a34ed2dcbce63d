#include "plan/rollout/report.h"

#include <string.h>

#include "base/clock.h"
#include "model/meta.h"
#include "plan/rollout/progress.h"
#include "plan/rollout/replica_writes.h"
#include "plan/rollout/status_write.h"
#include "plan/rollout/workload.h"

/* Whoever sees Degraded should find the Services switched and the steps undone, unless that is
 * slow. */
#define UNDO_GRACE_MS (2 * SL_SECOND)

#define MAX_MESSAGE_BYTES (4 * SL_KIB)

void sl_report_count_pods(sl_rollout *ro)
{
    sl_pod_counts pods = {.updated = ro->current->pods.existing};
    SL_EACH (set, ro->sets) {
        pods.total += set->pods.existing;
        pods.ready += set->ready;
        pods.available += set->pods.available;
    }
    ro->status.pods = pods;
}

/* ---- Conditions. */

static void set_flag(sl_rollout *ro, sl_condition_type type, bool flag, const char *reason,
                     const char *message)
{
    sl_condition_set(&ro->status.conditions[type], flag ? "True" : "False", reason, message,
                     ro->pass->now_ms);
}

static void mirror_replica_failure(sl_rollout *ro)
{
    const json_t *failure = NULL;
    SL_EACH (set, ro->sets)
        if (set->object && (!failure || set == ro->current) &&
            sl_condition(set->object->json, "ReplicaFailure"))
            failure = sl_condition(set->object->json, "ReplicaFailure");
    if (failure)
        set_flag(ro, SL_REPLICA_FAILURE, true, sl_json_str(failure, "reason"),
                 sl_json_str(failure, "message"));
    else if (!ro->current->object && !ro->restarted_steps && ro->pass->refusal)
        set_flag(ro, SL_REPLICA_FAILURE, true, "ReplicaSetCreateError", ro->pass->refusal);
    else if (ro->current->object || ro->restarted_steps)
        ro->status.conditions[SL_REPLICA_FAILURE].status = NULL;
}

static void set_conditions(sl_rollout *ro)
{
    bool available = ro->status.pods.available >= ro->spec.replicas;
    bool paused = sl_progress_is_paused(ro), healthy = sl_progress_is_healthy(ro) && !paused;
    set_flag(ro, SL_AVAILABLE, available, "AvailableReason",
             available ? "Rollout has minimum availability"
                       : "Rollout does not have minimum availability");
    set_flag(ro, SL_HEALTHY, healthy, "RolloutHealthy",
             healthy ? "Rollout is healthy" : "Rollout is not healthy");
    set_flag(ro, SL_COMPLETED, ro->current == ro->stable, "RolloutCompleted", "RolloutCompleted");
    if (paused || ro->status.conditions[SL_PAUSED].status)
        set_flag(
            ro, SL_PAUSED, paused, "RolloutPaused",
            sl_or(ro->status.inconclusive_ms ? ro->goal.waiting_for : NULL, "Rollout is paused"));
    ro->status.conditions[SL_INVALID_SPEC].status = NULL;
    mirror_replica_failure(ro);
    sl_progress_update(ro);
}

/* ---- The phase and its message. */

static const char *join(sl_pass *pass, const char *first, const char *second)
{
    if (!first || !second)
        return sl_or(first, second);
    return sl_text(pass, "%.*s; %s", (int)strlen(first) - sl_ends_with(first, "."), first, second);
}

static const char *waits_for_pods(const sl_rollout *ro)
{
    sl_pod_counts pods = ro->status.pods;
    if (pods.updated < ro->spec.replicas || !ro->current->object)
        return "more replicas need to be updated";
    if (ro->current->pods.available < pods.updated)
        return "updated replicas are still becoming available";
    if (pods.total > ro->spec.replicas)
        return "old replicas are pending termination";
    return ro->current == ro->stable ? NULL : "waiting for all steps to complete";
}

/* Why the Rollout is not Healthy yet, or NULL. */
static const char *waits_for(const sl_rollout *ro)
{
    const sl_rollout_condition *failure = &ro->status.conditions[SL_REPLICA_FAILURE];
    const char *what = join(ro->pass, ro->unfinished, ro->goal.waiting_for);
    if (!what)
        what = waits_for_pods(ro);
    if (!what && ro->switches.count)
        what = "Services are being switched";
    SL_EACH (set, ro->sets)
        if (!what && set->pods.requested && sl_replica_set_needs_metadata(ro, set))
            what = "pods are being given the metadata of their role";
    if (what)
        what = join(ro->pass, what, failure->status ? failure->message : ro->pass->refusal);
    return what;
}

static void set_phase(sl_rollout *ro, const char *phase, const char *message)
{
    ro->status.phase = phase;
    ro->status.message =
        message ? sl_arena_own(ro->pass->arena, sl_clip(message, MAX_MESSAGE_BYTES)) : NULL;
}

static void set_degraded(sl_rollout *ro, const char *detail)
{
    const sl_rollout_condition *progress = &ro->status.conditions[SL_PROGRESSING];
    set_phase(
        ro, "Degraded",
        join(ro->pass, sl_text(ro->pass, "%s: %s", progress->reason, progress->message), detail));
}

static void set_stable_missing(sl_rollout *ro)
{
    sl_pass *pass = ro->pass;
    const char *loss = sl_text(pass,
                               "the stable ReplicaSet %s is gone: put its template back, or "
                               "promote --full",
                               ro->stable->name);
    if (ro->status.abort)
        set_degraded(ro, loss);
    else
        set_phase(
            ro, "Degraded",
            join(pass, sl_text(pass, "StableReplicaSetMissing: %s", loss), ro->goal.waiting_for));
}

static void decide_phase(sl_rollout *ro)
{
    sl_pass *pass = ro->pass;
    const sl_rollout_status *status = &ro->status;
    const char *waiting = waits_for(ro), *trouble = sl_track_trouble(&ro->track);
    bool undoing = ro->undoing || ro->switches.count;
    if (ro->stable->lost && (status->abort || !(status->promote_full || ro->shortcut)))
        set_stable_missing(ro);
    else if (status->abort && undoing && !sl_reached(pass, status->aborted_ms + UNDO_GRACE_MS))
        set_phase(ro, "Progressing", "aborted; the release is being undone");
    else if (status->abort)
        set_degraded(
            ro,
            join(pass, ro->spec.paused ? "spec.paused keeps the pods as they are" : NULL, trouble));
    else if (sl_equal(status->conditions[SL_PROGRESSING].reason, SL_REASON_TIMED_OUT))
        set_degraded(ro, waiting);
    else if (ro->spec.paused)
        set_phase(ro, "Paused", "manually paused");
    else if (sl_status_has_pause(status))
        set_phase(ro, "Paused", status->inconclusive_ms ? SL_PAUSE_INCONCLUSIVE : SL_PAUSE_STEP);
    else
        set_phase(ro, waiting ? "Progressing" : "Healthy", join(pass, waiting, trouble));
}

/* ---- The whole status. */

static void record_pause(const sl_rollout *ro)
{
    const sl_rollout_status *status = &ro->status;
    if (status->inconclusive_ms && !ro->was.inconclusive_ms)
        sl_record(ro->pass, SL_WARNING, "RolloutPaused", "Rollout is paused (%s): %s",
                  SL_PAUSE_INCONCLUSIVE, ro->goal.waiting_for);
    else if (status->track.paused_ms && !ro->was.track.paused_ms)
        sl_record(ro->pass, SL_NORMAL, "RolloutPaused", "Rollout is paused (%s) at %s",
                  SL_PAUSE_STEP, ro->goal.waiting_for);
}

void sl_report(sl_rollout *ro)
{
    sl_pass *pass = ro->pass;
    sl_rollout_status *status = &ro->status;
    status->observed_generation = sl_generation(pass->self->json);
    status->workload_generation = ro->spec.workload.kind ? sl_generation(ro->holder->json) : 0;
    status->selector = sl_arena_own(pass->arena, sl_selector_text(ro->spec.selector));
    status->track = ro->track.state;
    status->controller_pause = sl_status_has_pause(status);
    status->promote_full &= ro->current != ro->stable;

    set_conditions(ro);
    sl_duration_update(ro);
    decide_phase(ro);
    record_pause(ro);
    sl_status_write(ro);
}

/* The rest may be of a strategy that the struct does not know, so it is left as it is. */
static void write_verdict_only(sl_pass *pass, sl_rollout_status status)
{
    status.observed_generation = sl_generation(pass->self->json);
    json_t *ours = sl_rollout_status_json(pass, &status), *changes = sl_pack(pass, "{}");
    for (const char *const *key =
             SL_STRINGS("observedGeneration", "phase", "message", "conditions");
         *key; key++)
        sl_json_set(changes, *key, sl_json_at(ours, *key));
    sl_set_status(pass,
                  sl_keep(pass, sl_json_merge(sl_json_at(pass->self->json, "status"), changes)));
}

void sl_report_invalid(sl_pass *pass, const char *why)
{
    sl_rollout_status status = sl_rollout_status_read(pass->self->json);
    sl_rollout_condition *condition = &status.conditions[SL_INVALID_SPEC];
    if (!condition->status || !sl_equal(condition->message, why))
        sl_record(pass, SL_WARNING, "InvalidSpec", "%s", why);
    sl_condition_set(condition, "True", "InvalidSpec", why, pass->now_ms);
    status.phase = "Degraded";
    status.message = sl_text(pass, "InvalidSpec: %s", why);
    write_verdict_only(pass, status);
}

void sl_report_unreadable(const sl_rollout *ro, const char *why)
{
    sl_pass *pass = ro->pass;
    sl_rollout_status status = ro->was;
    bool retried = status.aborted_ms && !status.abort;
    if (sl_status_is_current(&status, pass->self->json, sl_workload_of(ro)) && !retried &&
        sl_one_of(status.phase, SL_STRINGS("Healthy", "Degraded")))
        return; /* nothing waits */
    sl_condition_set(&status.conditions[SL_INVALID_SPEC], "Unknown", "Unreadable", why,
                     pass->now_ms);
    status.phase = "Progressing";
    status.message = why;
    write_verdict_only(pass, status);
}
