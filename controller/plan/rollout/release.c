#include "plan/rollout/release.h"

#include <inttypes.h>

#include "model/meta.h"
#include "model/rollback.h"
#include "plan/rollout/hash.h"
#include "plan/rollout/workload.h"
#include "plan/step/analysis_step.h"

bool sl_release_goes_back(const sl_rollout *ro)
{
    return ro->stable && !ro->stable->lost && ro->current <= ro->stable;
}

bool sl_release_was_aborted(const sl_rollout *ro)
{
    return !ro->restarted_steps && !ro->retried &&
           sl_equal(ro->was.conditions[SL_PROGRESSING].reason, SL_REASON_ABORTED);
}

static const char *shortcut_for(const sl_rollout *ro)
{
    if (!ro->stable)
        return "Initial deploy";
    if (ro->current == ro->stable)
        return "Rollback to stable ReplicaSets";
    if (sl_release_goes_back(ro) && ro->stable - ro->current <= ro->spec.rollback_window)
        return "Rollback within window";
    return sl_rollback_marked(ro->holder->json) ? "Rollback of the release" : NULL;
}

/* Another version of Argo Rollouts may hash the same steps differently. Under a spec that has been
 * acted on, a different hash therefore means nothing. */
static bool steps_changed(const sl_rollout *ro)
{
    return !sl_status_is_current(&ro->was, ro->pass->self->json, NULL) &&
           !sl_equal(ro->was.steps_hash, ro->status.steps_hash);
}

/* Whether a full promotion that is found beside a new spec was meant for it. One that names no
 * template was, only if there was no release for it to be meant for. */
static bool promotion_carries_over(const sl_rollout *ro)
{
    const char *meant = sl_annotation(ro->pass->self->json, SL_PROMOTE_ANNOTATION);
    return meant ? sl_equal(meant, ro->template_digest.hex) : sl_status_promoted(&ro->was);
}

static void start_over(sl_rollout *ro, const char *reason)
{
    sl_track_reset(&ro->track, reason);
    sl_analysis_drop(&ro->track, &ro->status.background);
    ro->status.step = 0;
    ro->status.aborted_ms = 0;
    ro->status.inconclusive_ms = 0;
    ro->status.controller_pause = false;
}

static void begin(sl_rollout *ro)
{
    sl_rollout_status *status = &ro->status;
    bool new_template = !sl_equal(ro->was.current_hash, status->current_hash);
    /* An abort that has not been taken in yet may well be meant for this release, so it holds. */
    status->abort = status->abort && !status->aborted_ms;
    if (status->promote_full && !promotion_carries_over(ro)) {
        status->promote_full = false;
        sl_record(ro->pass, SL_NORMAL, "PromotionSuperseded",
                  "The spec has changed, so promote --full again to skip the steps of revision "
                  "%" PRId64,
                  ro->current->revision);
    }
    start_over(ro, new_template ? "a newer revision replaced this one" : "the steps were changed");
    ro->restarted_steps = true;
    if (!new_template)
        return;

    sl_record(ro->pass, SL_QUIET, "RolloutUpdated",
              "Rollout updated to revision %" PRId64 " (ReplicaSet %s)", ro->current->revision,
              ro->current->name);
    if (ro->stable && ro->shortcut && ro->spec.canary.steps.count)
        sl_record(ro->pass, SL_NORMAL, "SkipSteps", "%s", ro->shortcut);
}

/* Taking in an abort clears promoteFull, so if both stand after that, the promotion is the later.
 */
static void take_commands(sl_rollout *ro)
{
    sl_rollout_status *status = &ro->status;
    if (ro->current == ro->stable || (status->promote_full && status->aborted_ms))
        status->abort = false;
    if (status->abort) {
        sl_release_abort(ro, NULL);
    } else if (status->aborted_ms || sl_release_was_aborted(ro)) {
        start_over(ro, "the release was retried");
        ro->retried = true;
        if (!status->promote_full && ro->current != ro->stable)
            sl_record(ro->pass, SL_NORMAL, "RolloutRetry", "Retrying Rollout after abort");
    }
}

static void name_track(sl_rollout *ro)
{
    sl_pass *pass = ro->pass;
    const char *revision = sl_text(pass, "%" PRId64, ro->current->revision);
    json_t *labels = sl_pack(pass, "{s:s}", SL_HASH_LABEL, ro->current->hash);
    json_object_update(labels, sl_json_at(ro->spec.selector, "matchLabels"));
    ro->track.resource = sl_workload_resolved(ro);
    ro->track.new_revision = ro->current->hash;
    ro->track.run_prefix = sl_text(pass, "%s-%s", ro->current->name, revision);
    ro->track.run_labels = labels;
    ro->track.run_annotations = sl_pack(pass, "{s:s}", SL_REVISION_ANNOTATION, revision);
}

void sl_release_open(sl_rollout *ro)
{
    sl_rollout_status *status = &ro->status;
    ro->track = (sl_track){ro->pass, ro->spec.canary.steps, status->track, status->stable_hash,
                           status->current_hash};
    ro->shortcut = shortcut_for(ro);
    status->current_hash = ro->current->hash;
    status->steps_hash = sl_steps_hash(ro->pass, ro->spec.canary.steps_json);
    status->has_steps = ro->track.steps.count > 0;
    status->step = SL_MIN(status->step, ro->track.steps.count);

    if (!sl_equal(ro->was.current_hash, status->current_hash) || steps_changed(ro))
        begin(ro);
    name_track(ro);
    if (!ro->stable)
        sl_release_promote(ro, ro->shortcut);
    take_commands(ro);
}

void sl_release_abort(sl_rollout *ro, const char *reason)
{
    sl_rollout_status *status = &ro->status;
    if (!status->aborted_ms) {
        status->aborted_ms = ro->pass->now_ms;
        ro->abort_reason = reason;
    }
    status->abort = true;
    status->promote_full = false;
    status->inconclusive_ms = 0;
    status->step = 0;
    sl_track_abort(&ro->track, sl_or(reason, "the release was aborted"));
    sl_analysis_abort(&ro->track, &status->background);
}

void sl_release_promote(sl_rollout *ro, const char *reason)
{
    ro->stable = ro->current;
    ro->status.stable_hash = ro->current->hash;
    sl_record(ro->pass, SL_NORMAL, "RolloutCompleted",
              "Rollout completed update to revision %" PRId64 " (%s): %s", ro->current->revision,
              ro->current->hash, reason);
}

void sl_release_abandon(sl_pass *pass)
{
    sl_rollout_status status = sl_rollout_status_read(pass->self->json);
    sl_rollout ro = {.pass = pass};
    sl_rollout_spec_parse(pass->arena, pass->self->json, &ro.spec, NULL);
    sl_workload_observe(&ro, NULL);
    sl_track track = {pass,
                      ro.spec.canary.steps,
                      {.plugins = status.track.plugins},
                      status.stable_hash,
                      status.current_hash};
    track.resource = sl_workload_resolved(&ro);
    sl_track_skip(&track, SIZE_MAX, "the Rollout was deleted");
    sl_track_settle(&track);
    if (track.state.plugins == status.track.plugins)
        return;
    status.track.plugins = track.state.plugins;
    sl_set_status(pass, sl_rollout_status_json(pass, &status));
}
