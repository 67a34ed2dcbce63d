#include "source/checkout.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "io/file.h"
#include "io/walk.h"
#include "source/cache.h"
#include "source/git_clone.h"

#define SUBFOLDER "checkouts"
/* Checkouts are large, and are needed only while a commit is new. */
#define KEEP_MS (5 * SL_MINUTE)

/* A dangling link is removed, so that nothing can be written through it. */
static bool link_is_safe(const char *root, const char *link)
{
    SL_AUTO_FREE char *target = realpath(link, NULL);
    return target ? sl_path_is_within(target, root) : unlink(link) == 0;
}

int sl_checkout_check_links(const sl_repository *repository, const char *folder, sl_error *err)
{
    SL_AUTO_FREE char *root = realpath(folder, NULL);
    SL_AUTO_WALK FTS *tree = root ? sl_walk_open(root, FTS_PHYSICAL, NULL) : NULL;
    if (!tree)
        return sl_error_errno(err, "cannot read the checkout");

    int r = 0;
    for (const FTSENT *entry; r == 0 && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_SL && !link_is_safe(root, entry->fts_path))
            r = sl_error_set(err, -EPERM, "%s: %s is a link that leads out of the repository",
                             repository->url, entry->fts_path + strlen(root) + 1);
    return r;
}

int sl_git_write_tree(sl_job_context *context, const sl_repository *repository, const char *commit,
                      const char *folder, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_git git;
    int r = sl_git_open(&arena, context, repository, &git, err);
    if (r < 0)
        return r;

    r = sl_git_use_clone(&git, err);
    if (r == 0)
        r = sl_git_fetch(&git, commit, &commit, err);
    if (r == 0)
        r = sl_folder_make(folder, err);
    if (r == 0)
        r = sl_git_run(&git,
                       SL_STRINGS("--work-tree", folder, "read-tree", "--reset", "-u", commit),
                       NULL, err);
    return sl_remote_finish(&git.remote, r, err);
}

int sl_git_checkout(sl_job_context *context, const sl_repository *repository, const char *commit,
                    const char *folder, sl_error *err)
{
    int r = sl_git_write_tree(context, repository, commit, folder, err);
    return r < 0 ? r : sl_checkout_check_links(repository, folder, err);
}

/* The key includes the boot id. After a power loss a checkout may have its file names but not their
 * contents, and would render as an empty source. */
static const char *key_of(sl_arena *arena, const char *commit)
{
    SL_AUTO_BUF boot = {0};
    sl_file_read("/proc/sys/kernel/random/boot_id", SL_KIB, &boot, NULL);
    return sl_arena_format(arena, "%s %s", sl_or(commit, ""), sl_buf_text(&boot));
}

/* The checkout is made elsewhere and then renamed, so it is whole or absent. If another job is
 * quicker, its checkout is used. */
static int share(sl_job_context *context, const sl_repository *repository, const char *commit,
                 const char *path, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_cache_sweep(sl_arena_format(&arena, "%s/" SUBFOLDER, context->cache_folder), KEEP_MS);
    const char *fresh = NULL;
    int r = sl_cache_scratch(&arena, context, &fresh, err);
    if (r == 0)
        r = sl_git_checkout(context, repository, commit, fresh, err);
    if (r == 0 && rename(fresh, path) < 0 && errno != ENOTEMPTY && errno != EEXIST)
        r = sl_error_errno(err, "cannot put a checkout in the cache");
    return r;
}

int sl_git_borrow(sl_arena *arena, sl_job_context *context, const sl_repository *repository,
                  const char *commit, const char **ret, sl_error *err)
{
    const char *path = NULL;
    int r =
        sl_cache_entry(arena, context, SUBFOLDER, repository, key_of(arena, commit), &path, err);
    if (r == 0 && !sl_cache_hold(arena, path)) {
        r = share(context, repository, commit, path, err);
        if (r == 0 && !sl_cache_hold(arena, path))
            r = sl_error_set(err, -EIO, "cannot use a checkout in the cache");
    }
    if (r < 0)
        return r;
    *ret = sl_arena_own(arena, realpath(path, NULL));
    return *ret ? 0 : sl_error_errno(err, "%s", path);
}
