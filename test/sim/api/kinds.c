#include "api/kinds.h"

#include <string.h>

#include "base/text.h"

const sl_kind sim_kind_job = {"batch/v1", "Job", "jobs", .namespaced = true, .has_status = true};
const sl_kind sim_kind_route = {"routes.test/v1", "Route", "routes", .namespaced = true};

static const sim_kind kinds[] = {
    {&sl_kind_rollout, true, true},
    {&sl_kind_replica_set, true, true},
    {&sl_kind_application, true},
    {&sl_kind_application_set, true, true},
    {&sl_kind_analysis_run, true},
    {&sl_kind_analysis_template, true},
    {&sl_kind_cluster_analysis_template, true},
    {&sl_kind_experiment, true},
    {&sl_kind_app_project, true},
    {&sl_kind_config_map},
    {&sl_kind_controller_revision},
    {&sl_kind_crd, true, true},
    {&sl_kind_deployment, true, true},
    {&sim_kind_job, true, true},
    {&sl_kind_lease},
    {&sl_kind_namespace, false, true},
    {&sl_kind_pod, true, true},
    {&sim_kind_route, true},
    {&sl_kind_secret},
    {&sl_kind_service, false, true},
};

const sim_kind *sim_kind_named(const char *name)
{
    for (size_t i = 0; i < SL_COUNT(kinds); i++)
        if (sl_equal(kinds[i].kind->name, name))
            return &kinds[i];
    return NULL;
}

static json_t *resource(const char *name, const sl_kind *kind)
{
    return json_pack("{s:s, s:s, s:b}", "name", name, "kind", kind->name, "namespaced",
                     kind->namespaced);
}

json_t *sim_discovery(sl_arena *arena, const char *path)
{
    if (sl_equal(path, "/version"))
        return sl_arena_pack(arena, "{s:s}", "gitVersion", "v1.34.0");
    if (sl_equal(path, "/apis"))
        return sl_arena_pack(arena, "{s:[{s:s, s:[{s:s}]}, {s:s, s:[{s:s}]}, {s:s, s:[{s:s}]}]}",
                             "groups", "name", "argoproj.io", "versions", "groupVersion",
                             sl_kind_rollout.api_version, "name", "batch", "versions",
                             "groupVersion", sim_kind_job.api_version, "name", "routes.test",
                             "versions", "groupVersion", sim_kind_route.api_version);

    /* Every pass parses these lists, so they hold only what the scenarios render or route. */
    static const sl_kind *const rendered[] = {&sl_kind_rollout, &sl_kind_config_map, &sim_kind_job,
                                              &sim_kind_route};
    const char *api_version = strchrnul(path + 1, '/') + 1;
    json_t *resources = json_array();
    for (size_t i = 0; i < SL_COUNT(rendered); i++) {
        const sl_kind *kind = rendered[i];
        if (!sl_equal(kind->api_version, api_version))
            continue;
        json_array_append_new(resources, resource(kind->plural, kind));
        if (kind->has_status)
            json_array_append_new(
                resources, resource(sl_arena_format(arena, "%s/status", kind->plural), kind));
    }
    return sl_arena_pack(arena, "{s:o}", "resources", resources);
}
