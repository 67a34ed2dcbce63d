#include "status_tree/rollout/view.h"

#include "api/argo.h"
#include "api/meta.h"

bool rollout_view_may_read(const rollout_view *v, const sl_kind *kind)
{
    return !sl_unwatchable(v->pass, (sl_ref){NULL, kind, v->rollout->ref.namespace});
}

sl_objects rollout_view_owned(const rollout_view *v, const sl_kind *kind)
{
    return rollout_view_may_read(v, kind) ? sl_owned(v->pass, v->rollout, kind) : (sl_objects){0};
}

bool rollout_view_is_current(const rollout_view *v, const json_t *object)
{
    return !v->stale && sl_equal(sl_label(object, SL_HASH_LABEL), v->status.current_hash) &&
           sl_equal(sl_annotation(object, SL_REVISION_ANNOTATION), v->revision);
}

const json_t *rollout_view_run(const rollout_view *v, const char *label, const char *value)
{
    const json_t *newest = NULL;
    SL_EACH (run, v->runs)
        if (sl_equal(sl_label(run->json, label), value) && rollout_view_is_current(v, run->json) &&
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
