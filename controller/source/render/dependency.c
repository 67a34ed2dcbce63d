#include "source/render/dependency.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/keyring.h"
#include "domain/project.h"
#include "domain/repository.h"
#include "io/file.h"
#include "source/chart.h"

#define MAX_DEPTH 8
#define WANTED_IN SL_STRINGS("Chart.yaml", "requirements.yaml")
#define LOCKED_IN SL_STRINGS("Chart.lock", "requirements.lock")

static int complete_chart(const sl_tree *tree, const char *chart, int depth, sl_error *err);

/* Reads the dependencies from the first of two files that lists any. Charts of apiVersion v1 use
 * the second file. */
static int read_dependencies(const sl_tree *tree, const char *chart, const char *const *files,
                             json_t **ret, sl_error *err)
{
    for (; *files && !*ret; files++) {
        json_t *document = NULL;
        int r = sl_tree_has(tree, chart, *files)
                    ? sl_tree_read(tree, sl_tree_join(tree, chart, *files), &document, err)
                    : 0;
        if (r < 0)
            return r;
        *ret = sl_json_at(document, "dependencies");
    }
    return 0;
}

static bool is_vendored(const sl_tree *tree, const char *charts, const char *name)
{
    glob_t found = {0};
    const char *archives = sl_arena_format(tree->arena, "%s/%s-[v0-9]*.tgz", charts, name);
    bool archived = glob(archives, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return archived || sl_tree_has(tree, charts, name);
}

static bool is_missing(const sl_tree *tree, const char *chart, const json_t *dependency)
{
    return !sl_empty(sl_json_str(dependency, "repository")) &&
           !is_vendored(tree, sl_tree_join(tree, chart, "charts"),
                        sl_or(sl_json_str(dependency, "name"), ""));
}

static int pack(const sl_tree *tree, const char *chart, const char *place, sl_error *err)
{
    SL_AUTO_FOLDER char *folder = NULL;
    int r = sl_folder_make_unique(tree->scratch, &folder, err);
    sl_strings argv = {0};
    sl_push_all(tree->arena, &argv, SL_STRINGS("helm", "package", "--destination", folder, chart));
    if (r == 0)
        r = sl_tree_execute(tree, argv, "/dev/null", NULL, err);
    if (r < 0)
        return r;

    glob_t found = {0};
    if (glob(sl_tree_join(tree, folder, "*.tgz"), 0, NULL, &found) != 0 ||
        rename(found.gl_pathv[0], place) < 0)
        r = sl_error_set(err, -EIO, "helm did not pack it");
    globfree(&found);
    return r;
}

static int pack_local(const sl_tree *tree, const char *chart, const char *path, const char *place,
                      int depth, sl_error *err)
{
    const char *local = NULL;
    int r = sl_tree_confine(tree, tree->root, chart, path, &local, err);
    if (r < 0)
        return r;
    if (sl_skip_prefix(sl_tree_join(tree, chart, ""), sl_tree_join(tree, local, "")))
        return sl_error_set(err, -ELOOP, "%.200s holds the chart that needs it", path);
    r = complete_chart(tree, local, depth + 1, err);
    return r < 0 ? r : pack(tree, local, place, err);
}

static int download(const sl_tree *tree, const char *url, const char *name, const char *version,
                    const char *place, sl_error *err)
{
    const json_t *keyring = sl_json_at(tree->input, "keyring");
    const char *alias = sl_or(sl_skip_prefix(url, "@"), sl_skip_prefix(url, "alias:"));
    url = alias ? sl_keyring_url_of(tree->arena, keyring, alias) : url;
    if (!url)
        return sl_error_set(err, -ENOENT, "no repository Secret has the name \"%.200s\"", alias);
    if (!strstr(url, "://"))
        return sl_error_set(err, -EINVAL, "the repository \"%.200s\" is not a URL", url);
    if (!sl_source_repos_allow(tree->arena, sl_json_at(tree->input, "sourceRepos"), url))
        return sl_error_set(err, -EPERM,
                            "the AppProject's spec.sourceRepos does not allow its repository");
    if (strstr(name, ".."))
        return sl_error_set(err, -EINVAL, "that is not the name of a chart");
    if (sl_skip_prefix(url, "oci://")) {
        url = sl_arena_format(tree->arena, "%s%s%s", url, sl_ends_with(url, "/") ? "" : "/", name);
        name = NULL;
    }
    sl_repository *repository = NULL;
    int r = sl_repository_open(tree->arena, keyring, url, name, &repository, err);
    sl_chart_order order = {repository, version, .fetched = tree->output->charts};
    return r < 0 ? r : sl_chart_save(tree->context, order, place, err);
}

/* Matched by position: a lock file has the chart's own order, and may list one chart twice. */
static const char *version_of(const sl_tree *tree, const json_t *dependency, const json_t *locked)
{
    bool holds = sl_equal(sl_json_str(locked, "name"), sl_json_str(dependency, "name"));
    const json_t *version = sl_json_at(holds ? locked : dependency, "version");
    return json_is_number(version)
               ? sl_arena_format(tree->arena, "%.15g", json_number_value(version))
               : sl_or(json_string_value(version), "*");
}

/* People ignore *.tgz to keep old packages out of new ones. It would hide the dependencies too. */
static int unhide_archives(const sl_tree *tree, const char *chart, sl_error *err)
{
    const char *path = sl_tree_join(tree, chart, ".helmignore"), *text = NULL;
    if (sl_file_text(tree->arena, path, &text, NULL) < 0)
        return 0;
    sl_strings rules = sl_split(tree->arena, text, '\n');
    SL_EACH (rule, rules)
        if (sl_equal(*rule, "*.tgz"))
            *rule = "/*.tgz";
    text = sl_join(tree->arena, rules, "\n");
    return sl_file_write(path, text, strlen(text), 0600, err);
}

/* Dependencies go in as archives, so that the chart's .helmignore does not apply to their files. */
static int complete_chart(const sl_tree *tree, const char *chart, int depth, sl_error *err)
{
    if (depth > MAX_DEPTH)
        return sl_error_set(err, -ELOOP, "they are nested more than %d deep", MAX_DEPTH);
    json_t *wanted = NULL, *locked = NULL;
    int r = read_dependencies(tree, chart, WANTED_IN, &wanted, err);
    if (r == 0)
        r = read_dependencies(tree, chart, LOCKED_IN, &locked, err);
    const char *charts = sl_tree_join(tree, chart, "charts");
    if (r == 0 && json_array_size(wanted) > 0)
        r = sl_folder_make(charts, err);
    if (r == 0)
        r = unhide_archives(tree, chart, err);

    for (size_t i = 0; r == 0 && i < json_array_size(wanted); i++) {
        const json_t *dependency = json_array_get(wanted, i);
        const char *name = sl_or(sl_json_str(dependency, "name"), "");
        const char *url = sl_json_str(dependency, "repository");
        const char *slot = sl_arena_format(tree->arena, "dependency-%zu.tgz", i);
        if (!is_missing(tree, chart, dependency) || sl_tree_has(tree, charts, slot))
            continue;

        const char *place = sl_tree_join(tree, charts, slot),
                   *path = sl_skip_prefix(url, "file://");
        r = path ? pack_local(tree, chart, path, place, depth, err)
                 : download(tree, url, name,
                            version_of(tree, dependency, json_array_get(locked, i)), place, err);
        if (r < 0)
            sl_error_prefix(err, "dependency %.64s", name);
    }
    return r;
}

int sl_dependencies_fetch(sl_tree *tree, sl_error *err)
{
    json_t *wanted = NULL;
    int r = read_dependencies(tree, tree->folder, WANTED_IN, &wanted, err);
    bool complete = true;
    SL_JSON_EACH (dependency, wanted)
        complete &= !is_missing(tree, tree->folder, dependency);
    if (r < 0 || complete)
        return r;
    r = sl_tree_unshare(tree, err);
    return r < 0 ? r : complete_chart(tree, tree->folder, 0, err);
}
