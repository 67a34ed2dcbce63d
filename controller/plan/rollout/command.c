/* People command a Rollout through the same fields as `kubectl argo rollouts` writes, but each
 * write here names the version that it was planned from. */

#include <inttypes.h>

#include "api/meta.h"
#include "base/clock.h"
#include "plan/replicaset/template.h"
#include "plan/rollout/observe.h"
#include "plan/rollout/promotion.h"
#include "plan/rollout/release.h"
#include "plan/rollout/replica_sets.h"
#include "plan/rollout/rollback.h"
#include "plan/rollout/rollout.h"
#include "plan/rollout/workload.h"

static void change_status(sl_pass *pass, const json_t *changes)
{
    sl_set_status(pass,
                  sl_keep(pass, sl_json_merge(sl_json_at(pass->self->json, "status"), changes)));
}

static void change_spec(sl_pass *pass, const char *key, json_t *value)
{
    sl_patch(pass, pass->self, sl_pack(pass, "{s:{s:O}}", "spec", key, value));
}

static void unpause(const rollout_observed *seen)
{
    if (seen->spec.paused)
        change_spec(seen->pass, "paused", json_false());
}

/* Until the status has caught up with the spec, it tells of an earlier release. */
static bool status_lags(const rollout_observed *seen)
{
    return !rollout_status_is_current(&seen->stored, seen->pass->self->json,
                                      rollout_workload_of(seen));
}

static void name_template(const rollout_observed *seen, const char *annotation)
{
    sl_pass *pass = seen->pass;
    sl_patch(pass, pass->self,
             sl_pack(pass, "{s:{s:{s:s}}}", "metadata", "annotations", annotation,
                     sl_json_digest(seen->spec.template).hex));
}

static int promote_fully(const rollout_observed *seen, sl_error *err)
{
    sl_pass *pass = seen->pass;
    bool lags = status_lags(seen);
    if (lags)
        name_template(seen, ROLLOUT_PROMOTE_ANNOTATION);
    if (lags || !rollout_status_promoted(&seen->stored))
        change_status(pass, sl_pack(pass, "{s:b, s:n}", "promoteFull", true, "abort"));
    else if (!seen->spec.paused)
        return sl_error_set(err, -EALREADY, "there is no release to promote");
    unpause(seen);
    return 0;
}

static int promote(const rollout_observed *seen, sl_error *err)
{
    sl_pass *pass = seen->pass;
    const rollout_status *status = &seen->stored;
    json_int_t next = (json_int_t)status->step + 1;
    if (status->abort && !seen->spec.paused)
        return sl_error_set(err, -EINVAL, "the release is aborted: retry it, or promote --full");

    if (status->runner.analysis.phase == SL_ANALYSIS_INCONCLUSIVE && seen->spec.steps.count)
        change_status(pass, sl_pack(pass, "{s:n, s:n, s:I}", "pauseConditions", "controllerPause",
                                    "currentStepIndex", next));
    else if (rollout_status_has_pause(status))
        change_status(pass, sl_pack(pass, "{s:n}", "pauseConditions"));
    else if (seen->spec.paused || status->controller_pause)
        ; /* Only that pause ends, or one has just been ended: no step is skipped as well. */
    else if (status->step < seen->spec.steps.count)
        change_status(pass, sl_pack(pass, "{s:I}", "currentStepIndex", next));
    else
        return sl_error_set(err, -EALREADY, "there is no step to promote past");
    unpause(seen);
    return 0;
}

static int promote_only(const rollout_observed *seen, const sl_promotion *named, sl_error *err)
{
    if (named->wave)
        return sl_error_set(err, -EINVAL, "it has no waves: name its step with --step");
    sl_promotion due =
        rollout_promotion_due(seen->pass->arena, &seen->spec, &seen->stored, status_lags(seen));
    int r = sl_promotion_check(named, &due, err);
    if (r < 0)
        return r;
    if (!seen->spec.paused)
        return promote(seen, err);
    unpause(seen);
    return 0;
}

/* Without abortedAt it is a new abort, which also holds for a template that has just arrived. */
static void write_abort(const rollout_observed *seen)
{
    sl_pass *pass = seen->pass;
    change_status(pass,
                  sl_pack(pass, "{s:b, s:n, s:n}", "abort", true, "abortedAt", "promoteFull"));
    unpause(seen);
}

static int abort_release(const rollout_observed *seen, sl_error *err)
{
    if (seen->rollback.in_force)
        return sl_error_set(err, -EALREADY,
                            "there is no release to abort, since a person has rolled it back");
    if (rollout_status_promoted(&seen->stored) && !status_lags(seen))
        return sl_error_set(err, -EALREADY,
                            "there is no release to abort. To take the last one back: %s",
                            sl_command_for_self(seen->pass, "rollback"));
    const json_t *workload = rollout_workload_of(seen);
    if (workload && seen->spec.template &&
        sl_generation(workload) != seen->stored.workload_generation)
        name_template(seen, ROLLOUT_ABORT_ANNOTATION);
    write_abort(seen);
    return 0;
}

