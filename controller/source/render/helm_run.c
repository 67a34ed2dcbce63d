#include "source/render/helm_run.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "domain/jobs.h"
#include "io/file.h"
#include "io/walk.h"
#include "source/render/stand_in.h"

/* Linux takes at most 128 KiB in one argument. */
#define VERSIONS_PER_FLAG 200

static bool is_built_in(sl_arena *arena, const char *api_version)
{
    const char *group = sl_arena_strndup(arena, api_version, strcspn(api_version, "/"));
    return !strchr(group, '.') || (sl_ends_with(group, ".k8s.io") && !strstr(group, "gateway"));
}

static sl_strings api_versions(const sl_tree *tree, const json_t *given)
{
    sl_strings served = sl_split(tree->arena, sl_json_str(tree->input, "apiVersions"), ',');
    if (json_array_size(given) == 0)
        return served;
    sl_strings chosen = {0};
    SL_EACH (api_version, served)
        if (is_built_in(tree->arena, *api_version))
            *SL_PUSH(tree->arena, chosen) = *api_version;
    SL_JSON_EACH (api_version, given)
        *SL_PUSH(tree->arena, chosen) = sl_or(json_string_value(api_version), "");
    return chosen;
}

/* Helm 4 asks the server for its capabilities, and Helm 3 takes them from flags. With its output in
 * files, helm does not check it against the server's kinds, which may lack the chart's own CRDs. */
static sl_strings command_line(sl_arena *arena, sl_helm_run run, sl_stand_in_view view,
                               const char *output)
{
    sl_strings argv = {0};
    sl_push_all(arena, &argv,
                SL_STRINGS("helm", "template", "--dry-run=server", "--disable-openapi-validation",
                           "--output-dir", output));
    if (view.kube_version)
        *SL_PUSH(arena, argv) = sl_arena_format(arena, "--kube-version=%s", view.kube_version);
    for (size_t i = 0; i < view.api_versions.count; i += VERSIONS_PER_FLAG) {
        sl_strings some = {view.api_versions.items + i,
                           SL_MIN(VERSIONS_PER_FLAG, view.api_versions.count - i)};
        *SL_PUSH(arena, argv) =
            sl_arena_format(arena, "--api-versions=%s", sl_join(arena, some, ","));
    }
    SL_EACH (flag, run.flags)
        *SL_PUSH(arena, argv) = *flag;
    *SL_PUSH(arena, argv) = "--";
    if (run.release)
        *SL_PUSH(arena, argv) = run.release;
    *SL_PUSH(arena, argv) = run.chart;
    return argv;
}

static int collect_file(sl_tree *tree, const char *path, const char *name, sl_buf *all,
                        sl_error *err)
{
    SL_AUTO_BUF text = {0};
    int r = sl_file_read(path, SL_YAML_MAX_BYTES, &text, NULL);
    if (r < 0)
        return sl_error_set(err, r, "the output of helm for %s is larger than %zu MiB", name,
                            SL_YAML_MAX_BYTES / SL_MIB);
    if (all)
        sl_buf_printf(all, "---\n%s", sl_buf_text(&text));
    r = sl_tree_collect(tree, &text, err);
    return r < 0 ? sl_error_wrap(err, r, "the output of helm for %s", name) : 0;
}

/* Helm installs a chart's crds/ before it renders the templates, which therefore see those kinds.
 */
static void add_kinds(sl_arena *arena, const json_t *crd, sl_strings *api_versions)
{
    const char *group = sl_json_str(crd, "spec", "group"),
               *kind = sl_json_str(crd, "spec", "names", "kind");
    SL_JSON_EACH (version, sl_json_at(crd, "spec", "versions")) {
        if (!group || !kind || !sl_json_bool(version, "served"))
            continue;
        const char *api_version =
            sl_arena_format(arena, "%s/%s", group, sl_or(sl_json_str(version, "name"), ""));
        for (const char *const *name =
                 SL_STRINGS(api_version, sl_arena_format(arena, "%s/%s", api_version, kind));
             *name; name++)
            if (!sl_contains(*api_versions, *name))
                *SL_PUSH(arena, *api_versions) = *name;
    }
}

