#include "plan/rollout/report.h"

#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "plan/rollout/release.h"
#include "plan/rollout/replica_writes.h"
#include "plan/rollout/rollback.h"
#include "plan/rollout/state.h"
#include "plan/rollout/strategy/strategy.h"
#include "plan/rollout/traffic/services.h"
#include "plan/rollout/traffic/traffic.h"
#include "plan/rollout/workload.h"
#include "plan/step/cleanup.h"
#include "plan/step/validation.h"

/* Whoever sees Degraded should find the Services switched and the steps undone, unless that takes
 * longer than this. */
#define UNDO_GRACE_MS (2 * SL_SECOND)

#define MAX_MESSAGE_BYTES (4 * SL_KIB)

/* ---- Conditions. */

static void set_flag(const rollout_context *ro, rollout_condition *condition, bool flag,
                     const char *reason, const char *message)
{
    rollout_condition_set(condition, flag ? "True" : "False", reason, message, ro->pass->now_ms);
}

static const char *refusal_of_set(sl_pass *pass, const sl_replica_set *set)
{
    return sl_refusal_of(pass, sl_ref_in_namespace(pass, &sl_kind_replica_set, set->name));
}

static void set_replica_failure(const rollout_context *ro, rollout_condition *condition)
{
    const sl_replica_set *current = ro->seen->current;
    const json_t *failure = NULL;
    SL_EACH (set, ro->seen->sets)
        if (set->object && (!failure || set == current) &&
            sl_condition(set->object->json, "ReplicaFailure"))
            failure = sl_condition(set->object->json, "ReplicaFailure");

    bool being_created = !current->object && !ro->restarted_steps && !ro->status.abort;
    const char *refusal = refusal_of_set(ro->pass, current);
    if (failure)
        set_flag(ro, condition, true, sl_json_str(failure, "reason"),
                 sl_json_str(failure, "message"));
    else if (being_created && refusal)
        set_flag(ro, condition, true, "ReplicaSetCreateError", refusal);
    else if (!being_created)
        condition->status = NULL;
}

static void set_spec_error(const rollout_observed *seen, rollout_condition *condition)
{
    const rollout_spec_error *error = &seen->spec_error;
    sl_pass *pass = seen->pass;
    if (!error->message) {
        condition->status = NULL;
    } else if (error->unreadable) {
        rollout_condition_set(condition, "Unknown", "Unreadable", error->message, pass->now_ms);
    } else {
        if (!condition->status || !sl_equal(condition->message, error->message))
            sl_emit_event(pass, SL_WARNING, "InvalidSpec", "%s", error->message);
        rollout_condition_set(condition, "True", "InvalidSpec", error->message, pass->now_ms);
    }
}

/* Only the pass that aborts knows why, so later ones keep its words. */
static const char *abort_message(const rollout_context *ro)
{
    if (rollout_release_was_aborted(ro))
        return sl_or(ro->seen->stored.conditions[ROLLOUT_PROGRESSING].message, "");
    return sl_sprintf(ro->pass, "Rollout aborted update to revision %" PRId64 "%s%s",
                      ro->seen->current->revision, ro->abort_reason ? ": " : "",
                      sl_or(ro->abort_reason, ""));
}

static void set_conditions(const rollout_context *ro, rollout_status *status)
{
    rollout_condition *conditions = status->conditions;
    bool available = status->pods.available >= ro->seen->spec.replicas;
    bool paused = status->state == ROLLOUT_STATE_PAUSED || ro->seen->spec.paused;
    bool healthy = status->state == ROLLOUT_STATE_COMPLETE;
    set_flag(ro, &conditions[ROLLOUT_AVAILABLE], available, "AvailableReason",
             available ? "Rollout has minimum availability"
                       : "Rollout does not have minimum availability");
    set_flag(ro, &conditions[ROLLOUT_HEALTHY], healthy, "RolloutHealthy",
             healthy ? "Rollout is healthy" : "Rollout is not healthy");
    set_flag(ro, &conditions[ROLLOUT_COMPLETED], rollout_is_promoted(ro), "RolloutCompleted",
             "RolloutCompleted");
    if (paused || conditions[ROLLOUT_PAUSED].status)
        set_flag(ro, &conditions[ROLLOUT_PAUSED], paused, "RolloutPaused",
                 sl_or(status->inconclusive_ms ? ro->wait.message : NULL, "Rollout is paused"));
    /* InvalidSpec says that the spec has yet to be acted on. An outage does not make that true of
     * the spec that an abort is tied to, and taking that spec in afresh could end the abort. */
    if (!ro->seen->spec_error.unreadable || !status->aborted_ms)
        set_spec_error(ro->seen, &conditions[ROLLOUT_INVALID_SPEC]);
    set_replica_failure(ro, &conditions[ROLLOUT_REPLICA_FAILURE]);
    rollout_status_store_passed(ro->pass, status);
    rollout_status_store_refusal(status, ro->pass->now_ms);
    rollout_status_store_state(status,
                               status->state == ROLLOUT_STATE_ABORTED
                                   ? abort_message(ro)
                                   : rollout_state_message(ro, status->state),
                               ro->pass->now_ms);
}

