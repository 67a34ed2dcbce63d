#include "plan/rollout/rollout.h"

#include <inttypes.h>

#include "base/clock.h"
#include "model/meta.h"
#include "plan/rollout/canary.h"
#include "plan/rollout/history.h"
#include "plan/rollout/pods.h"
#include "plan/rollout/progress.h"
#include "plan/rollout/release.h"
#include "plan/rollout/replica_sets.h"
#include "plan/rollout/replica_writes.h"
#include "plan/rollout/report.h"
#include "plan/rollout/resize.h"
#include "plan/rollout/services.h"
#include "plan/rollout/workload.h"

#define MISSING_SINCE "missingSince"
#define MISSING_GRACE_MS (2 * SL_SECOND)

/* A new template ends an abort, unless that has not been taken in yet. */
static bool stays_aborted(const sl_rollout *ro)
{
    return ro->was.abort &&
           (!ro->was.aborted_ms || sl_equal(ro->was.current_hash, ro->current->hash));
}

static int observe(sl_rollout *ro, sl_error *err)
{
    sl_pass *pass = ro->pass;
    ro->status = ro->was = sl_rollout_status_read(pass->self->json);
    int r = sl_rollout_spec_parse(pass->arena, pass->self->json, &ro->spec, err);
    if (r == 0)
        r = sl_workload_observe(ro, err);
    if (r == 0)
        r = sl_replica_sets_observe(ro, err);
    /* The way back to the stable pods needs neither Services nor analysis templates. */
    if (r < 0 || stays_aborted(ro))
        return r;
    r = sl_services_check(ro, err);
    return r < 0 ? r : sl_canary_check(ro, err);
}

static void decide(sl_rollout *ro)
{
    bool may_shrink = sl_restart_observe(ro);
    sl_report_count_pods(ro);
    sl_release_open(ro);
    sl_canary_decide(ro);
    if (ro->spec.abort_at_deadline && ro->current != ro->stable && sl_progress_timed_out(ro)) {
        sl_release_abort(ro, sl_progress_timeout_message(ro));
        sl_canary_decide(ro);
    }
    ro->undoing = !sl_track_settle(&ro->track);
    sl_resize_decide(ro, may_shrink);
    sl_services_decide(ro);
    sl_restart_decide(ro);
    sl_relabel_decide(ro);
}

/* What Argo's tools read from the Rollout itself. `replicas` must be there for `kubectl scale`. */
static void stamp_self(const sl_rollout *ro)
{
    sl_pass *pass = ro->pass;
    const json_t *self = pass->self->json;
    json_t *found = sl_pack(pass, "{s:{s:O*}, s:{s:O*}}", "metadata", "annotations",
                            sl_json_at(self, "metadata", "annotations"), "spec", "replicas",
                            sl_json_at(self, "spec", "replicas"));
    json_t *wanted = sl_keep(pass, json_deep_copy(found));
    json_t *annotations = sl_json_ensure(wanted, "metadata", "annotations");
    sl_json_set_str(annotations, SL_REVISION_ANNOTATION,
                    sl_text(pass, "%" PRId64, ro->current->revision));
    json_object_del(annotations, SL_PROMOTE_ANNOTATION);
    if (ro->spec.workload.kind)
        sl_json_set_str(annotations, SL_WORKLOAD_GENERATION_ANNOTATION,
                        sl_text(pass, "%" PRId64, sl_generation(ro->holder->json)));
    json_object_set_new(sl_json_ensure(wanted, "spec"), "replicas",
                        json_integer(ro->spec.replicas));
    sl_patch(pass, pass->self, sl_keep(pass, sl_json_diff(found, wanted)));
}

/* The status comes first: it records what the rest is about to do, and its precondition voids the
 * whole plan if a person has given a command since it was read. Then come the writes that matter
 * most, since one that is refused drops those after it. */
static void act(sl_rollout *ro)
{
    sl_report(ro);
    sl_replica_sets_write(ro);
    sl_services_switch(ro);
    sl_objects earlier_runs = sl_history_runs(ro);
    sl_history_stop_strays(ro, earlier_runs);
    sl_track_act(&ro->track);
    stamp_self(ro);
    sl_workload_scale_down(ro);
    sl_relabel_pods(ro);
    sl_history_prune(ro, earlier_runs);
}

/* A chart's objects arrive in any order. One that is missing gets a moment to appear before the
 * Rollout is called Degraded, which would fail the release that it is part of. */
static bool may_still_appear(sl_pass *pass, bool missing)
{
    int64_t since_ms = missing ? sl_json_int(pass->memo, MISSING_SINCE) : 0;
    if (missing && !since_ms)
        since_ms = pass->now_ms;
    sl_json_set_int(pass->memo, MISSING_SINCE, since_ms);
    return missing && !sl_reached(pass, since_ms + MISSING_GRACE_MS);
}

void sl_rollout_plan(sl_pass *pass)
{
    if (sl_being_deleted(pass->self->json)) {
        sl_release_abandon(pass);
        return;
    }

    sl_rollout ro = {pass};
    sl_error why;
    int r = observe(&ro, &why);
    if (may_still_appear(pass, r == -ENOENT) || r == -EINPROGRESS)
        return;
    if (r == -EAGAIN) {
        sl_report_unreadable(&ro, sl_arena_strdup(pass->arena, why.text));
        return;
    }
    if (r < 0) {
        sl_report_invalid(pass, sl_arena_strdup(pass->arena, why.text));
        return;
    }
    decide(&ro);
    act(&ro);
}
