#include "plan/rollout/history.h"

#include <stdlib.h>

#include "api/meta.h"
#include "plan/rollout/history_limit.h"
#include "plan/rollout/replica_writes.h"
#include "plan/step/analysis_step.h"

static int newest_first(const void *left, const void *right)
{
    const sl_object *a = left, *b = right;
    int64_t a_ms = sl_created_ms(a->json), b_ms = sl_created_ms(b->json);
    return a_ms != b_ms ? (a_ms < b_ms ? 1 : -1)
                        : (a->version < b->version) - (a->version > b->version);
}

static sl_ref all_runs(const sl_pass *pass)
{
    return sl_ref_in_namespace(pass, &sl_kind_analysis_run, NULL);
}

/* The AnalysisRuns that the decided status does not name. No release waits for these,
 * so there are none until the kind is loaded. */
static sl_objects earlier_runs(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    if (!sl_is_loaded(pass, all_runs(pass)))
        return (sl_objects){0};
    sl_objects owned = sl_owned_unparsed(pass, pass->self, &sl_kind_analysis_run), earlier = {0};
    SL_EACH (run, owned)
        if (!sl_equal(run->ref.name, ro->status.runner.analysis.name) &&
            !sl_equal(run->ref.name, ro->status.background.name) &&
            !sl_being_deleted(sl_parsed(pass, run)))
            *SL_PUSH(pass->arena, earlier) = *run;
    return earlier;
}

void rollout_history_stop_obsolete(rollout_context *ro)
{
    ro->runs_unreadable = sl_unwatchable(ro->pass, all_runs(ro->pass));
    sl_objects runs = earlier_runs(ro);
    SL_EACH (run, runs)
        if (sl_analysis_phase_of(sl_json_at(run->json, "status")) == SL_ANALYSIS_RUNNING)
            sl_analysis_stop(&ro->runner, run->ref.name);
}

void rollout_history_write_runs(const rollout_context *ro)
{
    if (sl_is_loaded(ro->pass, all_runs(ro->pass)))
        sl_step_runner_act(&ro->runner);
}

void rollout_history_delete(sl_pass *pass, const sl_object *object)
{
    sl_begin_independent_writes(pass);
    sl_delete(pass, object);
}

sl_objects rollout_history_surplus(const rollout_observed *seen, sl_objects runs)
{
    int64_t successful = seen->spec.successful_runs_kept;
    int64_t others = seen->spec.unsuccessful_runs_kept;
    sl_objects surplus = {0};
    if (runs.count > 1)
        qsort(runs.items, runs.count, sizeof *runs.items, newest_first);
    SL_EACH (run, runs) {
        sl_analysis_phase phase = sl_analysis_phase_of(sl_json_at(run->json, "status"));
        if (phase == SL_ANALYSIS_RUNNING)
            continue;
        int64_t *to_keep = phase == SL_ANALYSIS_SUCCESSFUL ? &successful : &others;
        if (!sl_replica_set_by_hash(seen->sets, sl_label(run->json, SL_HASH_LABEL)) ||
            (*to_keep)-- <= 0)
            *SL_PUSH(seen->pass->arena, surplus) = *run;
    }
    return surplus;
}

static void prune_replica_sets(const rollout_context *ro)
{
    const rollout_observed *seen = ro->seen;
    SL_EACH (set, seen->sets)
        if (rollout_history_drops(seen->sets, set, &ro->status, seen->spec.revisions_kept) &&
            !set->existing && !rollout_role_is_pending(ro, set))
            rollout_history_delete(ro->pass, set->object);
}

void rollout_history_prune(const rollout_context *ro)
{
    prune_replica_sets(ro);
    sl_objects surplus = rollout_history_surplus(ro->seen, earlier_runs(ro));
    SL_EACH (run, surplus)
        rollout_history_delete(ro->pass, run);
}