/* ---- The phase and its message. */

static const char *join(sl_pass *pass, const char *first, const char *second)
{
    if (!first || !second)
        return sl_or(first, second);
    return sl_sprintf(pass, "%.*s; %s", (int)strlen(first) - sl_ends_with(first, "."), first,
                      second);
}

/* Why the server refuses a write to a ReplicaSet or a Service, or NULL. */
static const char *refused_write(const rollout_context *ro)
{
    const char *reason = NULL;
    SL_EACH (set, ro->seen->sets)
        if (!reason && ro->sizes.items[set->position].next != set->requested)
            reason = refusal_of_set(ro->pass, set);
    SL_EACH (change, ro->selector_changes)
        if (!reason)
            reason = sl_refusal_of(ro->pass, change->service->ref);
    return reason;
}

static const char *replica_failure(const rollout_status *status)
{
    const rollout_condition *failure = &status->conditions[ROLLOUT_REPLICA_FAILURE];
    return failure->status ? failure->message : NULL;
}

/* Why pods or Services cannot be brought to the goal, or NULL. */
static const char *blocked_reason(const rollout_context *ro, const rollout_status *status)
{
    return sl_or(sl_or(refused_write(ro), ro->routers.fault),
                 sl_or(ro->pod_cause, replica_failure(status)));
}

static const char *services_caveat(const rollout_context *ro)
{
    if (!ro->services_unreadable)
        return NULL;
    return sl_sprintf(ro->pass, "cannot read Services, so one may select pods that are gone: %s",
                      ro->services_unreadable);
}

static const char *waits_for_pods(const rollout_context *ro)
{
    const sl_replica_set *current = ro->seen->current;
    int64_t replicas = ro->seen->spec.replicas;
    if (ro->status.state == ROLLOUT_STATE_COMPLETE)
        return NULL;
    if (ro->seen->spec.directs_traffic && current->object && current->requested &&
        current->available >= current->requested)
        return "Services are being switched";
    if (SL_MIN(current->existing, current->requested) < replicas || !current->object)
        return "more replicas need to be updated";
    if (current->available < current->existing)
        return "updated replicas are still becoming available";
    if (ro->status.pods.total > replicas || rollout_is_promoted(ro))
        return "old replicas are pending termination";
    return "waiting for all steps to complete";
}

static const char *wait_message(const rollout_context *ro)
{
    const char *step = ro->wait.message;
    if (!ro->wait.on_traffic)
        return step;
    return sl_sprintf(ro->pass, "%s%s%s", sl_or(step, ""), step ? ": " : "",
                      rollout_traffic_describe(ro));
}

/* Why the Rollout is not Healthy yet, or NULL. */
static const char *waits_for(const rollout_context *ro, const rollout_status *status)
{
    const char *what = sl_or(join(ro->pass, ro->unfinished, wait_message(ro)), waits_for_pods(ro));
    what = join(ro->pass, what, services_caveat(ro));
    SL_EACH (change, ro->selector_changes)
        if (!what &&
            !sl_equal(rollout_service_hash(ro->pass, change->service->ref.name), change->hash))
            what = "Services are being switched";
    SL_EACH (set, ro->seen->sets)
        if (!what && set->requested && rollout_role_is_pending(ro, set))
            what = "pods are being given the metadata of their role";
    const char *blocked = sl_or(blocked_reason(ro, status), ro->pass->refusal);
    /* A step that cannot create its AnalysisRun has the refusal in its own message. */
    return what && blocked && !strstr(what, blocked) ? join(ro->pass, what, blocked) : what;
}

static const char *stable_loss(const rollout_context *ro)
{
    return sl_sprintf(ro->pass,
                      "the stable ReplicaSet %s is gone: put its template back. To release the "
                      "canary instead: sluice promote rollout/%s -n %s --full",
                      ro->stable->name, ro->pass->self->ref.name, ro->pass->self->ref.namespace);
}

