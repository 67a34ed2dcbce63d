#include "plan/rollout/history.h"

#include <stdlib.h>

#include "api/meta.h"
#include "plan/rollout/replica_sets.h"
#include "plan/rollout/replica_writes.h"
#include "plan/step/analysis_step.h"

static int newest_first(const void *left, const void *right)
{
    const sl_object *a = left, *b = right;
    int64_t a_ms = sl_created_ms(a->json), b_ms = sl_created_ms(b->json);
    return a_ms != b_ms ? (a_ms < b_ms ? 1 : -1)
                        : (a->version < b->version) - (a->version > b->version);
}

sl_objects rollout_history_runs(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    sl_objects owned = sl_owned_unparsed(pass, pass->self, &sl_kind_analysis_run), earlier = {0};
    SL_EACH (run, owned)
        if (!sl_equal(run->ref.name, ro->status.runner.analysis.name) &&
            !sl_equal(run->ref.name, ro->status.background.name) &&
            !sl_being_deleted(sl_parsed(pass, run)))
            *SL_PUSH(pass->arena, earlier) = *run;
    if (earlier.count > 1)
        qsort(earlier.items, earlier.count, sizeof *earlier.items, newest_first);
    return earlier;
}

void rollout_history_stop_obsolete(rollout_context *ro, sl_objects runs)
{
    SL_EACH (run, runs)
        if (sl_analysis_phase_of(sl_json_at(run->json, "status")) == SL_ANALYSIS_RUNNING)
            sl_analysis_stop(&ro->runner, run->ref.name);
}

static void prune_runs(const rollout_context *ro, sl_objects runs)
{
    int64_t successful = ro->spec.successful_runs_kept, others = ro->spec.unsuccessful_runs_kept;
    SL_EACH (run, runs) {
        const char *phase = sl_json_str(run->json, "status", "phase");
        if (sl_analysis_phase_named(phase) == SL_ANALYSIS_RUNNING)
            continue;
        int64_t *places = sl_equal(phase, "Successful") ? &successful : &others;
        if (!sl_replica_set_by_hash(ro->sets, sl_label(run->json, SL_HASH_LABEL)) ||
            (*places)-- <= 0)
            sl_delete(ro->pass, run);
    }
}

static void prune_replica_sets(const rollout_context *ro)
{
    int64_t places = ro->spec.revisions_kept;
    for (size_t i = ro->sets.count; i-- > 0;) {
        const sl_replica_set *set = &ro->sets.items[i];
        if (set == ro->current || set == ro->stable || set->lost)
            continue;
        if (places-- <= 0 && !set->pods.requested && !set->pods.existing &&
            !sl_replica_set_needs_metadata(ro, set))
            sl_delete(ro->pass, set->object);
    }
}

void rollout_history_prune(const rollout_context *ro, sl_objects runs)
{
    prune_replica_sets(ro);
    prune_runs(ro, runs);
}
