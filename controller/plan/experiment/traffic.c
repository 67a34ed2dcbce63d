#include "plan/experiment/traffic.h"

#include "api/meta.h"
#include "domain/routed.h"

static const json_t *weights_of(const experiment_context *ex)
{
    const json_t *rollout = ex->rollout ? ex->rollout->json : NULL;
    /* A deletion puts the routes back, and leaves the status as it was. */
    if (sl_being_deleted(rollout) && !sl_finalizer(rollout, SL_TRAFFIC_FINALIZER))
        return NULL;
    return sl_json_at(rollout, "status", "canary", "weights");
}

bool experiment_traffic_is_wanted(const experiment_context *ex, const experiment_template *template)
{
    const json_t *additional = sl_json_at(weights_of(ex), "additional");
    return (template->service &&
            sl_json_find(additional, "serviceName", template->service->ref.name)) ||
           (template->set.hash && sl_json_find(additional, "podTemplateHash", template->set.hash));
}

bool experiment_traffic_has_come(const experiment_context *ex, const experiment_template *template)
{
    return experiment_traffic_is_wanted(ex, template) && sl_json_bool(weights_of(ex), "verified");
}

bool experiment_traffic_has_left(const experiment_context *ex, const experiment_template *template)
{
    if (!weights_of(ex) || (!template->service && !template->weighted))
        return !experiment_traffic_is_wanted(ex, template);
    return !experiment_traffic_is_wanted(ex, template) && sl_json_bool(weights_of(ex), "verified");
}

void experiment_guard_deletion(const experiment_context *ex)
{
    SL_EACH (template, ex->templates)
        if (template->service &&
            (template->weighted || experiment_traffic_is_wanted(ex, template))) {
            sl_patch_finalizer(ex->pass, EXPERIMENT_FINALIZER, true);
            return;
        }
}

void experiment_allow_deletion(const experiment_context *ex)
{
    SL_EACH (template, ex->templates)
        if (template->service || experiment_traffic_is_wanted(ex, template))
            return;
    sl_begin_independent_writes(ex->pass);
    sl_patch_finalizer(ex->pass, EXPERIMENT_FINALIZER, false);
}
