#include "plan/rollout/release.h"

#include <inttypes.h>

#include "api/meta.h"
#include "domain/rollback.h"
#include "plan/replicaset/hash.h"
#include "plan/rollout/workload.h"
#include "plan/step/analysis_step.h"

bool rollout_release_goes_back(const rollout_context *ro)
{
    return ro->stable && !ro->stable->lost && ro->current <= ro->stable;
}

bool rollout_release_was_aborted(const rollout_context *ro)
{
    return !ro->restarted_steps && !ro->retried &&
           sl_equal(ro->was.conditions[ROLLOUT_PROGRESSING].reason, ROLLOUT_REASON_ABORTED);
}

static const char *shortcut_for(const rollout_context *ro)
{
    if (!ro->stable)
        return "Initial deploy";
    if (ro->current == ro->stable)
        return "Rollback to stable ReplicaSets";
    if (rollout_release_goes_back(ro) && ro->stable - ro->current <= ro->spec.rollback_window)
        return "Rollback within window";
    return sl_rollback_marked(ro->holder->json) ? "Rollback of the release" : NULL;
}

/* Another version of Argo Rollouts may hash the same steps differently. Under a spec that has been
 * acted on, a different hash therefore means nothing. */
static bool steps_changed(const rollout_context *ro)
{
    return !rollout_status_is_current(&ro->was, ro->pass->self->json, NULL) &&
           !sl_equal(ro->was.steps_hash, ro->status.steps_hash);
}

/* Whether a full promotion that is found beside a new spec was meant for it. One that names no
 * template was, only if there was no release for it to be meant for. */
static bool promotion_carries_over(const rollout_context *ro)
{
    const char *meant = sl_annotation(ro->pass->self->json, ROLLOUT_PROMOTE_ANNOTATION);
    return meant ? sl_equal(meant, ro->template_digest.hex) : rollout_status_promoted(&ro->was);
}

static void start_over(rollout_context *ro, const char *reason)
{
    sl_step_runner_reset(&ro->runner, reason);
    sl_analysis_drop(&ro->runner, &ro->status.background);
    ro->status.step = 0;
    ro->status.aborted_ms = 0;
    ro->status.inconclusive_ms = 0;
    ro->status.controller_pause = false;
}

static void begin(rollout_context *ro)
{
    rollout_status *status = &ro->status;
    bool new_template = !sl_equal(ro->was.current_hash, status->current_hash);
    /* An abort that has not been taken in yet may well be meant for this release, so it holds. */
    status->abort = status->abort && !status->aborted_ms;
    if (status->promote_full && !promotion_carries_over(ro)) {
        status->promote_full = false;
        sl_emit_event(ro->pass, SL_NORMAL, "PromotionSuperseded",
                      "The spec has changed, so promote --full again to skip the steps of revision "
                      "%" PRId64,
                      ro->current->revision);
    }
    start_over(ro, new_template ? "a newer revision replaced this one" : "the steps were changed");
    ro->restarted_steps = true;
    if (!new_template)
        return;

    sl_emit_event(ro->pass, SL_NORMAL, "RolloutUpdated",
                  "Rollout updated to revision %" PRId64 " (ReplicaSet %s)", ro->current->revision,
                  ro->current->name);
    if (ro->stable && ro->shortcut && ro->spec.canary.steps.count)
        sl_emit_event(ro->pass, SL_NORMAL, "SkipSteps", "%s", ro->shortcut);
}

/* Taking in an abort clears promoteFull, so if both stand after that, the promotion is the later.
 */
static void take_commands(rollout_context *ro)
{
    rollout_status *status = &ro->status;
    if (ro->current == ro->stable || (status->promote_full && status->aborted_ms))
        status->abort = false;
    if (status->abort) {
        rollout_release_abort(ro, NULL);
    } else if (status->aborted_ms || rollout_release_was_aborted(ro)) {
        start_over(ro, "the release was retried");
        ro->retried = true;
        if (!status->promote_full && ro->current != ro->stable)
            sl_emit_event(ro->pass, SL_NORMAL, "RolloutRetry", "Retrying Rollout after abort");
    }
}

static void name_runner(rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    const char *revision = sl_sprintf(pass, "%" PRId64, ro->current->revision);
    json_t *labels = sl_pack(pass, "{s:s}", SL_HASH_LABEL, ro->current->hash);
    json_object_update(labels, sl_json_at(ro->spec.selector, "matchLabels"));
    ro->runner.resource = rollout_workload_resolved(ro);
    ro->runner.new_revision = ro->current->hash;
    ro->runner.run_prefix = sl_sprintf(pass, "%s-%s", ro->current->name, revision);
    ro->runner.run_labels = labels;
    ro->runner.run_annotations = sl_pack(pass, "{s:s}", SL_REVISION_ANNOTATION, revision);
}

void rollout_release_open(rollout_context *ro)
{
    rollout_status *status = &ro->status;
    ro->runner = (sl_step_runner){ro->pass, ro->spec.canary.steps, status->runner,
                                  status->stable_hash, status->current_hash};
    ro->runner.context = ro;
    ro->shortcut = shortcut_for(ro);
    status->current_hash = ro->current->hash;
    status->steps_hash = sl_steps_hash(ro->pass, ro->spec.canary.steps_json);
    status->has_steps = ro->runner.steps.count > 0;
    status->step = SL_MIN(status->step, ro->runner.steps.count);

    if (!sl_equal(ro->was.current_hash, status->current_hash) || steps_changed(ro))
        begin(ro);
    name_runner(ro);
    if (!ro->stable)
        rollout_release_promote(ro, ro->shortcut);
    take_commands(ro);
}

void rollout_release_abort(rollout_context *ro, const char *reason)
{
    rollout_status *status = &ro->status;
    if (!status->aborted_ms) {
        status->aborted_ms = ro->pass->now_ms;
        ro->abort_reason = reason;
    }
    status->abort = true;
    status->promote_full = false;
    status->inconclusive_ms = 0;
    status->step = 0;
    sl_step_runner_abort(&ro->runner, sl_or(reason, "the release was aborted"));
    sl_analysis_abort(&ro->runner, &status->background);
}

void rollout_release_promote(rollout_context *ro, const char *reason)
{
    ro->stable = ro->current;
    ro->status.stable_hash = ro->current->hash;
    sl_emit_event(ro->pass, SL_NORMAL, "RolloutCompleted",
                  "Rollout completed update to revision %" PRId64 " (%s): %s",
                  ro->current->revision, ro->current->hash, reason);
}

void rollout_release_abandon(sl_pass *pass)
{
    rollout_status status = rollout_status_read(pass->self->json);
    rollout_context ro = {.pass = pass};
    rollout_spec_parse(pass->arena, pass->self->json, &ro.spec, NULL);
    rollout_workload_observe(&ro, NULL);
    sl_step_runner runner = {pass,
                             ro.spec.canary.steps,
                             {.plugins = status.runner.plugins},
                             status.stable_hash,
                             status.current_hash};
    runner.resource = rollout_workload_resolved(&ro);
    sl_step_runner_skip(&runner, SIZE_MAX, "the Rollout was deleted");
    sl_step_runner_settle(&runner);
    if (runner.state.plugins == status.runner.plugins)
        return;
    status.runner.plugins = runner.state.plugins;
    sl_set_status(pass, rollout_status_json(pass, &status));
}