static const char *spec_error_text(const rollout_observed *seen)
{
    const rollout_spec_error *error = &seen->spec_error;
    return error->message && !error->unreadable
               ? sl_sprintf(seen->pass, "InvalidSpec: %s", error->message)
               : error->message;
}

static const char *describe_cleanups(sl_pass *pass, sl_step_runner_state state)
{
    return sl_cleanups_describe(pass, sl_plugin_entries_parse(pass->arena, state.plugins));
}

/* Why an aborted canary may still have traffic, or NULL. */
static const char *traffic_caveat(const rollout_context *ro)
{
    const rollout_split *split = &ro->status.split;
    if (!split->exists || (rollout_split_is_home(split) && split->verified))
        return NULL;
    if (!rollout_split_is_home(split))
        return sl_sprintf(ro->pass, "traffic returns as the stable pods become available (%s)",
                          rollout_split_describe(ro->pass->arena, split));
    return join(ro->pass, "the canary keeps its pods until its traffic is known to be back",
                ro->routers.message);
}

/* What keeps an abort from being all that it should be, or NULL. */
static const char *abort_caveats(const rollout_context *ro, const rollout_status *status)
{
    sl_pass *pass = ro->pass;
    const char *blocked = sl_or(refused_write(ro), replica_failure(status)), *text = NULL;
    if (rollout_stable_is_lost(ro))
        text = stable_loss(ro);
    else if (ro->seen->spec.paused)
        text = "spec.paused keeps the pods as they are";
    else if (blocked)
        text = sl_sprintf(pass, "the abort is blocked, and %" PRId64 " of its pods remain: %s",
                          ro->seen->current->existing, blocked);
    else if (!ro->abort_reason)
        text = ro->pod_cause; /* of the stable pods */
    text = join(pass, join(pass, text, traffic_caveat(ro)), services_caveat(ro));
    if (ro->runs_unreadable)
        text = join(
            pass, text,
            sl_sprintf(pass, "cannot read AnalysisRuns to stop them: %s", ro->runs_unreadable));
    return join(pass, text, spec_error_text(ro->seen));
}

static void set_phase(sl_pass *pass, rollout_status *status, const char *phase, const char *message)
{
    status->phase = phase;
    status->message = message ? sl_arena_clip(pass->arena, message, MAX_MESSAGE_BYTES) : NULL;
}

static void set_degraded(sl_pass *pass, rollout_status *status, const char *detail)
{
    const rollout_condition *progress = &status->conditions[ROLLOUT_PROGRESSING];
    set_phase(pass, status, "Degraded",
              join(pass, sl_sprintf(pass, "%s: %s", progress->reason, progress->message), detail));
}

static const char *pause_reason(const rollout_context *ro)
{
    if (ro->seen->spec.paused)
        return "manually paused";
    return ro->status.inconclusive_ms ? rollout_status_inconclusive_reason(&ro->status)
                                      : ro->seen->spec.strategy->pause_reason;
}

static bool abort_is_under_way(const rollout_context *ro)
{
    return (ro->undoing || ro->selector_changes.count || traffic_caveat(ro)) &&
           !rollout_stable_is_lost(ro) && !ro->seen->spec_error.message &&
           !sl_wait_until(ro->pass, ro->status.aborted_ms + UNDO_GRACE_MS);
}

static void set_phase_and_message(const rollout_context *ro, rollout_status *status)
{
    sl_pass *pass = ro->pass;
    if (rollout_stable_is_lost(ro) && !status->abort && !status->promote_full && !ro->shortcut) {
        set_phase(pass, status, "Degraded",
                  join(pass, sl_sprintf(pass, "StableReplicaSetMissing: %s", stable_loss(ro)),
                       ro->wait.message));
        return;
    }
    bool rests_paused = status->state == ROLLOUT_STATE_COMPLETE && ro->seen->spec.paused;
    switch (rests_paused ? ROLLOUT_STATE_PAUSED : status->state) {
    case ROLLOUT_STATE_ABORTED:
        if (abort_is_under_way(ro))
            set_phase(pass, status, "Progressing", "aborted; the release is being undone");
        else
            set_degraded(pass, status, abort_caveats(ro, status));
        break;
    case ROLLOUT_STATE_TIMED_OUT:
        set_degraded(pass, status, waits_for(ro, status));
        break;
    case ROLLOUT_STATE_PAUSED:
        set_phase(pass, status, "Paused", join(pass, pause_reason(ro), blocked_reason(ro, status)));
        break;
    case ROLLOUT_STATE_NEW:
    case ROLLOUT_STATE_PROGRESSING:
    case ROLLOUT_STATE_PLUGIN_WAITING:
    case ROLLOUT_STATE_COMPLETE: {
        const char *waiting = waits_for(ro, status);
        set_phase(pass, status, waiting ? "Progressing" : "Healthy", waiting);
        break;
    }
    }
}

