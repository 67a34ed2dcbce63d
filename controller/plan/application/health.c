#include "plan/application/health.h"

#include "base/text.h"
#include "plan/application/health/check.h"
#include "plan/application/health/first_status.h"
#include "plan/application/health/grace.h"
#include "plan/application/health/pods.h"
#include "plan/application/health/related.h"
#include "plan/application/health/script_runs.h"

/* Without a status subresource, each write of the status raises the generation, so an
 * observedGeneration can never catch up with it. */
static const json_t *without_generation(sl_pass *pass, json_t *object)
{
    json_t *copy = sl_keep(pass, json_copy(object));
    json_t *metadata = json_copy(sl_json_at(object, "metadata"));
    json_object_del(metadata, "generation");
    json_object_set_new(copy, "metadata", metadata);
    return copy;
}

static app_health by_own_check(app_context *app, const app_resource *resource)
{
    const char *error = NULL;
    bool is_pod = sl_skip_prefix(resource->key, "/Pod:");
    const json_t *object =
        is_pod ? app_resource_whole(app, resource, NULL, &error) : resource->live;
    if (!object)
        return (app_health){error ? APP_HEALTH_UNKNOWN : APP_PROGRESSING, error};
    if (!resource->ref.kind->has_status && app_is_judged_by_convention(app->pass->arena, object))
        object = without_generation(app->pass, resource->live);
    app_health own = app_health_of(app->pass->arena, object);
    return is_pod ? app_explain_pod(app, resource, object, own)
                  : app_health_in_context(app, resource, own);
}

app_health app_resource_health(app_context *app, const app_resource *resource)
{
    if (!resource->live)
        return (app_health){APP_MISSING};
    if (app_child_waits_for_parent(app, resource))
        return (app_health){APP_HEALTH_NONE};
    app_health health = by_own_check(app, resource);
    if (app_script_may_judge(app->pass->arena, resource->live, health))
        app_scripted_health(app, resource, &health);
    return app_apply_grace(app, resource, app_await_status(app, resource, health));
}

void app_health_conclude(app_context *app)
{
    /* A pass that lacks an answer has not seen every object as it is. */
    if (app->busy)
        return;
    app_awaited_retain(app);
    app_grace_retain(app);
    app_scripts_retain(app);
}
