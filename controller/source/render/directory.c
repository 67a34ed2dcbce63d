#include <string.h>
#include <sys/stat.h>

#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/yaml.h"
#include "base/yaml_hint.h"
#include "io/file.h"
#include "io/walk.h"
#include "lang/glob.h"
#include "source/render/tree.h"

#define SKIP_MARK "+argocd:skip-file-rendering"

static bool is_chosen(const sl_tree *tree, const char *name)
{
    const char *include = sl_json_str(tree->spec, "directory", "include");
    const char *exclude = sl_json_str(tree->spec, "directory", "exclude");
    return (sl_empty(include) || sl_glob_match(include, name)) && !sl_glob_match(exclude, name) &&
           !sl_skip_prefix(name, ".argocd-source") &&
           (sl_json_bool(tree->spec, "directory", "disableExtensionFilter") ||
            sl_glob_match("*.{yaml,yml,json,jsonnet}", name));
}

/* A link counts as what it leads to. */
static bool is_file(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

static int list_files(const sl_tree *tree, sl_strings *ret, sl_error *err)
{
    SL_AUTO_WALK FTS *walk = sl_walk_open(tree->folder, FTS_PHYSICAL, sl_walk_by_name);
    if (!walk)
        return sl_error_errno(err, "%s", tree->folder);

    int r = 0;
    for (FTSENT *entry; r == 0 && (entry = fts_read(walk));) {
        if (entry->fts_level == 0) {
            if (entry->fts_info == FTS_F)
                r = sl_error_set(err, -ENOTDIR, "path: %s is a file, not a folder", tree->folder);
        } else if (entry->fts_info == FTS_D) {
            if (!sl_json_bool(tree->spec, "directory", "recurse"))
                fts_set(walk, entry, FTS_SKIP);
        } else if (is_file(entry->fts_path) &&
                   is_chosen(tree, entry->fts_path + strlen(tree->folder) + 1)) {
            *SL_PUSH(tree->arena, *ret) = sl_arena_strdup(tree->arena, entry->fts_path);
        }
    }
    return r;
}

/* A manifest that is passed over would be pruned, so one that is broken must be an error. Text with
 * NULs is UTF-16, which cannot be searched. */
static bool looks_like_a_manifest(const char *path, const sl_buf *text)
{
    const char *bytes = sl_buf_text(text);
    if (sl_ends_with(path, ".json") || strlen(bytes) < text->length)
        return true;
    for (const char *const *key =
             SL_STRINGS("apiVersion[\"']? *:", "kind[\"']? *:", "metadata[\"']? *:");
         *key; key++)
        if (sl_regex_test(*key, bytes, NULL) == 0)
            return false;
    return true;
}

/* Chart.yaml has an apiVersion, and many a values.yaml has a kind. */
static bool has_a_manifest(const json_t *documents)
{
    SL_JSON_EACH (document, documents) {
        int keys = 0;
        for (const char *const *key = SL_STRINGS("apiVersion", "kind", "metadata"); *key; key++)
            keys += sl_json_at(document, *key) != NULL;
        if (keys > 1)
            return true;
    }
    return false;
}

/* Passes over a file that is for another program. */
static int add_file(sl_tree *tree, const char *path, const sl_buf *text, sl_error *err)
{
    if (sl_ends_with(path, ".jsonnet"))
        return sl_render_jsonnet(tree, path, err);
    json_auto_t *documents = NULL;
    sl_error cause;
    int r = sl_yaml_parse_all(sl_buf_text(text), text->length, &documents, NULL, &cause);
    if (r == 0 && has_a_manifest(documents))
        return sl_tree_add(tree, documents, err);
    if (r != -E2BIG && !looks_like_a_manifest(path, text))
        return 0;
    if (r < 0)
        return sl_error_set(err, r, "%s", cause.text);

    const json_t *first = json_array_get(documents, 0);
    if (!json_is_string(first))
        return 0;
    return sl_error_set(
        err, -EINVAL, "%s",
        sl_or(sl_yaml_line_hint(json_string_value(first), json_string_length(first)),
              "it reads as one string; put a space after each colon"));
}

int sl_render_directory(sl_tree *tree, sl_error *err)
{
    sl_strings files = {0};
    int r = sl_json_bool(tree->spec, "directory", "recurse")
                ? sl_tree_check_submodules(tree, tree->folder, err)
                : 0;
    if (r == 0)
        r = list_files(tree, &files, err);
    if (r < 0)
        return r;

    SL_EACH (file, files) {
        SL_AUTO_BUF text = {0};
        r = sl_deadline_check(&tree->context->deadline, err);
        if (r == 0)
            r = sl_file_read(*file, SL_YAML_MAX_BYTES, &text, err);
        if (r < 0)
            return r;
        r = strstr(sl_buf_text(&text), SKIP_MARK) ? 0 : add_file(tree, *file, &text, err);
        if (r < 0)
            return sl_error_wrap(err, r, "%s", *file);
    }
    return 0;
}
