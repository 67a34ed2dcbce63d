#include "status_tree/rollout/view.h"

#include "api/argo.h"
#include "api/meta.h"

/* Whether an AnalysisRun was made for the revision that the status is about. */
static bool is_current(const rollout_view *v, const json_t *object)
{
    return !v->stale && sl_equal(sl_label(object, SL_HASH_LABEL), v->status.current_hash) &&
           sl_equal(sl_annotation(object, SL_REVISION_ANNOTATION), v->revision);
}

const json_t *rollout_view_run(const rollout_view *v, const char *label, const char *value)
{
    const json_t *newest = NULL;
    SL_EACH (run, v->runs)
        if (sl_equal(sl_label(run->json, label), value) && is_current(v, run->json) &&
            (!newest || sl_created_ms(run->json) >= sl_created_ms(newest)))
            newest = run->json;
    return newest;
}

const json_t *rollout_view_set(const rollout_view *v, const char *hash)
{
    SL_EACH (set, v->sets)
        if (hash && sl_equal(sl_label(set->json, SL_HASH_LABEL), hash))
            return set->json;
    return NULL;
}
