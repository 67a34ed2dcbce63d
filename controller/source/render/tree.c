#include "source/render/tree.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/meta.h"
#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "domain/jobs.h"
#include "io/confine.h"
#include "io/file.h"
#include "io/run.h"
#include "io/walk.h"
#include "lang/variables.h"
#include "source/checkout.h"
#include "source/render/quotes.h"
#include "source/submodule.h"

bool sl_tree_is_git(const sl_tree *tree)
{
    return tree->repository->type == SL_REPOSITORY_GIT;
}

int sl_tree_unshare(sl_tree *tree, sl_error *err)
{
    char *root = NULL;
    int r = sl_folder_make_unique(tree->scratch, &root, err);
    if (r < 0)
        return r;
    tree->folder =
        sl_arena_format(tree->arena, "%s%s", root, sl_skip_prefix(tree->folder, tree->root));
    tree->root = sl_arena_own(tree->arena, root);
    return sl_git_checkout_whole(tree->context, sl_tree_access(tree, tree->repository),
                                 sl_json_str(tree->source, "revision"), root, err);
}

/* Which submodules can be fetched depends on the project, so such a checkout is not shared. */
int sl_tree_borrow(sl_tree *tree, sl_error *err)
{
    int r = sl_git_borrow(tree->arena, tree->context, tree->repository,
                          sl_json_str(tree->source, "revision"), &tree->root, err);
    tree->folder = tree->root;
    return r == 0 && sl_tree_has(tree, tree->root, SL_SUBMODULES_FILE) ? sl_tree_unshare(tree, err)
                                                                       : r;
}

sl_remote_access sl_tree_access(const sl_tree *tree, const sl_repository *parent)
{
    return (sl_remote_access){sl_json_at(tree->input, "keyring"),
                              sl_json_at(tree->input, "sourceRepos"), parent};
}

int sl_tree_open_remote(const sl_tree *tree, const sl_repository *parent,
                        sl_remote_resource resource, sl_pin *ret_pin,
                        sl_repository **ret_repository, sl_error *err)
{
    if (!sl_pin_find(tree->arena, sl_json_str(tree->source, "digest"), resource, ret_pin))
        return sl_error_set(err, -EINVAL, "%s is not pinned with this revision; sync anew",
                            sl_remote_resource_title(tree->arena, resource));
    return sl_remote_resource_open(tree->arena, sl_tree_access(tree, parent), resource,
                                   !ret_pin->revision, ret_repository, err);
}

const char *sl_tree_join(const sl_tree *tree, const char *folder, const char *name)
{
    return sl_arena_format(tree->arena, "%s/%s", folder, name);
}

bool sl_tree_has(const sl_tree *tree, const char *folder, const char *name)
{
    return access(sl_tree_join(tree, folder, name), F_OK) == 0;
}

/* Looks only at the path's text, so that an error does not reveal which files exist outside the
 * root. */
static bool climbs_out(const sl_tree *tree, const char *root, const char *path)
{
    sl_strings parts = sl_split(tree->arena, sl_skip_prefix(path, root), '/');
    int depth = 0;
    SL_EACH (part, parts) {
        depth += sl_equal(*part, "..") ? -1 : !sl_equal(*part, ".");
        if (depth < 0)
            return true;
    }
    return false;
}

static int check_submodule(const sl_tree *tree, const char *folder, sl_error *err)
{
    const char *why = NULL;
    return sl_file_text(tree->arena, sl_tree_join(tree, folder, SL_SUBMODULE_ERROR_FILE), &why,
                        NULL) == 0
               ? sl_error_set(err, -EREMOTE, "%s", why)
               : 0;
}

static int check_submodules_above(const sl_tree *tree, const char *root, const char *path,
                                  sl_error *err)
{
    int r = 0;
    char *folder = sl_arena_strdup(tree->arena, path);
    for (; r == 0 && strlen(folder) > strlen(root); *strrchr(folder, '/') = '\0')
        r = check_submodule(tree, folder, err);
    return r;
}

int sl_tree_check_submodules(const sl_tree *tree, const char *folder, sl_error *err)
{
    /* Only a private checkout has any. */
    if (!sl_skip_prefix(folder, tree->scratch))
        return 0;
    SL_AUTO_WALK FTS *walk = sl_walk_open(folder, FTS_LOGICAL, sl_walk_by_name);
    if (!walk)
        return sl_error_errno(err, "%s", folder);
    int r = 0;
    for (const FTSENT *entry; r == 0 && (entry = fts_read(walk));)
        r = entry->fts_info == FTS_D ? check_submodule(tree, entry->fts_path, err) : 0;
    return r;
}

