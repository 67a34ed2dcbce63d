#include "source/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "io/file.h"

/* Longer than any job runs, so an older scratch folder was left by a killed process. */
#define SCRATCH_KEEP_MS SL_HOUR

static bool is_unused_for(const char *path, int64_t ms, struct stat *info)
{
    return lstat(path, info) == 0 && info->st_mtime * SL_SECOND < sl_now_ms() - ms;
}

bool sl_cache_is_stale(const char *path)
{
    return is_unused_for(path, SL_CACHE_KEEP_MS, &(struct stat){0});
}

bool sl_cache_touch(const char *path)
{
    return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

static void let_go(void *fd)
{
    sl_close(fd);
}

bool sl_cache_hold(sl_arena *arena, const char *folder)
{
    int *fd = SL_NEW(arena, int, 1);
    *fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    sl_arena_defer(arena, let_go, fd);
    struct stat held, named;
    return *fd >= 0 && TEMP_FAILURE_RETRY(flock(*fd, LOCK_SH)) == 0 && fstat(*fd, &held) == 0 &&
           stat(folder, &named) == 0 && held.st_ino == named.st_ino && sl_cache_touch(folder);
}

/* Renames the folder before removing it, so that no job takes a half-removed folder for a whole
 * one. */
static void retire(const char *folder)
{
    SL_AUTO_FREE char *doomed = sl_format("%s~", folder);
    SL_AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool moved = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && rename(folder, doomed) == 0;
    sl_close(&fd);
    if (moved)
        sl_folder_remove(doomed);
}

void sl_cache_sweep(const char *subfolder, int64_t keep_ms)
{
    DIR *folder = opendir(subfolder);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        SL_AUTO_FREE char *path = sl_format("%s/%s", subfolder, entry->d_name);
        struct stat info;
        if (entry->d_name[0] == '.' || !is_unused_for(path, keep_ms, &info))
            continue;
        if (S_ISDIR(info.st_mode) && !sl_ends_with(path, "~"))
            retire(path);
        else
            sl_folder_remove(path);
    }
    closedir(folder);
}

int sl_cache_entry(sl_arena *arena, const sl_job_context *context, const char *subfolder,
                   const sl_repository *repository, const char *key, const char **ret,
                   sl_error *err)
{
    const char *folder = sl_arena_format(arena, "%s/%s", context->cache_folder, subfolder);
    json_t *identity = sl_arena_pack(arena, "[O, s]", sl_repository_json(arena, repository), key);
    const char *path = sl_arena_format(arena, "%s/%s", folder, sl_json_digest(identity).hex);
    if (!sl_cache_touch(path)) {
        int r = sl_folder_make(folder, err);
        if (r < 0)
            return r;
        sl_cache_sweep(folder, sl_equal(subfolder, SL_CACHE_FILES) ? SL_CACHE_KEEP_FILES_MS
                                                                   : SL_CACHE_KEEP_MS);
    }
    *ret = path;
    return 0;
}

static void discard(void *folder)
{
    sl_folder_discard(&(char *){folder});
}

int sl_cache_scratch(sl_arena *arena, const sl_job_context *context, const char **ret,
                     sl_error *err)
{
    const char *subfolder = sl_arena_format(arena, "%s/scratch", context->cache_folder);
    sl_cache_sweep(subfolder, SCRATCH_KEEP_MS);
    char *folder = NULL;
    int r = sl_folder_make_unique(subfolder, &folder, err);
    if (r < 0)
        return r;
    sl_arena_defer(arena, discard, folder);
    *ret = sl_arena_own(arena, realpath(folder, NULL));
    return *ret ? 0 : sl_error_errno(err, "%s", subfolder);
}
