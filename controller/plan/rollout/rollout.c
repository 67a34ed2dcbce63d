#include "plan/rollout/rollout.h"

#include <inttypes.h>

#include "api/meta.h"
#include "base/clock.h"
#include "plan/rollout/history.h"
#include "plan/rollout/pods/pods.h"
#include "plan/rollout/progress.h"
#include "plan/rollout/release.h"
#include "plan/rollout/replica_sets.h"
#include "plan/rollout/replica_writes.h"
#include "plan/rollout/report.h"
#include "plan/rollout/resize.h"
#include "plan/rollout/strategy/canary.h"
#include "plan/rollout/traffic/services.h"
#include "plan/rollout/workload.h"

#define MISSING_SINCE "missingSince"
#define MISSING_GRACE_MS (2 * SL_SECOND)

/* A new template ends an abort, unless that has not been taken in yet. */
static bool stays_aborted(const rollout_context *ro)
{
    return ro->was.abort &&
           (!ro->was.aborted_ms || sl_equal(ro->was.current_hash, ro->current->hash));
}

static int observe(rollout_context *ro, sl_error *err)
{
    sl_pass *pass = ro->pass;
    ro->status = ro->was = rollout_status_read(pass->self->json);
    int r = rollout_spec_parse(pass->arena, pass->self->json, &ro->spec, err);
    if (r == 0)
        r = rollout_workload_observe(ro, err);
    if (r == 0)
        r = sl_replica_sets_observe(ro, err);
    /* The way back to the stable pods needs neither Services nor analysis templates. */
    if (r < 0 || stays_aborted(ro))
        return r;
    r = rollout_services_check(ro, err);
    return r < 0 ? r : rollout_canary_check(ro, err);
}

static void decide(rollout_context *ro)
{
    bool may_shrink = rollout_restart_observe(ro);
    rollout_report_count_pods(ro);
    rollout_release_open(ro);
    rollout_canary_decide(ro);
    if (ro->spec.abort_at_deadline && ro->current != ro->stable && rollout_progress_timed_out(ro)) {
        rollout_release_abort(ro, rollout_progress_timeout_message(ro));
        rollout_canary_decide(ro);
    }
    ro->undoing = !sl_step_runner_settle(&ro->runner);
    rollout_resize_decide(ro, may_shrink);
    rollout_services_decide(ro);
    rollout_restart_decide(ro);
    rollout_relabel_decide(ro);
}

/* What Argo's tools read from the Rollout itself. `replicas` must be there for `kubectl scale`. */
static void stamp_self(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    const json_t *self = pass->self->json;
    json_t *found = sl_pack(pass, "{s:{s:O*}, s:{s:O*}}", "metadata", "annotations",
                            sl_json_at(self, "metadata", "annotations"), "spec", "replicas",
                            sl_json_at(self, "spec", "replicas"));
    json_t *wanted = sl_keep(pass, json_deep_copy(found));
    json_t *annotations = sl_json_ensure(wanted, "metadata", "annotations");
    sl_json_set_str(annotations, SL_REVISION_ANNOTATION,
                    sl_sprintf(pass, "%" PRId64, ro->current->revision));
    json_object_del(annotations, ROLLOUT_PROMOTE_ANNOTATION);
    if (ro->spec.workload.kind)
        sl_json_set_str(annotations, SL_WORKLOAD_GENERATION_ANNOTATION,
                        sl_sprintf(pass, "%" PRId64, sl_generation(ro->holder->json)));
    json_object_set_new(sl_json_ensure(wanted, "spec"), "replicas",
                        json_integer(ro->spec.replicas));
    sl_patch(pass, pass->self, sl_keep(pass, sl_json_diff(found, wanted)));
}

/* The status comes first: it records what the rest is about to do, and its precondition voids the
 * whole plan if a person has given a command since it was read. Then come the writes that matter
 * most, since one that is refused drops those after it. */
static void act(rollout_context *ro)
{
    rollout_report(ro);
    sl_replica_sets_write(ro);
    rollout_services_switch(ro);
    sl_objects earlier_runs = rollout_history_runs(ro);
    rollout_history_stop_obsolete(ro, earlier_runs);
    sl_step_runner_act(&ro->runner);
    stamp_self(ro);
    rollout_workload_scale_down(ro);
    rollout_relabel_pods(ro);
    rollout_history_prune(ro, earlier_runs);
}

/* A chart's objects arrive in any order. One that is missing gets a moment to appear before the
 * Rollout is called Degraded, which would fail the release that it is part of. */
static bool may_still_appear(sl_pass *pass, bool missing)
{
    int64_t since_ms = missing ? sl_json_int(pass->memo, MISSING_SINCE) : 0;
    if (missing && !since_ms)
        since_ms = pass->now_ms;
    sl_json_set_int(pass->memo, MISSING_SINCE, since_ms);
    return missing && !sl_wait_until(pass, since_ms + MISSING_GRACE_MS);
}

void sl_rollout_plan(sl_pass *pass)
{
    if (sl_being_deleted(pass->self->json)) {
        rollout_release_abandon(pass);
        return;
    }

    rollout_context ro = {pass};
    sl_error why;
    int r = observe(&ro, &why);
    if (may_still_appear(pass, r == -ENOENT) || r == -EINPROGRESS)
        return;
    if (r == -EAGAIN) {
        rollout_report_unreadable(&ro, sl_arena_strdup(pass->arena, why.text));
        return;
    }
    if (r < 0) {
        rollout_report_invalid(pass, sl_arena_strdup(pass->arena, why.text));
        return;
    }
    decide(&ro);
    act(&ro);
}