int sl_tree_confine(const sl_tree *tree, const char *root, const char *folder, const char *name,
                    const char **ret, sl_error *err)
{
    const char *path = sl_tree_join(tree, name[0] == '/' ? root : folder, name);
    const char *real = sl_arena_own(tree->arena, realpath(path, NULL));
    if (climbs_out(tree, root, path) || (real && !sl_path_is_within(real, root)))
        return sl_error_set(err, -EPERM, "%.200s is outside of the source", name);
    int r = sl_tree_has(tree, root, SL_SUBMODULES_FILE)
                ? check_submodules_above(tree, root, path, err)
                : 0;
    if (r < 0)
        return r;
    if (!real)
        return sl_error_set(err, -ENOENT, "%.200s is not in the source", name);
    *ret = real;
    return 0;
}

int sl_tree_read(const sl_tree *tree, const char *path, json_t **ret, sl_error *err)
{
    SL_AUTO_BUF text = {0};
    int r = sl_file_read(path, SL_YAML_MAX_BYTES, &text, err);
    if (r < 0)
        return r;
    r = sl_yaml_parse(sl_buf_text(&text), text.length, ret, err);
    if (r < 0)
        return sl_error_wrap(err, r, "%s", path);
    sl_arena_json(tree->arena, *ret);
    return 0;
}

/* Files in which tools such as Argo CD Image Updater keep parameters. */
static int read_overrides(sl_tree *tree, sl_error *err)
{
    const char *own =
        sl_arena_format(tree->arena, ".argocd-source-%s.yaml", sl_json_str(tree->input, "name"));
    for (const char *const *name = SL_STRINGS(".argocd-source.yaml", own); *name; name++) {
        if (!sl_tree_has(tree, tree->folder, *name))
            continue;
        json_t *overrides = NULL;
        int r = sl_tree_read(tree, sl_tree_join(tree, tree->folder, *name), &overrides, err);
        if (r < 0)
            return r;
        if (json_is_object(overrides))
            tree->spec = sl_arena_json(tree->arena, sl_json_merge(tree->spec, overrides));
    }
    return 0;
}

int sl_tree_locate(sl_tree *tree, sl_error *err)
{
    const char *path = sl_or(sl_json_str(tree->spec, "path"), ".");
    int r = sl_tree_confine(tree, tree->root, tree->root, path, &tree->folder, err);
    if (r < 0)
        return sl_error_wrap(err, r, "path");
    return sl_json_str(tree->input, "name") ? read_overrides(tree, err) : 0;
}

const char *sl_tree_expand(const sl_tree *tree, const char *text)
{
    const char *revision = sl_or(sl_json_str(tree->source, "revision"), "");
    const sl_variable variables[] = {
        {"ARGOCD_APP_NAME", sl_json_str(tree->input, "name")},
        {"ARGOCD_APP_NAMESPACE", sl_json_str(tree->input, "namespace")},
        {"ARGOCD_APP_PROJECT_NAME", sl_json_str(tree->input, "project")},
        {"ARGOCD_APP_REVISION", revision},
        {"ARGOCD_APP_REVISION_SHORT", sl_arena_format(tree->arena, "%.7s", revision)},
        {"ARGOCD_APP_REVISION_SHORT_8", sl_arena_format(tree->arena, "%.8s", revision)},
        {"ARGOCD_APP_SOURCE_PATH", sl_json_str(tree->spec, "path")},
        {"ARGOCD_APP_SOURCE_REPO_URL", tree->repository->url},
        {"ARGOCD_APP_SOURCE_TARGET_REVISION", sl_json_str(tree->spec, "targetRevision")},
        {"KUBE_VERSION", sl_json_str(tree->input, "kubeVersion")},
        {0},
    };
    return sl_variables_expand(tree->arena, sl_or(text, ""), variables);
}

static int add_manifest(sl_tree_output *output, json_t *manifest, sl_error *err)
{
    if (json_array_size(output->manifests) == SL_MAX_MANIFESTS)
        return sl_error_set(err, -E2BIG, "there are more than %d objects", SL_MAX_MANIFESTS);
    output->bytes += json_dumpb(manifest, NULL, 0, JSON_COMPACT);
    if (output->bytes > SL_YAML_MAX_BYTES)
        return sl_error_set(err, -E2BIG, "the manifests are larger than %zu MiB",
                            SL_YAML_MAX_BYTES / SL_MIB);
    json_array_append(output->manifests, manifest);
    return 0;
}

int sl_tree_add(sl_tree *tree, json_t *documents, sl_error *err)
{
    SL_JSON_EACH (document, documents) {
        const char *kind = sl_json_str(document, "kind");
        const char *api_version = sl_json_str(document, "apiVersion");
        if (!kind && !api_version && !sl_json_at(document, "metadata"))
            continue;
        if (sl_empty(kind) || sl_empty(api_version))
            return sl_error_set(err, -EINVAL, "the object \"%.200s\" has no %s",
                                sl_or(sl_name(document), ""),
                                sl_empty(kind) ? "kind" : "apiVersion");

        int r = sl_ends_with(kind, "List") && json_object_get(document, "items")
                    ? sl_tree_add(tree, sl_json_at(document, "items"), err)
                    : add_manifest(tree->output, document, err);
        if (r < 0)
            return r;
    }
    return 0;
}

