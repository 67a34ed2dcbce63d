#include "source/render/value_files.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "io/file.h"
#include "io/walk.h"
#include "lang/glob.h"
#include "source/remote_file.h"

/* `name` has had its variables filled in. */
static int find(const sl_tree *tree, const char *name, const char **ret, sl_error *err)
{
    if (strstr(name, "://"))
        return sl_error_set(err, -ENOTSUP, "a URL must begin with https:// or http://");
    if (name[0] != '$')
        return sl_tree_confine(tree, tree->root, tree->folder, name, ret, err);

    size_t length = strcspn(name, "/");
    const char *root = sl_json_str(tree->refs, sl_arena_strndup(tree->arena, name + 1, length - 1));
    if (!root)
        return sl_error_set(err, -EINVAL, "%.200s: no source has that ref", name);
    return sl_tree_confine(tree, root, root, name + length, ret, err);
}

static int download(const sl_tree *tree, const char *url, sl_buf *ret, sl_error *err)
{
    sl_repository *place = NULL;
    sl_pin pin;
    int r =
        sl_tree_open_remote(tree, tree->repository, (sl_remote_resource){url}, &pin, &place, err);
    if (r == 0)
        r = sl_remote_file_fetch(tree->context, place, url, pin.digest, ret, err);
    return r == -ENOENT ? -EIO : r;
}

int sl_value_file_read(const sl_tree *tree, const char *name, sl_buf *ret, sl_error *err)
{
    if (sl_is_file_url(name))
        return download(tree, name, ret, err);
    const char *path = NULL;
    int r = find(tree, sl_tree_expand(tree, name), &path, err);
    return r < 0 ? r : sl_file_read(path, SL_YAML_MAX_BYTES, ret, err);
}

static bool is_named(const sl_tree *tree, const json_t *entries, const char *path)
{
    SL_JSON_EACH (entry, entries) {
        const char *named = NULL;
        if (find(tree, sl_tree_expand(tree, json_string_value(entry)), &named, NULL) == 0 &&
            sl_equal(named, path))
            return true;
    }
    return false;
}

/* A folder's own files are weaker than those in its subfolders. */
static int files_first(const FTSENT **a, const FTSENT **b)
{
    int order = ((*a)->fts_info == FTS_D) - ((*b)->fts_info == FTS_D);
    return order ? order : sl_walk_by_name(a, b);
}

/* A name is expanded again when its file is read. */
static const char *name_of(const sl_tree *tree, const char *prefix, const char *rest)
{
    return sl_arena_format(tree->arena, "%s%s", prefix,
                           sl_arena_own(tree->arena, sl_replace_all(rest, "$", "$$")));
}

int sl_value_files_match(const sl_tree *tree, const json_t *entries, const char *entry,
                         sl_strings *ret, sl_error *err)
{
    const char *name = sl_tree_expand(tree, entry), *folder = NULL;
    size_t plain = strcspn(name, "*?[");
    if (!name[plain] || strstr(name, "://") || find(tree, name, &folder, NULL) == 0) {
        *SL_PUSH(tree->arena, *ret) = entry;
        return 0;
    }
    while (plain > 0 && name[plain - 1] != '/')
        plain--;
    const char *prefix = sl_arena_strndup(tree->arena, name, plain);
    const char *pattern = sl_arena_own(tree->arena, sl_replace_all(name + plain, "**/", "{,**/}"));
    int r = find(tree, sl_or(prefix, "."), &folder, err);
    if (r == 0 && strchr(pattern, '/'))
        r = sl_tree_check_submodules(tree, folder, err);
    if (r < 0)
        return r;

    SL_AUTO_WALK FTS *walk = sl_walk_open(folder, FTS_PHYSICAL, files_first);
    if (!walk)
        return sl_error_errno(err, "%s", folder);
    bool matched = false;
    for (const FTSENT *file; (file = fts_read(walk));) {
        const char *rest = file->fts_path + strlen(folder) + (file->fts_level > 0);
        if ((file->fts_info != FTS_F && file->fts_info != FTS_SL) ||
            !sl_glob_match_path(pattern, rest))
            continue;
        matched = true;
        if (!is_named(tree, entries, file->fts_path))
            *SL_PUSH(tree->arena, *ret) = name_of(tree, prefix, rest);
    }
    return matched ? 0 : sl_error_set(err, -ENOENT, "%.200s matches no file", name);
}
