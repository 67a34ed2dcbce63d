#include <fts.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "io/file.h"
#include "lang/glob.h"
#include "source/render/tree.h"

#define SKIP_MARK "+argocd:skip-file-rendering"

static bool is_chosen(const sl_tree *tree, const char *name)
{
    const char *include = sl_json_str(tree->spec, "directory", "include");
    const char *exclude = sl_json_str(tree->spec, "directory", "exclude");
    return (sl_empty(include) || sl_glob_match(include, name)) && !sl_glob_match(exclude, name) &&
           !sl_skip_prefix(name, ".argocd-source") &&
           sl_glob_match("*.{yaml,yml,json,jsonnet}", name);
}

static int list_files(const sl_tree *tree, sl_strings *ret, sl_error *err)
{
    char *const roots[] = {sl_arena_strdup(tree->arena, tree->folder), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, sl_tree_by_name);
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
        } else if (entry->fts_info != FTS_DP &&
                   is_chosen(tree, entry->fts_path + strlen(tree->folder) + 1)) {
            *SL_PUSH(tree->arena, *ret) = sl_arena_strdup(tree->arena, entry->fts_path);
        }
    }
    fts_close(walk);
    return r;
}

int sl_render_directory(sl_tree *tree, sl_error *err)
{
    sl_strings files = {0};
    int r = list_files(tree, &files, err);
    if (r < 0)
        return r;

    SL_EACH (file, files) {
        if (sl_ends_with(*file, ".jsonnet"))
            return sl_error_set(err, -ENOTSUP, "%s: Jsonnet is not supported", *file);
        SL_AUTO_BUF text = {0};
        r = sl_deadline_check(&tree->context->deadline, err);
        if (r == 0)
            r = sl_file_read(*file, SL_YAML_MAX_BYTES, &text, err);
        if (r < 0)
            return r;
        r = strstr(sl_buf_text(&text), SKIP_MARK) ? 0 : sl_tree_collect(tree, &text, err);
        if (r < 0)
            return sl_error_wrap(err, r, "%s", *file);
    }
    return 0;
}
