#include "plan/application/inspect.h"

#include "domain/repository.h"
#include "plan/application/project.h"
#include "plan/application/role.h"

int sl_application_check_manifest(sl_arena *arena, const json_t *object, sl_error *err)
{
    app_role role;
    return app_role_parse(arena, object, (app_sync_options){0}, &role, err);
}

int sl_application_check_references(sl_pass *pass, sl_error *err)
{
    app_spec spec;
    sl_project project;
    const sl_known_cluster *cluster = NULL;
    if (app_spec_parse(pass->arena, pass->self->json, &spec, NULL) < 0)
        return 0;

    int r = app_project_read(pass, spec.project, &project, err);
    if (r < 0)
        return sl_error_wrap(err, r, "spec.project");
    r = sl_cluster_find(pass, spec.destination, &cluster, err);
    if (r == 0)
        r = app_project_allow_destination(&project, cluster, spec.destination.namespace, err);
    if (r < 0)
        return sl_error_wrap(err, r, "spec.destination");

    SL_EACH (source, spec.sources) {
        sl_repository *repository = NULL;
        r = sl_repository_find(pass, source->url, source->chart, &project, &repository, err);
        if (r < 0)
            return sl_error_wrap(err, r, "%s.repoURL", source->field);
    }
    return 0;
}