static int retry(const rollout_observed *seen, sl_error *err)
{
    /* A rollback that is on its way can be aborted as well, as by its progress deadline. */
    if (seen->rollback.in_force && !(seen->stored.abort && !status_lags(seen)))
        rollout_rollback_end(seen);
    else if (seen->stored.abort)
        change_status(seen->pass, sl_pack(seen->pass, "{s:n}", "abort"));
    else
        return sl_error_set(err, -EALREADY, "the release is neither aborted nor rolled back");
    return 0;
}

static const sl_replica_set *newest_below(sl_replica_sets sets, int64_t revision)
{
    const sl_replica_set *found = NULL;
    SL_EACH (set, sets)
        if (set->revision < revision && (!found || set->revision > found->revision))
            found = set;
    return found;
}

/* If the spec has a template that the controller has not taken in, or that is rolled back, the
 * newest revision is already the one before it. */
static const sl_replica_set *previous_revision(const rollout_observed *seen, sl_replica_sets sets)
{
    const sl_replica_set *newest = newest_below(sets, INT64_MAX);
    if (!newest)
        return NULL;
    const char *digest = sl_annotation(newest->object->json, ROLLOUT_TEMPLATE_DIGEST_ANNOTATION);
    const json_t *template =
        seen->rollback.in_force ? seen->rollback.spec_template : seen->spec.template;
    if (digest && seen->holder && !sl_equal(digest, sl_json_digest(template).hex))
        return newest;
    return newest_below(sets, newest->revision);
}

static int undo(const rollout_observed *seen, int64_t revision, sl_error *err)
{
    sl_pass *pass = seen->pass;
    const rollout_status *stored = &seen->stored;
    sl_replica_sets sets = sl_replica_sets_read(pass);
    const sl_replica_set *set =
        revision ? sl_replica_set_by_revision(sets, revision) : previous_revision(seen, sets);
    if (!set && revision)
        return sl_error_set(err, -ENOENT, "there is no revision %" PRId64, revision);
    if (!set)
        return sl_error_set(err, -ENOENT, "there is no earlier revision");

    /* The controller takes no template from a spec that it refuses, but it does carry out an abort.
     * That ends by itself once the spec is valid and has the stable template. */
    bool refused = seen->spec_error.message || stored->conditions[ROLLOUT_INVALID_SPEC].status;
    bool aborts =
        refused && sl_equal(set->hash, stored->stable_hash) && !rollout_status_promoted(stored);
    if (aborts)
        write_abort(seen);
    if (!seen->holder)
        return aborts ? 0
                      : sl_error_set(err, -ENOENT, "cannot put back revision %" PRId64 ": %s",
                                     set->revision, seen->spec_error.message);

    const char *path =
        seen->spec.workload.kind == &sl_kind_pod_template ? "/template" : "/spec/template";
    sl_patch_spec(pass, seen->holder,
                  sl_pack(pass, "[{s:s, s:s, s:O}]", "op", "add", "path", path, "value",
                          sl_template_bare(pass, set->object->json, NULL)));
    return 0;
}

int sl_rollout_apply_command(sl_pass *pass, const sl_command *command, sl_error *err)
{
    /* The way back stays open whatever the spec says. */
    bool goes_back = command->verb == SL_COMMAND_ABORT || command->verb == SL_COMMAND_UNDO;
    int r = goes_back ? 0 : sl_rollout_validate(pass->arena, pass->self->json, err);
    if (r < 0)
        return r;
    rollout_observed seen;
    sl_error why;
    if (rollout_observe_spec(pass, &seen, &why) < 0)
        seen.spec_error.message = why.text;

    const rollout_condition *invalid = &seen.stored.conditions[ROLLOUT_INVALID_SPEC];
    switch (command->verb) {
    case SL_COMMAND_PROMOTE:
        if (command->full)
            return promote_fully(&seen, err);
        /* The promotion would lie in wait, and take effect when someone mends the spec. */
        if (sl_equal(invalid->status, "True") &&
            seen.stored.observed_generation == sl_generation(pass->self->json))
            return sl_error_set(err, -EINVAL, "%s", sl_or(invalid->message, "the spec is invalid"));
        return sl_promotion_exists(&command->only) ? promote_only(&seen, &command->only, err)
                                                   : promote(&seen, err);
    case SL_COMMAND_ABORT:
        return abort_release(&seen, err);
    case SL_COMMAND_RETRY:
        return retry(&seen, err);
    case SL_COMMAND_UNDO:
        return undo(&seen, command->to_revision, err);
    case SL_COMMAND_ROLLBACK:
        /* With a ReplicaSet that is gone, another rollback is the way out. */
        if (seen.spec_error.message && !seen.rollback.in_force)
            return sl_error_set(err, -EINVAL, "%s", seen.spec_error.message);
        return rollout_rollback_begin(&seen, command, err);
    case SL_COMMAND_PAUSE:
        if (!seen.spec.paused)
            change_spec(pass, "paused", json_true());
        return 0;
    case SL_COMMAND_RESTART:
        /* Rounded up: pods know their age to the second, and those of this one must go too. */
        change_spec(
            pass, "restartAt",
            sl_pack(pass, "s", sl_time_format((pass->now_ms / SL_SECOND + 1) * SL_SECOND).text));
        return 0;
    case SL_COMMAND_SYNC:
        break;
    }
    return sl_error_set(err, -ENOTSUP, "only Applications can be synced");
}
