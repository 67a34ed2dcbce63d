#include "plan/rollout/release.h"

#include <inttypes.h>

#include "api/meta.h"
#include "domain/rollback.h"
#include "plan/replicaset/hash.h"
#include "plan/rollout/strategy/strategy.h"
#include "plan/rollout/workload.h"
#include "plan/step/analysis_step.h"
#include "plan/step/cleanup.h"

bool rollout_release_goes_back(const sl_replica_set *current, const sl_replica_set *stable)
{
    return current == stable || (stable->object && current->position < stable->position);
}

bool rollout_release_was_aborted(const rollout_context *ro)
{
    return !ro->restarted_steps && !ro->retried && ro->seen->stored.state == ROLLOUT_STATE_ABORTED;
}

static const char *shortcut_for(const rollout_observed *seen)
{
    const sl_replica_set *current = seen->current, *stable = seen->stable;
    if (!stable)
        return "Initial deploy";
    if (current == stable)
        return "Rollback to stable ReplicaSets";
    if (seen->rollback.in_force)
        return "Rollback on request";
    if (rollout_release_goes_back(current, stable) &&
        stable->position - current->position <= (size_t)seen->spec.rollback_window)
        return "Rollback within window";
    if (seen->spec.strategy == &rollout_blue_green && current->object &&
        sl_annotation(current->object->json, ROLLOUT_WAS_ACTIVE_ANNOTATION))
        return "Rollback within scaleDownDelaySeconds";
    return sl_rollback_marked(seen->holder->json) ? "Rollback of the release" : NULL;
}

/* Another version of Argo Rollouts may hash the same steps differently. Under a spec that has been
 * acted on, a different hash therefore means nothing. */
static bool steps_changed(const rollout_context *ro)
{
    const rollout_status *stored = &ro->seen->stored;
    return !rollout_status_is_current(stored, ro->pass->self->json, NULL) &&
           !sl_equal(stored->steps_hash, ro->status.steps_hash);
}

/* Whether a full promotion that is found beside a new spec was meant for that spec. One that names
 * no template was, only if no earlier release was under way. */
static bool promotion_carries_over(const rollout_observed *seen)
{
    const char *meant = sl_annotation(seen->pass->self->json, ROLLOUT_PROMOTE_ANNOTATION);
    return meant ? sl_equal(meant, seen->template_digest.hex)
                 : rollout_status_promoted(&seen->stored);
}

static void start_over(rollout_context *ro, const char *reason)
{
    const rollout_status *stored = &ro->seen->stored;
    sl_step_undo undo = rollout_status_promoted(stored) ? SL_UNDO_NOT_NEEDED
                        : sl_equal(stored->current_hash, ro->status.current_hash) ? SL_UNDO_KEPT
                                                                                  : SL_UNDO_DROPPED;
    sl_step_runner_reset(&ro->runner, reason, undo);
    sl_analysis_drop(&ro->runner, &ro->status.background);
    ro->status.step = 0;
    ro->status.passed = (rollout_passed_steps){.complete = true};
    ro->status.aborted_ms = 0;
    ro->status.inconclusive_ms = 0;
    ro->status.controller_pause = false;
    ro->status.past_gate = false;
}

static void begin(rollout_context *ro)
{
    const rollout_observed *seen = ro->seen;
    rollout_status *status = &ro->status;
    bool new_template = !sl_equal(seen->stored.current_hash, status->current_hash);
    /* An abort that is not tied to a template yet may well be meant for this one, so it holds. */
    const char *meant = sl_annotation(ro->pass->self->json, ROLLOUT_ABORT_ANNOTATION);
    status->abort &= !status->aborted_ms || sl_equal(meant, seen->template_digest.hex);
    if (status->promote_full && !promotion_carries_over(seen)) {
        status->promote_full = false;
        sl_emit_event(ro->pass, SL_NORMAL, "PromotionSuperseded",
                      "The spec has changed, so promote --full again to skip the steps of revision "
                      "%" PRId64,
                      seen->current->revision);
    }
    bool rolls_back = seen->rollback.in_force && new_template;
    status->abort &= !rolls_back;
    if (rollout_status_release_is_aborted(&seen->stored) ||
        (rolls_back && !rollout_status_promoted(&seen->stored)))
        sl_step_runner_abort(&ro->runner, SL_REASON_ABORTED);
    start_over(ro, new_template ? "a newer revision replaced this one" : "the steps were changed");
    ro->restarted_steps = true;
    if (!new_template)
        return;

    sl_emit_event(ro->pass, SL_NORMAL, "RolloutUpdated",
                  "Rollout updated to revision %" PRId64 " (ReplicaSet %s)",
                  seen->current->revision, seen->current->name);
    if (seen->stable && ro->shortcut && seen->spec.steps.count)
        sl_emit_event(ro->pass, SL_NORMAL, "SkipSteps", "%s", ro->shortcut);
}

