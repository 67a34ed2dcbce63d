#include "plan/rollout/report.h"

#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "plan/rollout/progress.h"
#include "plan/rollout/replica_writes.h"
#include "plan/rollout/status_write.h"
#include "plan/rollout/workload.h"

/* Whoever sees Degraded should find the Services switched and the steps undone, unless that is
 * slow. */
#define UNDO_GRACE_MS (2 * SL_SECOND)

#define MAX_MESSAGE_BYTES (4 * SL_KIB)

void rollout_report_count_pods(rollout_context *ro)
{
    rollout_pod_counts pods = {.updated = ro->current->pods.existing};
    SL_EACH (set, ro->sets) {
        pods.total += set->pods.existing;
        pods.ready += set->ready;
        pods.available += set->pods.available;
    }
    ro->status.pods = pods;
}

/* ---- Conditions. */

static void set_flag(rollout_context *ro, rollout_condition_type type, bool flag,
                     const char *reason, const char *message)
{
    rollout_condition_set(&ro->status.conditions[type], flag ? "True" : "False", reason, message,
                          ro->pass->now_ms);
}

static void mirror_replica_failure(rollout_context *ro)
{
    const json_t *failure = NULL;
    SL_EACH (set, ro->sets)
        if (set->object && (!failure || set == ro->current) &&
            sl_condition(set->object->json, "ReplicaFailure"))
            failure = sl_condition(set->object->json, "ReplicaFailure");
    if (failure)
        set_flag(ro, ROLLOUT_REPLICA_FAILURE, true, sl_json_str(failure, "reason"),
                 sl_json_str(failure, "message"));
    else if (!ro->current->object && !ro->restarted_steps && ro->pass->refusal)
        set_flag(ro, ROLLOUT_REPLICA_FAILURE, true, "ReplicaSetCreateError", ro->pass->refusal);
    else if (ro->current->object || ro->restarted_steps)
        ro->status.conditions[ROLLOUT_REPLICA_FAILURE].status = NULL;
}

static void set_conditions(rollout_context *ro)
{
    bool available = ro->status.pods.available >= ro->spec.replicas;
    bool paused = rollout_progress_is_paused(ro),
         healthy = rollout_progress_is_healthy(ro) && !paused;
    set_flag(ro, ROLLOUT_AVAILABLE, available, "AvailableReason",
             available ? "Rollout has minimum availability"
                       : "Rollout does not have minimum availability");
    set_flag(ro, ROLLOUT_HEALTHY, healthy, "RolloutHealthy",
             healthy ? "Rollout is healthy" : "Rollout is not healthy");
    set_flag(ro, ROLLOUT_COMPLETED, ro->current == ro->stable, "RolloutCompleted",
             "RolloutCompleted");
    if (paused || ro->status.conditions[ROLLOUT_PAUSED].status)
        set_flag(
            ro, ROLLOUT_PAUSED, paused, "RolloutPaused",
            sl_or(ro->status.inconclusive_ms ? ro->goal.waiting_for : NULL, "Rollout is paused"));
    ro->status.conditions[ROLLOUT_INVALID_SPEC].status = NULL;
    mirror_replica_failure(ro);
    rollout_progress_update(ro);
}

/* ---- The phase and its message. */

static const char *join(sl_pass *pass, const char *first, const char *second)
{
    if (!first || !second)
        return sl_or(first, second);
    return sl_sprintf(pass, "%.*s; %s", (int)strlen(first) - sl_ends_with(first, "."), first,
                      second);
}

static const char *waits_for_pods(const rollout_context *ro)
{
    rollout_pod_counts pods = ro->status.pods;
    if (pods.updated < ro->spec.replicas || !ro->current->object)
        return "more replicas need to be updated";
    if (ro->current->pods.available < pods.updated)
        return "updated replicas are still becoming available";
    if (pods.total > ro->spec.replicas)
        return "old replicas are pending termination";
    return ro->current == ro->stable ? NULL : "waiting for all steps to complete";
}

/* Why the Rollout is not Healthy yet, or NULL. */
static const char *waits_for(const rollout_context *ro)
{
    const rollout_condition *failure = &ro->status.conditions[ROLLOUT_REPLICA_FAILURE];
    const char *what = join(ro->pass, ro->unfinished, ro->goal.waiting_for);
    if (!what)
        what = waits_for_pods(ro);
    if (!what && ro->selector_changes.count)
        what = "Services are being switched";
    SL_EACH (set, ro->sets)
        if (!what && set->pods.requested && sl_replica_set_needs_metadata(ro, set))
            what = "pods are being given the metadata of their role";
    if (what)
        what = join(ro->pass, what, failure->status ? failure->message : ro->pass->refusal);
    return what;
}

static void set_phase(rollout_context *ro, const char *phase, const char *message)
{
    ro->status.phase = phase;
    ro->status.message =
        message ? sl_arena_own(ro->pass->arena, sl_clip(message, MAX_MESSAGE_BYTES)) : NULL;
}

static void set_degraded(rollout_context *ro, const char *detail)
{
    const rollout_condition *progress = &ro->status.conditions[ROLLOUT_PROGRESSING];
    set_phase(ro, "Degraded",
              join(ro->pass, sl_sprintf(ro->pass, "%s: %s", progress->reason, progress->message),
                   detail));
}