/* ---- The whole status. */

static void emit_state_events(const rollout_context *ro)
{
    const rollout_status *status = &ro->status, *stored = &ro->seen->stored;
    if (status->state == ROLLOUT_STATE_ABORTED && !rollout_release_was_aborted(ro))
        sl_emit_event(ro->pass, SL_WARNING, "RolloutAborted", "%s", abort_message(ro));
    else if (status->inconclusive_ms && !stored->inconclusive_ms)
        sl_emit_event(ro->pass, SL_WARNING, "RolloutPaused", "Rollout is paused (%s): %s",
                      rollout_status_inconclusive_reason(status), ro->wait.message);
    else if (status->state == ROLLOUT_STATE_PAUSED && status->runner.paused_ms &&
             status->runner.paused_ms != stored->runner.paused_ms)
        sl_emit_event(ro->pass, SL_NORMAL, "RolloutPaused", "Rollout is paused (%s) at %s",
                      ro->seen->spec.strategy->pause_reason, ro->wait.message);
}

/* A refusal with no record is not a plugin's own, as when the plugin is missing. That is also an
 * error of the kind that operators alert on. */
static void announce_refusal(const rollout_context *ro)
{
    const char *said = ro->seen->stored.message;
    sl_validation_announce(ro->pass, ro->refusal, said);
    if (!ro->status.refusal && !strstr(sl_or(said, ""), ro->refusal))
        sl_emit_event(ro->pass, SL_WARNING, "ReconciliationError", "%s", ro->refusal);
}

void rollout_report(const rollout_context *ro)
{
    rollout_status status = ro->status;
    set_conditions(ro, &status);
    set_phase_and_message(ro, &status);
    rollout_rollback_report(ro, &status);
    if (ro->refusal && strstr(sl_or(status.message, ""), ro->refusal))
        announce_refusal(ro);
    set_phase(ro->pass, &status, status.phase,
              join(ro->pass, status.message, describe_cleanups(ro->pass, status.runner)));
    sl_set_status(ro->pass, rollout_status_json(ro->pass, &status));
    emit_state_events(ro);
}

/* A Rollout that has come to an end needs nothing that cannot be read. */
static bool is_at_an_end(const rollout_observed *seen)
{
    const rollout_status *stored = &seen->stored;
    return rollout_status_is_current(stored, seen->pass->self->json, rollout_workload_of(seen)) &&
           !rollout_status_retry_is_pending(stored) &&
           sl_one_of(stored->phase, SL_STRINGS("Healthy", "Degraded"));
}

void rollout_report_spec_error(const rollout_observed *seen, sl_step_runner_state steps)
{
    sl_pass *pass = seen->pass;
    bool unreadable = seen->spec_error.unreadable;
    rollout_status status = seen->stored;
    status.runner = steps;
    if (unreadable && is_at_an_end(seen)) {
        if (steps.plugins != seen->stored.runner.plugins)
            sl_set_status(pass, rollout_status_json(pass, &status));
        return;
    }
    status.observed_generation = sl_generation(pass->self->json);
    set_spec_error(seen, &status.conditions[ROLLOUT_INVALID_SPEC]);
    set_phase(pass, &status, unreadable ? "Progressing" : "Degraded",
              join(pass, spec_error_text(seen), describe_cleanups(pass, steps)));

    /* The other members may belong to a strategy that Sluice does not know, so they stay. */
    json_t *ours = rollout_status_json(pass, &status), *changes = sl_pack(pass, "{}");
    json_object_update(changes,
                       sl_keep(pass, sl_json_diff(rollout_status_json(pass, &seen->stored), ours)));
    for (const char *const *key =
             SL_STRINGS("observedGeneration", "phase", "message", "conditions");
         *key; key++)
        sl_json_set(changes, *key, sl_json_at(ours, *key));
    sl_set_status(pass,
                  sl_keep(pass, sl_json_merge(sl_json_at(pass->self->json, "status"), changes)));
}