static void take_commands(rollout_context *ro)
{
    rollout_status *status = &ro->status;
    status->abort = rollout_status_abort_stands(status) && !rollout_is_promoted(ro);
    if (status->abort) {
        rollout_release_abort(ro, NULL);
    } else if (status->aborted_ms || rollout_release_was_aborted(ro)) {
        start_over(ro, "the release was retried");
        ro->retried = true;
        if (!status->promote_full && !rollout_is_promoted(ro))
            sl_emit_event(ro->pass, SL_NORMAL, "RolloutRetry", "Retrying Rollout after abort");
    }
}

sl_step_runner rollout_release_stored_runner(const rollout_observed *seen)
{
    const rollout_status *stored = &seen->stored;
    return (sl_step_runner){seen->pass,
                            seen->spec.steps,
                            stored->runner,
                            stored->stable_hash,
                            stored->current_hash,
                            rollout_workload_resolved(seen),
                            .finalizer = ROLLOUT_PLUGINS_FINALIZER};
}

static void point_runner_at_current(rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    const sl_replica_set *current = ro->seen->current;
    const char *revision = sl_sprintf(pass, "%" PRId64, current->revision);
    json_t *labels = sl_pack(pass, "{s:s}", SL_HASH_LABEL, current->hash);
    json_object_update(labels, sl_json_at(ro->seen->spec.selector, "matchLabels"));
    ro->runner.new_revision = current->hash;
    ro->runner.run_prefix = sl_sprintf(pass, "%s-%s", current->name, revision);
    ro->runner.run_labels = labels;
    ro->runner.run_annotations = sl_pack(pass, "{s:s}", SL_REVISION_ANNOTATION, revision);
}

static void take_spec(rollout_context *ro)
{
    const rollout_observed *seen = ro->seen;
    rollout_status *status = &ro->status;
    ro->shortcut = shortcut_for(seen);
    status->collisions = seen->collisions;
    status->workload_generation = sl_generation(rollout_workload_of(seen));
    status->selector = sl_arena_own(ro->pass->arena, sl_selector_text(seen->spec.selector));
    status->current_hash = seen->current->hash;
    status->steps_hash = sl_steps_hash(ro->pass, seen->spec.steps_json);
    status->has_steps = seen->spec.steps.count > 0;
    status->step = SL_MIN(status->step, seen->spec.steps.count);

    if (!sl_equal(seen->stored.current_hash, status->current_hash) || steps_changed(ro))
        begin(ro);
    point_runner_at_current(ro);
    if (!seen->stable)
        rollout_release_promote(ro, ro->shortcut);
}

void rollout_release_open(rollout_context *ro, const rollout_observed *seen)
{
    *ro = (rollout_context){seen->pass, seen, seen->stored, seen->stable,
                            rollout_release_stored_runner(seen)};
    ro->runner.context = ro;
    ro->status.observed_generation = sl_generation(seen->pass->self->json);
    if (!seen->spec_error.message)
        take_spec(ro);
    take_commands(ro);
}

void rollout_release_close(rollout_context *ro)
{
    rollout_status *status = &ro->status;
    ro->undoing = !sl_cleanups_settle(&ro->runner);
    status->runner = ro->runner.state;
    status->controller_pause = rollout_status_has_pause(status);
    status->promote_full &= !rollout_is_promoted(ro);
}

void rollout_release_abort(rollout_context *ro, const char *reason)
{
    rollout_status *status = &ro->status;
    /* Under a spec that is refused, the abort stays untied, and so holds for the corrected one. */
    if (!status->aborted_ms && !ro->seen->spec_error.message) {
        status->aborted_ms = ro->pass->now_ms;
        ro->abort_reason = reason;
    }
    status->abort = true;
    status->promote_full = false;
    status->inconclusive_ms = 0;
    status->step = 0;
    status->past_gate = false;
    sl_step_runner_abort(&ro->runner, sl_or(reason, SL_REASON_ABORTED));
    sl_analysis_abort(&ro->runner, &status->background);
}

void rollout_release_judge(rollout_context *ro, sl_step_verdict verdict, const char *message)
{
    if (verdict == SL_STEP_FAILED)
        rollout_release_abort(ro, message);
    if (verdict == SL_STEP_INCONCLUSIVE && !ro->status.inconclusive_ms)
        ro->status.inconclusive_ms = ro->pass->now_ms;
}

void rollout_release_promote(rollout_context *ro, const char *reason)
{
    const sl_replica_set *current = ro->seen->current;
    if (!sl_equal(ro->status.stable_hash, current->hash))
        sl_emit_event(ro->pass, SL_NORMAL, "RolloutCompleted",
                      "Rollout completed update to revision %" PRId64 " (%s): %s",
                      current->revision, current->hash, reason);
    sl_step_runner_finish(&ro->runner);
    ro->stable = current;
    ro->status.stable_hash = current->hash;
}
