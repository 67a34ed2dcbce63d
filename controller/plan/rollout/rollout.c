#include "plan/rollout/rollout.h"

#include <inttypes.h>

#include "api/meta.h"
#include "domain/annotation_list.h"
#include "plan/rollout/duration.h"
#include "plan/rollout/experiment_step.h"
#include "plan/rollout/finalize.h"
#include "plan/rollout/history.h"
#include "plan/rollout/news.h"
#include "plan/rollout/observe.h"
#include "plan/rollout/pods/drain.h"
#include "plan/rollout/pods/pods.h"
#include "plan/rollout/release.h"
#include "plan/rollout/release_log.h"
#include "plan/rollout/replica_writes.h"
#include "plan/rollout/report.h"
#include "plan/rollout/resize.h"
#include "plan/rollout/rollback.h"
#include "plan/rollout/state.h"
#include "plan/rollout/strategy/strategy.h"
#include "plan/rollout/traffic/routers.h"
#include "plan/rollout/traffic/services.h"
#include "plan/rollout/traffic/traffic.h"
#include "plan/rollout/workload.h"
#include "plan/step/cleanup.h"

static void decide_pods(rollout_context *ro)
{
    const rollout_observed *seen = ro->seen;
    ro->goal = rollout_traffic_is_leaving(ro) ? rollout_traffic_leaving_goal(ro)
                                              : seen->spec.strategy->goal(ro);
    rollout_traffic_decide(ro);
    rollout_services_find(ro);
    bool held = rollout_is_frozen(ro) || (ro->wait.holds_sizes && !ro->status.abort);
    if (ro->goal.drains)
        rollout_drain_decide(ro, held);
    else
        ro->sizes =
            held ? rollout_sizes_unchanged(seen, &ro->goal) : rollout_resize(seen, &ro->goal);
    rollout_services_decide(ro);
}

static void decide_release(rollout_context *ro, const rollout_observed *seen)
{
    const rollout_strategy *strategy = seen->spec.strategy;
    rollout_release_open(ro, seen);
    if (seen->spec.directs_traffic || seen->stored.split.exists)
        ro->delays = rollout_delays_of(seen, ro->status.abort);
    if (strategy->observe)
        strategy->observe(ro);
    rollout_traffic_verify(ro);
    if (rollout_traffic_is_leaving(ro))
        ro->wait = rollout_traffic_leaving_wait(ro);
    else if (!ro->status.abort)
        ro->wait = strategy->advance(ro);
    rollout_state_decide(ro);
    rollout_release_close(ro);
    rollout_duration_update(ro);
    rollout_history_stop_obsolete(ro);
    decide_pods(ro);
}

/* No write after the status is required. The status records what the others are about to do, and
 * its precondition voids the whole plan if a person has given a command since it was read. */
static void write_release(const rollout_context *ro)
{
    rollout_report(ro);
    rollout_traffic_write(ro);
    rollout_services_switch(ro);
    rollout_replica_sets_write(ro);
    rollout_leavers_label(ro);
    rollout_history_write_runs(ro);
    rollout_experiments_write(ro);
    rollout_guard_deletion(ro->pass, ro->runner.state, rollout_traffic_needs_finalizer(ro));
}

/* What Argo's tools read from the Rollout itself. `replicas` must be there for `kubectl scale`. */
static void annotate_self(const rollout_observed *seen)
{
    sl_pass *pass = seen->pass;
    const json_t *self = pass->self->json;
    json_t *found = sl_pack(pass, "{s:{s:O*}, s:{s:O*}}", "metadata", "annotations",
                            sl_json_at(self, "metadata", "annotations"), "spec", "replicas",
                            sl_json_at(self, "spec", "replicas"));
    json_t *wanted = sl_keep(pass, json_deep_copy(found));
    json_t *annotations = sl_json_ensure(wanted, "metadata", "annotations");
    sl_json_set_str(annotations, SL_REVISION_ANNOTATION,
                    sl_sprintf(pass, "%" PRId64, seen->current->revision));
    rollout_rollback_annotate(seen, annotations);
    json_object_del(annotations, ROLLOUT_PROMOTE_ANNOTATION);
    if (!seen->stored.abort ||
        sl_equal(sl_annotation(self, ROLLOUT_ABORT_ANNOTATION), seen->template_digest.hex))
        json_object_del(annotations, ROLLOUT_ABORT_ANNOTATION);
    if (seen->spec.workload.kind)
        sl_json_set_str(annotations, SL_WORKLOAD_GENERATION_ANNOTATION,
                        sl_sprintf(pass, "%" PRId64, sl_generation(seen->holder->json)));
    json_object_set_new(sl_json_ensure(wanted, "spec"), "replicas",
                        json_integer(seen->spec.replicas));
    sl_begin_independent_writes(pass);
    sl_patch(pass, pass->self, sl_keep(pass, sl_json_diff(found, wanted)));
}

