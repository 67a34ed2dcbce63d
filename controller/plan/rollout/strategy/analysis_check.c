#include "plan/rollout/strategy/analysis_check.h"

#include "plan/step/analysis_template.h"

int rollout_analysis_check(const rollout_observed *seen, sl_field *block, bool background,
                           sl_error *err)
{
    if (!block)
        return 0;
    const sl_replica_set *stable = seen->stable ? seen->stable : seen->current;
    sl_analysis_use use = {block->value, stable->hash, seen->current->hash, background,
                           .ahead = true};
    json_t *spec = NULL;
    int r = sl_analysis_spec_build(seen->pass, &use, &spec, err);
    const char *problem =
        sl_unwatchable(seen->pass, sl_ref_in_namespace(seen->pass, &sl_kind_analysis_run, NULL));
    if (r == 0 && problem)
        r = sl_error_set(err, -EAGAIN, "cannot read AnalysisRuns: %s", problem);
    return r < 0 ? sl_error_wrap(err, r, "%s", sl_field_path(block)) : 0;
}
