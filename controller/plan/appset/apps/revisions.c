#include "plan/appset/apps/revisions.h"

#include <inttypes.h>

#include "plan/appset/generate/refresh.h"
#include "plan/source/resolve.h"

typedef struct resolution {
    int code;
    sl_revisions revisions;
    sl_error error;
} resolution;

/* Without a name, it is for all Applications of that origin. */
static resolution *resolve(sl_pass *pass, const appset_spec *spec, const appset_app *app,
                           const char *name)
{
    json_t *manifest = appset_desired_manifest(pass, spec, app->generated_json, app->live);
    sl_field *field = sl_field_at(sl_field_root(pass->arena, manifest), "spec");
    sl_sources sources = sl_sources_parse(field);
    resolution *found = SL_NEW(pass->arena, resolution, 1);
    sl_project project;
    found->code = sl_field_check(field, &found->error);
    if (found->code == 0)
        found->code = sl_project_read(pass, sl_project_name(field->value),
                                      pass->self->ref.namespace, &project, &found->error);
    if (found->code == 0)
        found->code =
            sl_sources_resolve_for(pass, name, sources, &project, appset_refresh_since(pass),
                                   &found->revisions, &found->error);
    return found;
}

/* Most Applications share their origin, so each origin is resolved once. Only the pins of remote
 * resources depend on more. */
static const resolution *resolve_once(sl_pass *pass, const appset_spec *spec, const appset_app *app,
                                      sl_map *by_origin)
{
    const char *key = sl_sprintf(pass, "%" PRIx64, app->desired->origin);
    if (!sl_map_get(by_origin, key))
        sl_map_put(by_origin, key, resolve(pass, spec, app, NULL));
    const resolution *shared = sl_map_get(by_origin, key);
    return shared->code > 0 ? resolve(pass, spec, app, app->name) : shared;
}

int appset_resolve_revisions(sl_pass *pass, const appset_spec *spec, appset_apps *apps,
                             appset_errors *errors)
{
    static const resolution unpinned = {0};
    bool pins = spec->strategy.staging == APPSET_STAGES_SYNCS, waiting = false;
    sl_map by_origin = {0};
    int r = 0;
    SL_EACH (app, *apps) {
        const resolution *found = pins ? resolve_once(pass, spec, app, &by_origin) : &unpinned;
        if (found->code == 0) {
            app->revisions = &found->revisions;
        } else if (found->code == -EINPROGRESS) {
            waiting = true;
        } else if (!app->left_out) {
            appset_set_error(errors, APPSET_ERROR_SOURCE, "%s: %s", app->name, found->error.text);
            r = found->code;
        }
    }
    sl_map_done(&by_origin, NULL);
    return waiting ? -EINPROGRESS : r;
}
