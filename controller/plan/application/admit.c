#include "plan/application/admit.h"

int app_find_cluster(app_context *app, sl_error *err)
{
    sl_destination destination = app->spec.destination;
    if (!destination.server && !destination.name)
        return sl_error_set(err, -EINVAL, "spec.destination: needs either server or name");
    int r = sl_cluster_find(app->pass, destination, &app->cluster, err);
    return r < 0 ? sl_error_wrap(err, r, "spec.destination") : 0;
}

int app_admit(app_context *app, sl_error *err)
{
    sl_pass *pass = app->pass;
    int r = app_spec_parse(pass->arena, app->next, &app->spec, err);
    if (r == 0)
        r = app_project_read(pass, app->spec.project, &app->project, err);
    if (r == 0)
        r = app_find_cluster(app, err);
    if (r == 0)
        r = app_project_allow_sources(pass->arena, &app->project, app->spec.sources, err);
    if (r == 0)
        r = app_project_allow_destination(&app->project, app->cluster,
                                          app->spec.destination.namespace, err);
    return r;
}