static int collect_files(sl_tree *tree, const char *folder, const char *output,
                         sl_strings *api_versions, sl_buf *text, sl_error *err)
{
    SL_AUTO_WALK FTS *walk = sl_walk_open(folder, FTS_PHYSICAL, sl_walk_by_name);
    if (!walk)
        return sl_error_errno(err, "cannot read the output of helm");
    int r = 0;
    for (const FTSENT *entry; r == 0 && (entry = fts_read(walk));) {
        const char *name = sl_skip_prefix(sl_skip_prefix(entry->fts_path, output), "/");
        const json_t *manifests = tree->output->manifests;
        size_t next = json_array_size(manifests);
        if (entry->fts_info == FTS_F)
            r = collect_file(tree, entry->fts_path, sl_or(name, entry->fts_name), text, err);
        else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
            r = sl_error_set(err, -EIO, "cannot read the output of helm");
        bool in_crds = name && strstr(name, "/crds/") && !strstr(name, "/templates/");
        for (; in_crds && next < json_array_size(manifests); next++)
            add_kinds(tree->arena, json_array_get(manifests, next), api_versions);
    }
    return r;
}

/* Adds the kinds of the chart's crds/ to the view. */
static int run_once(sl_tree *tree, sl_helm_run run, sl_stand_in_view *view, sl_error *err)
{
    const char *kubeconfig = sl_tree_join(tree, tree->scratch, "kubeconfig");
    SL_AUTO_FOLDER char *folder = NULL;
    sl_stand_in *server = NULL;
    int r = sl_folder_make_unique(tree->scratch, &folder, err);
    if (r == 0)
        r = sl_stand_in_start(*view, kubeconfig, &server, err);
    if (r < 0)
        return r;

    /* One level down, since helm puts a chart that is named ".." in the folder above. */
    const char *output = sl_tree_join(tree, folder, "output");
    r = sl_tree_execute(tree, command_line(tree->arena, run, *view, output), kubeconfig, NULL, err);
    int stopped = sl_stand_in_stop(server, r < 0 ? NULL : err);
    return r < 0         ? r
           : stopped < 0 ? stopped
                         : collect_files(tree, folder, output, &view->api_versions, run.text, err);
}

/* The Application's objects as they would be under Helm. */
static json_t *as_helms(const sl_tree *tree, sl_helm_run run)
{
    const char *namespace = NULL;
    SL_EACH (flag, run.flags)
    namespace = sl_or(sl_skip_prefix(*flag, "--namespace="), namespace);
    json_t *objects =
        sl_arena_json(tree->arena, json_deep_copy(sl_json_at(tree->input, "objects")));
    SL_JSON_EACH (object, objects) {
        json_t *annotations = sl_json_ensure(object, "metadata", "annotations");
        sl_json_set_str(annotations, SL_HELM_RELEASE_NAME, run.release);
        sl_json_set_str(annotations, SL_HELM_RELEASE_NAMESPACE, namespace);
        sl_json_set_str(sl_json_ensure(object, "metadata", "labels"), SL_MANAGED_BY_LABEL, "Helm");
    }
    return objects;
}

int sl_helm_template(sl_tree *tree, sl_helm_run run, sl_error *err)
{
    sl_tree_output *result = tree->output;
    if (!result->lookups)
        result->lookups = sl_arena_json(tree->arena, json_array());
    sl_stand_in_view view = {sl_or(run.kube_version, sl_json_str(tree->input, "kubeVersion")),
                             api_versions(tree, run.api_versions), as_helms(tree, run),
                             result->lookups};
    size_t kinds = view.api_versions.count, manifests = json_array_size(result->manifests),
           bytes = result->bytes;
    int r = run_once(tree, run, &view, err);
    if (r < 0 || view.api_versions.count == kinds)
        return r;

    while (json_array_size(result->manifests) > manifests)
        json_array_remove(result->manifests, json_array_size(result->manifests) - 1);
    result->bytes = bytes;
    if (run.text)
        sl_buf_done(run.text);
    return run_once(tree, run, &view, err);
}