/* The release of the stored status. It is empty if the ReplicaSets cannot be read. */
static sl_release_log stored_release(const rollout_observed *seen)
{
    sl_pass *pass = seen->pass;
    sl_objects sets = {0};
    SL_EACH (set, seen->sets)
        if (set->object)
            *SL_PUSH(pass->arena, sets) = *set->object;
    if (seen->sets.count == 0) {
        if (!sl_is_loaded(pass, sl_ref_in_namespace(pass, &sl_kind_replica_set, NULL)))
            return (sl_release_log){0};
        sets = sl_owned(pass, pass->self, &sl_kind_replica_set);
    }
    return rollout_present_release(pass->arena, pass->self->json, sets);
}

/* It is the last write of a pass, and is about the status that the pass has read. */
static void log_and_notify(const rollout_observed *seen, bool replaced)
{
    sl_pass *pass = seen->pass;
    sl_release_log stored = stored_release(seen);
    json_t *draft = sl_annotations_draft(pass);
    if (!replaced)
        sl_release_log_add_ended(pass->arena, draft, stored, pass->watching_since_ms);
    sl_begin_independent_writes(pass);
    if (sl_notify_is_on(pass)) {
        sl_news news = rollout_news(pass->arena, pass->self->json, stored);
        bool known = stored.count || !seen->stored.current_hash;
        sl_notify(pass, draft, known ? &news : NULL);
    }
    sl_annotations_save(pass, draft);
}

/* A spec that is refused stops the release, but not the clean-ups of its plugins. */
static void plan_spec_error(const rollout_observed *seen)
{
    sl_step_runner runner = rollout_release_stored_runner(seen);
    sl_cleanups_settle(&runner);
    rollout_report_spec_error(seen, runner.state);
    rollout_guard_deletion(seen->pass, runner.state,
                           sl_finalizer(seen->pass->self->json, SL_TRAFFIC_FINALIZER));
    log_and_notify(seen, false);
}

static void plan_abort(const rollout_observed *seen)
{
    rollout_context ro;
    decide_release(&ro, seen);
    write_release(&ro);
    log_and_notify(seen, false);
}

static void plan_all(const rollout_observed *seen)
{
    rollout_context ro;
    decide_release(&ro, seen);
    rollout_restart_decide(&ro);
    rollout_relabel_decide(&ro);

    /* An abort does not wait for the log. */
    bool replaces = ro.restarted_steps || ro.retried;
    if (replaces && !ro.status.abort)
        sl_release_log_save_replaced(seen->pass, stored_release(seen));
    write_release(&ro);
    annotate_self(seen);
    if (replaces && ro.status.abort) {
        sl_begin_independent_writes(seen->pass);
        sl_release_log_save_replaced(seen->pass, stored_release(seen));
    }
    rollout_workload_scale_down(&ro);
    rollout_restart_evict(seen->pass);
    rollout_relabel_pods(&ro);
    rollout_history_prune(&ro);
    log_and_notify(seen, replaces);
}

void sl_rollout_plan(sl_pass *pass)
{
    rollout_observed seen;
    if (sl_being_deleted(pass->self->json)) {
        rollout_observe_spec(pass, &seen, NULL);
        rollout_finalize(&seen);
        return;
    }

    switch (rollout_observe(pass, &seen)) {
    case ROLLOUT_SCOPE_NOTHING:
        log_and_notify(&seen, false);
        break;
    case ROLLOUT_SCOPE_SPEC_ERROR:
        plan_spec_error(&seen);
        break;
    case ROLLOUT_SCOPE_ABORT:
        plan_abort(&seen);
        break;
    case ROLLOUT_SCOPE_ALL:
        plan_all(&seen);
        break;
    }
}