static void set_stable_missing(rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    const char *loss = sl_sprintf(pass,
                                  "the stable ReplicaSet %s is gone: put its template back, or "
                                  "promote --full",
                                  ro->stable->name);
    if (ro->status.abort)
        set_degraded(ro, loss);
    else
        set_phase(ro, "Degraded",
                  join(pass, sl_sprintf(pass, "StableReplicaSetMissing: %s", loss),
                       ro->goal.waiting_for));
}

static void decide_phase(rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    const rollout_status *status = &ro->status;
    const char *waiting = waits_for(ro), *error = sl_step_runner_error(&ro->runner);
    bool undoing = ro->undoing || ro->selector_changes.count;
    if (ro->stable->lost && (status->abort || !(status->promote_full || ro->shortcut)))
        set_stable_missing(ro);
    else if (status->abort && undoing && !sl_wait_until(pass, status->aborted_ms + UNDO_GRACE_MS))
        set_phase(ro, "Progressing", "aborted; the release is being undone");
    else if (status->abort)
        set_degraded(
            ro,
            join(pass, ro->spec.paused ? "spec.paused keeps the pods as they are" : NULL, error));
    else if (sl_equal(status->conditions[ROLLOUT_PROGRESSING].reason, ROLLOUT_REASON_TIMED_OUT))
        set_degraded(ro, waiting);
    else if (ro->spec.paused)
        set_phase(ro, "Paused", "manually paused");
    else if (rollout_status_has_pause(status))
        set_phase(ro, "Paused",
                  status->inconclusive_ms ? ROLLOUT_PAUSE_INCONCLUSIVE : ROLLOUT_PAUSE_STEP);
    else
        set_phase(ro, waiting ? "Progressing" : "Healthy", join(pass, waiting, error));
}

/* ---- The whole status. */

static void record_pause(const rollout_context *ro)
{
    const rollout_status *status = &ro->status;
    if (status->inconclusive_ms && !ro->was.inconclusive_ms)
        sl_emit_event(ro->pass, SL_WARNING, "RolloutPaused", "Rollout is paused (%s): %s",
                      ROLLOUT_PAUSE_INCONCLUSIVE, ro->goal.waiting_for);
    else if (status->runner.paused_ms && !ro->was.runner.paused_ms)
        sl_emit_event(ro->pass, SL_NORMAL, "RolloutPaused", "Rollout is paused (%s) at %s",
                      ROLLOUT_PAUSE_STEP, ro->goal.waiting_for);
}

void rollout_report(rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    rollout_status *status = &ro->status;
    status->observed_generation = sl_generation(pass->self->json);
    status->workload_generation = ro->spec.workload.kind ? sl_generation(ro->holder->json) : 0;
    status->selector = sl_arena_own(pass->arena, sl_selector_text(ro->spec.selector));
    status->runner = ro->runner.state;
    status->controller_pause = rollout_status_has_pause(status);
    status->promote_full &= ro->current != ro->stable;

    set_conditions(ro);
    rollout_duration_update(ro);
    decide_phase(ro);
    record_pause(ro);
    rollout_status_write(ro);
}

/* The rest may be of a strategy that the struct does not know, so it is left as it is. */
static void write_verdict_only(sl_pass *pass, rollout_status status)
{
    status.observed_generation = sl_generation(pass->self->json);
    json_t *ours = rollout_status_json(pass, &status), *changes = sl_pack(pass, "{}");
    for (const char *const *key =
             SL_STRINGS("observedGeneration", "phase", "message", "conditions");
         *key; key++)
        sl_json_set(changes, *key, sl_json_at(ours, *key));
    sl_set_status(pass,
                  sl_keep(pass, sl_json_merge(sl_json_at(pass->self->json, "status"), changes)));
}

void rollout_report_invalid(sl_pass *pass, const char *why)
{
    rollout_status status = rollout_status_read(pass->self->json);
    rollout_condition *condition = &status.conditions[ROLLOUT_INVALID_SPEC];
    if (!condition->status || !sl_equal(condition->message, why))
        sl_emit_event(pass, SL_WARNING, "InvalidSpec", "%s", why);
    rollout_condition_set(condition, "True", "InvalidSpec", why, pass->now_ms);
    status.phase = "Degraded";
    status.message = sl_sprintf(pass, "InvalidSpec: %s", why);
    write_verdict_only(pass, status);
}

void rollout_report_unreadable(const rollout_context *ro, const char *why)
{
    sl_pass *pass = ro->pass;
    rollout_status status = ro->was;
    bool retried = status.aborted_ms && !status.abort;
    if (rollout_status_is_current(&status, pass->self->json, rollout_workload_of(ro)) && !retried &&
        sl_one_of(status.phase, SL_STRINGS("Healthy", "Degraded")))
        return; /* nothing waits */
    rollout_condition_set(&status.conditions[ROLLOUT_INVALID_SPEC], "Unknown", "Unreadable", why,
                          pass->now_ms);
    status.phase = "Progressing";
    status.message = why;
    write_verdict_only(pass, status);
}
