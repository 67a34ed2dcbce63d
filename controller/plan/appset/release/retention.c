#include "plan/appset/release/retention.h"

#include "api/meta.h"
#include "base/text.h"

#define KEPT_ATTEMPTS 3 /* whose AnalysisRuns stay */

static bool has_analysis_gate(const appset_strategy *strategy)
{
    SL_EACH (wave, strategy->waves)
        SL_EACH (gate, wave->gates)
            if (gate->type == &sl_analysis_step)
                return true;
    return false;
}

static void delete_old_analyses(sl_pass *pass, int64_t current_attempt)
{
    sl_objects runs = sl_owned(pass, pass->self, &sl_kind_analysis_run);
    SL_EACH (run, runs) {
        int64_t attempt = 0;
        if (sl_parse_int(sl_label(run->json, APPSET_ATTEMPT_LABEL), &attempt) &&
            attempt <= current_attempt - KEPT_ATTEMPTS) {
            sl_begin_independent_writes(pass);
            sl_delete(pass, run);
        }
    }
}

static sl_strings ids_in(sl_arena *arena, const appset_release *release)
{
    sl_strings ids = {0};
    *SL_PUSH(arena, ids) = release->current.id;
    *SL_PUSH(arena, ids) = release->stable.id;
    *SL_PUSH(arena, ids) = release->rollback.target.id;
    SL_EACH (entry, release->history)
        *SL_PUSH(arena, ids) = entry->id;
    SL_EACH (gates, release->retired)
        *SL_PUSH(arena, ids) = gates->release;
    return ids;
}

void appset_delete_old_releases(const appset_plan *plan)
{
    const appset_inputs *in = plan->in;
    bool unstaged = in->usable && in->spec.strategy.staging == APPSET_STAGES_NOTHING;
    if (plan->selected->just_begun || (!plan->selected->up_to_date && !unstaged))
        return;
    appset_snapshots_keep(plan->pass, ids_in(plan->pass->arena, &plan->release));
    if (has_analysis_gate(&plan->strategy))
        delete_old_analyses(plan->pass, plan->release.attempt);
}