int sl_tree_collect(sl_tree *tree, const sl_buf *text, sl_error *err)
{
    json_auto_t *documents = NULL;
    int r = sl_yaml_parse_all(sl_buf_text(text), text->length, &documents, NULL, err);
    return r < 0 ? r : sl_tree_add(tree, documents, err);
}

/* Go does not know of the memory limit. Without this hint, its garbage could fill half of it. */
static const char *go_memory_limit(const sl_tree *tree)
{
    size_t limit = tree->context->limits.memory_bytes;
    return limit ? sl_arena_format(tree->arena, "GOMEMLIMIT=%zu", limit / 4 * 3) : "GOMEMLIMIT";
}

static const char *hide_quotes(const char *text, void *arena)
{
    return sl_hide_yaml_quotes(arena, text);
}

/* A time zone that is 400 days, an hour and a minute ahead, in the format of tzfile(5). A chart
 * that prints any part of the date there differs from its first run. */
static int write_other_zone(const sl_tree *tree, const char **ret_variable, sl_error *err)
{
    static const unsigned char zone[] = {'T',  'Z',  'i', 'f', [39] = 1, [43] = 4, 0x02, 0x0f,
                                         0x66, 0x4c, 0,   0,   'F',      'A',      'R',  0};
    const char *path = sl_tree_join(tree, tree->scratch, "zone");
    *ret_variable = sl_arena_format(tree->arena, "TZ=%s", path);
    return sl_file_write(path, zone, sizeof zone, 0600, err);
}

/* Of the cache, a program sees only the job's scratch folder and the sources that it renders. */
static sl_confinement confinement_of(const sl_tree *tree, const char *program)
{
    sl_confinement confinement = {tree->scratch};
    *SL_PUSH(tree->arena, confinement.readable) = tree->root;
    const char *ref;
    json_t *root;
    json_object_foreach ((json_t *)tree->refs, ref, root)
        *SL_PUSH(tree->arena, confinement.readable) = json_string_value(root);
    /* The program itself may be installed under --cache-dir. */
    sl_strings folders = sl_split(tree->arena, getenv("PATH"), ':');
    SL_EACH (folder, folders)
        *SL_PUSH(tree->arena, confinement.readable) =
            *program == '/' ? program : sl_tree_join(tree, *folder, program);
    return confinement;
}

static const char *const *environment(const sl_tree *tree, bool confined, const char *kubeconfig,
                                      const char *zone)
{
    sl_arena *arena = tree->arena;
    sl_strings env = {0};
    if (confined) {
        /* These two change what the tools print. */
        env = sl_confine_environment(
            arena, false, SL_STRINGS("HELM_NAMESPACE", "KUSTOMIZE_ENABLE_MANAGEDBY_LABEL"));
        *SL_PUSH(arena, env) = sl_arena_format(arena, "TMPDIR=%s", tree->scratch);
    }
    const char *const *changes = SL_STRINGS(
        sl_arena_format(arena, "HOME=%s", tree->scratch), go_memory_limit(tree), "GOMAXPROCS=2",
        "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "HELM_PLUGINS", "HELM_DEBUG",
        sl_arena_format(arena, "KUBECONFIG=%s", kubeconfig), "KUBECACHEDIR=/dev/null",
        "HELM_KUBEAPISERVER", "HELM_KUBECONTEXT", "HELM_KUBETOKEN", "KUBERNETES_SERVICE_HOST",
        "GIT_ALLOW_PROTOCOL=", zone);
    sl_push_all(arena, &env, changes);
    *SL_PUSH(arena, env) = NULL;
    return env.items;
}

int sl_tree_execute(const sl_tree *tree, sl_strings argv, const char *kubeconfig, sl_buf *output,
                    sl_error *err)
{
    *SL_PUSH(tree->arena, argv) = NULL;
    sl_job_context *context = tree->context;
    int r = context->take_render_slot ? context->take_render_slot(context->userdata, err) : 0;
    const char *zone = NULL;
    if (r == 0 && sl_json_bool(tree->input, "again"))
        r = write_other_zone(tree, &zone, err);
    if (r < 0)
        return r;

    bool confined = context->limits.isolate;
    sl_confinement confinement = confinement_of(tree, argv.items[0]);
    sl_process command = {argv.items,
                          environment(tree, confined, kubeconfig, zone),
                          tree->folder,
                          .confinement = confined ? &confinement : NULL,
                          .redact = hide_quotes,
                          .userdata = tree->arena};
    return sl_job_run_program(context, command, output, err);
}

int sl_tree_run(sl_tree *tree, sl_strings argv, sl_error *err)
{
    SL_AUTO_BUF output = {0};
    int r = sl_tree_execute(tree, argv, "/dev/null", &output, err);
    if (r < 0)
        return r;
    r = sl_tree_collect(tree, &output, err);
    return r < 0 ? sl_error_wrap(err, r, "the output of %s", argv.items[0]) : 0;
}
