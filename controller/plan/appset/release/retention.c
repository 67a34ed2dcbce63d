/* Deletes what earlier releases have left behind. */
#include "api/meta.h"
#include "base/text.h"
#include "plan/appset/run.h"

#define KEPT_ATTEMPTS 3 /* whose AnalysisRuns stay */

static void forget_analyses(appset_run *run)
{
    sl_pass *pass = run->pass;
    bool analyses = false;
    SL_EACH (wave, run->strategy.waves)
        SL_EACH (gate, wave->gates)
            analyses |= gate->type == &sl_analysis_step;
    if (!analyses)
        return;

    sl_objects runs = sl_owned(pass, pass->self, &sl_kind_analysis_run);
    SL_EACH (analysis, runs) {
        int64_t attempt = 0;
        if (sl_parse_int(sl_label(analysis->json, APPSET_ATTEMPT_LABEL), &attempt) &&
            attempt <= run->release.attempt - KEPT_ATTEMPTS)
            sl_delete(pass, analysis);
    }
}

void appset_forget_releases(appset_run *run)
{
    sl_pass *pass = run->pass;
    bool unstaged = run->generated && run->spec.strategy.staging == APPSET_STAGES_NOTHING;
    if (run->just_begun || (!run->up_to_date && !unstaged))
        return;

    sl_strings ids = {0};
    *SL_PUSH(pass->arena, ids) = sl_or(run->release.current.id, "-");
    *SL_PUSH(pass->arena, ids) = sl_or(run->release.stable.id, "-");
    SL_JSON_EACH (retired, run->release.retired)
        *SL_PUSH(pass->arena, ids) = sl_or(sl_json_str(retired, "id"), "-");
    appset_snapshots_keep(pass, ids);
    forget_analyses(run);
}
