#include "source/git_listing.h"

#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "io/file.h"
#include "io/walk.h"
#include "lang/glob.h"
#include "source/checkout.h"

#define MAX_PATHS 10000
#define MAX_FILE_BYTES SL_MIB
#define MAX_TOTAL_BYTES (16 * SL_MIB)

static bool matches(const char *pattern, const char *path, bool is_file)
{
    pattern = sl_or(sl_skip_prefix(pattern, "./"), pattern);
    if (!is_file)
        return sl_glob_match_path(pattern, path);
    /* As in Git, a directory's name stands for all that is under it. */
    const char *rest = sl_skip_prefix(path, pattern);
    return sl_glob_match(pattern, path) || (rest && (*rest == '/' || sl_ends_with(pattern, "/")));
}

static bool wanted(const json_t *patterns, const char *path, bool is_file)
{
    bool included = false;
    SL_JSON_EACH (pattern, patterns) {
        if (!matches(sl_json_str(pattern, "path"), path, is_file))
            continue;
        if (sl_json_bool(pattern, "exclude"))
            return false;
        included = true;
    }
    return included;
}

static int find_paths(sl_arena *arena, const char *root, const json_t *patterns, bool files,
                      sl_strings *ret, sl_error *err)
{
    SL_AUTO_WALK FTS *walk = sl_walk_open(root, FTS_PHYSICAL, NULL);
    if (!walk)
        return sl_error_errno(err, "cannot list the checkout");

    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_level == 0)
            continue;
        const char *path = entry->fts_path + strlen(root) + 1;
        if (entry->fts_errno)
            return sl_error_set(err, -entry->fts_errno, "%s: %s", path, strerror(entry->fts_errno));
        if (!files && entry->fts_name[0] == '.') {
            fts_set(walk, entry, FTS_SKIP);
            continue;
        }
        bool right_type = files ? entry->fts_info == FTS_F || entry->fts_info == FTS_SL
                                : entry->fts_info == FTS_D;
        if (!right_type || !wanted(patterns, path, files))
            continue;
        if (!sl_utf8_valid(path, strlen(path)))
            return sl_error_set(err, -EINVAL, "the path %s is not UTF-8", path);
        if (ret->count == MAX_PATHS)
            return sl_error_set(err, -E2BIG, "more than %d paths match", MAX_PATHS);
        *SL_PUSH(arena, *ret) = sl_arena_strdup(arena, path);
    }
    sl_sort(*ret);
    return 0;
}

/* Errors name the file by its path in the repository, not by its path on disk. */
static int add_file(const char *root, const char *path, size_t *total, json_t *listing,
                    sl_error *err)
{
    SL_AUTO_FREE char *full = sl_format("%s/%s", root, path);
    SL_AUTO_BUF text = {0};
    int r = sl_file_read(full, MAX_FILE_BYTES, &text, NULL);
    if (r < 0)
        return sl_error_set(err, r, "%s: %s", path,
                            r == -E2BIG ? "is larger than 1 MiB" : strerror(-r));
    *total += text.length;
    if (*total > MAX_TOTAL_BYTES)
        return sl_error_set(err, -E2BIG, "the files that match hold more than 16 MiB");
    if (json_object_set_new(listing, path, json_stringn(sl_buf_text(&text), text.length)) < 0)
        return sl_error_set(err, -EINVAL, "%s: is not UTF-8 text", path);
    return 0;
}

int sl_git_listing_job(sl_job_context *context, json_t *input, json_t **ret, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    const char *root = NULL;
    const json_t *files = sl_json_at(input, "files");
    sl_strings paths = {0};

    int r = sl_git_borrow(&arena, context, sl_repository_in(&arena, input),
                          sl_json_str(input, "commit"), &root, err);
    if (r >= 0)
        r = find_paths(&arena, root, files ? files : sl_json_at(input, "directories"),
                       files != NULL, &paths, err);
    if (r < 0)
        return r;

    json_auto_t *listing = json_object();
    size_t total = 0;
    SL_EACH (path, paths) {
        if (!files)
            json_object_set_new(listing, *path, json_null());
        else if ((r = add_file(root, *path, &total, listing, err)) < 0)
            return r;
    }
    *ret = json_incref(listing);
    return 0;
}
