#include "source/render/inputs.h"

#include <string.h>

#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/yaml.h"
#include "io/file.h"
#include "io/walk.h"

/* What cannot be read counts as changed by each revision. */
static void add_revision(const sl_tree *tree, json_t *parts)
{
    json_array_append_new(parts, json_pack("[s, O?, O?]", tree->repository->url,
                                           sl_json_at(tree->source, "revision"),
                                           sl_json_at(tree->source, "digest")));
}

static void add_file(const sl_tree *tree, json_t *parts, const char *path)
{
    SL_AUTO_BUF content = {0};
    if (sl_file_read(path, SL_YAML_MAX_BYTES, &content, NULL) < 0)
        add_revision(tree, parts);
    json_array_append_new(parts, json_string(sl_sha256(content.data, content.length).hex));
}

/* A chart's folder often holds the values of every environment. Those that the source names are
 * among the flags, and the others matter only to a template that reads .Files. */
#define OTHER_VALUES                                                                               \
    "^/(?!values\\.yaml$)([^/]*values[^/]*|(values|envs?|environments)/.*)\\.ya?ml$"

static bool reads_files(const char *path)
{
    SL_AUTO_BUF content = {0};
    return sl_file_read(path, SL_YAML_MAX_BYTES, &content, NULL) < 0 ||
           memmem(sl_buf_text(&content), content.length, "Files", strlen("Files"));
}

static void add_folder(const sl_tree *tree, bool is_chart, json_t *parts)
{
    SL_AUTO_WALK FTS *walk = sl_walk_open(tree->folder, FTS_LOGICAL, sl_walk_by_name);
    if (!walk) {
        add_revision(tree, parts);
        return;
    }
    json_auto_t *other_values = json_array();
    bool all_count = !is_chart;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        const char *name = sl_skip_prefix(entry->fts_path, tree->folder);
        if (entry->fts_info == FTS_F) {
            json_t *list = sl_regex_test(OTHER_VALUES, name, NULL) > 0 ? other_values : parts;
            json_array_append_new(list, sl_json_text(name));
            add_file(tree, list, entry->fts_path);
            all_count =
                all_count || (sl_skip_prefix(name, "/templates/") && reads_files(entry->fts_path));
        } else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP) {
            add_revision(tree, parts);
        }
    }
    if (all_count)
        json_array_extend(parts, other_values);
}

const char *sl_inputs_of_chart(const sl_tree *tree, sl_helm_run run)
{
    json_auto_t *parts =
        json_pack("[s?, s?, O?]", run.release, run.kube_version, (json_t *)run.api_versions);
    SL_EACH (flag, run.flags) {
        const char *path = strstr(*flag, tree->scratch);
        json_array_append_new(
            parts, sl_json_text(sl_arena_strndup(tree->arena, *flag,
                                                 path ? (size_t)(path - *flag) : strlen(*flag))));
        if (path)
            add_file(tree, parts, path);
    }
    if (sl_tree_is_git(tree))
        add_folder(tree, run.chart != NULL, parts);
    else
        add_revision(tree, parts);
    return sl_arena_strdup(tree->arena, sl_json_digest(parts).hex);
}

const char *sl_inputs_of(const sl_tree *tree)
{
    if (tree->inputs)
        return tree->inputs;
    json_auto_t *some = json_array();
    for (size_t i = tree->first_manifest; i < tree->end_manifest; i++)
        json_array_append(some, json_array_get(tree->output->manifests, i));
    return sl_arena_strdup(tree->arena, sl_json_digest(some).hex);
}
