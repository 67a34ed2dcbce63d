#include "plan/application/adoption.h"

#include "api/meta.h"
#include "base/text.h"
#include "plan/application/inventory.h"
#include "plan/source/operation.h"

/* Sluice pins every operation before it gives it a result. */
static bool argo_synced_last(const app_context *app)
{
    const json_t *state = sl_json_at(app->pass->self->json, "status", "operationState");
    return sl_json_at(state, "syncResult") &&
           !sl_operation_info(sl_json_at(state, "operation"), SL_DIGESTS_INFO);
}

/* Controllers copy labels to the objects that they make. */
static bool has_only_label(const app_context *app, const app_resource *resource)
{
    const json_t *live = resource->live;
    return sl_equal(sl_label(live, app->settings.tracking_label), app->instance) &&
           !sl_annotation(live, SL_TRACKING_ANNOTATION) && !sl_controller_of(live) &&
           !app_resource_is_crd(resource);
}

void app_adopt_labelled(app_context *app)
{
    sl_pass *pass = app->pass;
    if (!app->settings.tracking_label || !argo_synced_last(app))
        return;
    app_inventory inventory = app_inventory_take(app, NULL, NULL);
    SL_EACH (item, inventory) {
        const app_resource *resource = item->resource;
        if (!has_only_label(app, resource))
            continue;
        json_t *patch =
            sl_pack(pass, "{s:{s:O?, s:{s:s}}}", "metadata", "resourceVersion",
                    sl_json_at(resource->live, "metadata", "resourceVersion"), "annotations",
                    SL_TRACKING_ANNOTATION, app_resource_tracking_id(app, resource));
        /* If the server refuses, the object is OutOfSync, and a sync says why. */
        app_call(app, sl_sprintf(pass, "adopt %s", resource->key),
                 (sl_request){SL_MERGE, resource->ref, .body = patch});
    }
}
