#include "plan/application/project.h"

#include "base/json.h"
#include "base/text.h"
#include "domain/window.h"
#include "lang/glob.h"
#include "plan/application/application.h"

static void check_entries(sl_field *spec, const char *key, const char *const *members)
{
    sl_field *list = sl_field_at(spec, key);
    for (size_t i = 0; i < sl_field_count(list); i++) {
        sl_field_only(sl_field_item(list, i), members);
        for (const char *const *member = members; *member; member++)
            sl_field_glob(sl_field_item(list, i), *member);
    }
}

int sl_app_project_validate(sl_arena *arena, json_t *object, sl_error *err)
{
    sl_field *spec = sl_field_at(sl_field_root(arena, object), "spec");
    /* Roles are about Argo CD's own API, and orphanedResources about its warnings. */
    sl_field_only(spec, SL_STRINGS("description", "sourceRepos", "sourceNamespaces", "destinations",
                                   "permitOnlyProjectScopedClusters", "clusterResourceWhitelist",
                                   "clusterResourceBlacklist", "namespaceResourceWhitelist",
                                   "namespaceResourceBlacklist", "syncWindows", "roles",
                                   "orphanedResources"));
    sl_field_globs(spec, "sourceRepos");
    sl_field_globs(spec, "sourceNamespaces");
    sl_field_bool(spec, "permitOnlyProjectScopedClusters", false);
    check_entries(spec, "destinations", SL_STRINGS("server", "name", "namespace"));
    check_entries(spec, "clusterResourceWhitelist", SL_STRINGS("group", "kind", "name"));
    check_entries(spec, "clusterResourceBlacklist", SL_STRINGS("group", "kind", "name"));
    check_entries(spec, "namespaceResourceWhitelist", SL_STRINGS("group", "kind"));
    check_entries(spec, "namespaceResourceBlacklist", SL_STRINGS("group", "kind"));
    sl_windows_check(spec);
    return sl_field_check(spec, err);
}

int app_project_read(sl_pass *pass, const char *name, sl_project *ret, sl_error *err)
{
    int r = sl_project_read(pass, name, pass->self->ref.namespace, ret, err);
    if (r < 0 || !ret->spec)
        return r;
    r = sl_app_project_validate(pass->arena, sl_pack(pass, "{s:O}", "spec", ret->spec), err);
    return r < 0 ? sl_error_wrap(err, r, "AppProject %s", name) : 0;
}

int app_project_allow_sources(sl_arena *arena, const sl_project *project, sl_sources sources,
                              sl_error *err)
{
    const json_t *patterns = sl_project_source_repos(arena, project);
    SL_EACH (source, sources)
        if (!sl_source_repos_allow(arena, patterns, source->url))
            return sl_project_deny(project, "sourceRepos", "the repoURL of", source->field, err);
    return 0;
}

typedef enum match {
    NO_MATCH,
    MATCH,
    EXCLUDED, /* by a pattern that begins with "!" */
} match;

static match match_of(const char *pattern, const char *text)
{
    const char *negated = sl_skip_prefix(pattern, "!");
    if (negated)
        return sl_glob_match(negated, text) ? EXCLUDED : MATCH;
    return sl_glob_match(pattern, text) ? MATCH : NO_MATCH;
}

static bool allows_destination(const sl_project *project, const sl_known_cluster *cluster,
                               const char *namespace)
{
    bool own = sl_equal(cluster->project, project->name), allowed = own;
    SL_JSON_EACH (entry, sl_json_at(project->spec, "destinations")) {
        match by_server = match_of(sl_json_str(entry, "server"), cluster->server);
        match by_name = match_of(sl_json_str(entry, "name"), cluster->name);
        match by_cluster = SL_MAX(by_server, by_name);
        match by_namespace = match_of(sl_json_str(entry, "namespace"), namespace);
        if (by_cluster == NO_MATCH || by_namespace == NO_MATCH)
            continue;
        if (by_cluster == EXCLUDED || by_namespace == EXCLUDED)
            return false;
        allowed = true;
    }
    return allowed && (own || !sl_json_bool(project->spec, "permitOnlyProjectScopedClusters"));
}

int app_project_allow_destination(const sl_project *project, const sl_known_cluster *cluster,
                                  const char *namespace, sl_error *err)
{
    if (cluster->project && !sl_equal(cluster->project, project->name))
        return sl_error_set(err, -EPERM, "the cluster %s is for the project %s alone",
                            cluster->title, cluster->project);
    if (namespace && !sl_cluster_has_namespace(cluster, namespace))
        return sl_error_set(err, -EPERM,
                            "the Secret of the cluster %s does not list the namespace %s",
                            cluster->title, namespace);
    if (project->spec && !allows_destination(project, cluster, namespace))
        return sl_error_set(err, -EPERM,
                            "AppProject %s: spec.destinations does not allow the namespace \"%s\" "
                            "of the cluster %s",
                            project->name, sl_or(namespace, ""), cluster->title);
    return 0;
}

static bool lists(const json_t *list, const char *group, const char *kind, const char *name)
{
    SL_JSON_EACH (entry, list)
        if (sl_glob_match(sl_json_str(entry, "group"), group) &&
            sl_glob_match(sl_json_str(entry, "kind"), kind) &&
            sl_glob_match(sl_or(sl_json_str(entry, "name"), "*"), name))
            return true;
    return false;
}

int app_project_allow_object(const sl_project *project, const sl_known_cluster *cluster,
                             const char *group, const char *kind, const char *namespace,
                             const char *name, sl_error *err)
{
    if (!namespace && !cluster->cluster_resources)
        return sl_error_set(err, -EPERM,
                            "the Secret of the cluster %s does not set clusterResources to true",
                            cluster->title);
    const char *white = namespace ? "namespaceResourceWhitelist" : "clusterResourceWhitelist";
    const char *black = namespace ? "namespaceResourceBlacklist" : "clusterResourceBlacklist";
    const json_t *allowed = sl_json_at(project->spec, white);
    bool allows_all = !project->spec || (namespace && !allowed);
    if (!allows_all && !lists(allowed, group, kind, name))
        return sl_project_deny(project, white, "this", kind, err);
    if (lists(sl_json_at(project->spec, black), group, kind, name))
        return sl_project_deny(project, black, "this", kind, err);
    return namespace ? app_project_allow_destination(project, cluster, namespace, err) : 0;
}
