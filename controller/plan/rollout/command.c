/* People command a Rollout through the same fields as `kubectl argo rollouts` writes, but each
 * write here names the version that it was planned from. */

#include <inttypes.h>

#include "api/meta.h"
#include "base/clock.h"
#include "plan/replicaset/template.h"
#include "plan/rollout/release.h"
#include "plan/rollout/replica_sets.h"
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

static void unpause(const rollout_context *ro)
{
    if (ro->spec.paused)
        change_spec(ro->pass, "paused", json_false());
}

/* The status is about the release that the person means only once it has caught up with the spec.
 */
static bool status_lags(rollout_context *ro)
{
    rollout_workload_observe(ro, NULL);
    return !rollout_status_is_current(&ro->was, ro->pass->self->json, rollout_workload_of(ro));
}

static int promote_fully(rollout_context *ro, sl_error *err)
{
    sl_pass *pass = ro->pass;
    bool lags = status_lags(ro);
    if (lags)
        sl_patch(pass, pass->self,
                 sl_pack(pass, "{s:{s:{s:s}}}", "metadata", "annotations",
                         ROLLOUT_PROMOTE_ANNOTATION, sl_json_digest(ro->spec.template).hex));
    if (lags || !rollout_status_promoted(&ro->was))
        change_status(pass, sl_pack(pass, "{s:b, s:n}", "promoteFull", true, "abort"));
    else if (!ro->spec.paused)
        return sl_error_set(err, -EALREADY, "there is no release to promote");
    unpause(ro);
    return 0;
}

static int promote(const rollout_context *ro, sl_error *err)
{
    sl_pass *pass = ro->pass;
    const rollout_status *status = &ro->was;
    json_int_t next = (json_int_t)status->step + 1;
    if (status->abort && !ro->spec.paused)
        return sl_error_set(err, -EINVAL, "the release is aborted: retry it, or promote --full");

    if (status->runner.analysis.phase == SL_ANALYSIS_INCONCLUSIVE)
        change_status(pass, sl_pack(pass, "{s:n, s:n, s:I}", "pauseConditions", "controllerPause",
                                    "currentStepIndex", next));
    else if (rollout_status_has_pause(status))
        change_status(pass, sl_pack(pass, "{s:n}", "pauseConditions"));
    else if (ro->spec.paused || status->controller_pause)
        ; /* Only that pause ends, or one has just been ended: no step is skipped as well. */
    else if (status->step < ro->spec.canary.steps.count)
        change_status(pass, sl_pack(pass, "{s:I}", "currentStepIndex", next));
    else
        return sl_error_set(err, -EALREADY, "there is no step to promote past");
    unpause(ro);
    return 0;
}

static int abort_release(rollout_context *ro, sl_error *err)
{
    if (rollout_status_promoted(&ro->was) && !status_lags(ro))
        return sl_error_set(err, -EALREADY,
                            "there is no release to abort; undo goes back to the last");
    /* Without abortedAt it is a new abort, which also holds for a template that has just arrived.
     */
    change_status(ro->pass,
                  sl_pack(ro->pass, "{s:b, s:n, s:n}", "abort", true, "abortedAt", "promoteFull"));
    unpause(ro);
    return 0;
}

static int retry(const rollout_context *ro, sl_error *err)
{
    if (!ro->was.abort)
        return sl_error_set(err, -EALREADY, "the release is not aborted");
    change_status(ro->pass, sl_pack(ro->pass, "{s:n}", "abort"));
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

static const sl_replica_set *revision_to_restore(sl_replica_sets sets, int64_t revision)
{
    const sl_replica_set *newest = newest_below(sets, INT64_MAX);
    if (!revision)
        return newest ? newest_below(sets, newest->revision) : NULL;
    SL_EACH (set, sets)
        if (set->revision == revision)
            return set;
    return NULL;
}

static int undo(rollout_context *ro, int64_t revision, sl_error *err)
{
    sl_pass *pass = ro->pass;
    int r = rollout_workload_observe(ro, err);
    if (r < 0)
        return r;
    const sl_replica_set *set = revision_to_restore(sl_replica_sets_read(pass), revision);
    if (!set && revision)
        return sl_error_set(err, -ENOENT, "there is no revision %" PRId64, revision);
    if (!set)
        return sl_error_set(err, -ENOENT, "there is no earlier revision");

    const char *path =
        ro->spec.workload.kind == &sl_kind_pod_template ? "/template" : "/spec/template";
    sl_patch_spec(pass, ro->holder,
                  sl_pack(pass, "[{s:s, s:s, s:O}]", "op", "replace", "path", path, "value",
                          sl_template_bare(pass, set->object->json, NULL)));
    return 0;
}

int sl_rollout_apply_command(sl_pass *pass, const sl_command *command, sl_error *err)
{
    rollout_context ro = {pass, .was = rollout_status_read(pass->self->json)};
    int r = rollout_spec_parse(pass->arena, pass->self->json, &ro.spec, err);
    if (r < 0)
        return r;

    switch (command->verb) {
    case SL_COMMAND_PROMOTE:
        return command->full ? promote_fully(&ro, err) : promote(&ro, err);
    case SL_COMMAND_ABORT:
        return abort_release(&ro, err);
    case SL_COMMAND_RETRY:
        return retry(&ro, err);
    case SL_COMMAND_UNDO:
        return undo(&ro, command->to_revision, err);
    case SL_COMMAND_PAUSE:
        if (!ro.spec.paused)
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
