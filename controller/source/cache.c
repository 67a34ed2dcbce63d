#include "source/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "io/file.h"

#define KEEP_MS (24 * SL_HOUR)

bool sl_cache_is_stale(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && info.st_mtime * SL_SECOND < sl_now_ms() - KEEP_MS;
}

bool sl_cache_touch(const char *path)
{
    return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

void sl_cache_sweep(const char *shelf)
{
    DIR *folder = opendir(shelf);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        SL_AUTO_FREE char *path = sl_format("%s/%s", shelf, entry->d_name);
        if (entry->d_name[0] != '.' && sl_cache_is_stale(path))
            sl_folder_remove(path);
    }
    closedir(folder);
}

int sl_cache_entry(sl_arena *arena, const sl_job_context *context, const char *shelf,
                   const json_t *repository, const char *key, const char **ret, sl_error *err)
{
    const char *folder = sl_arena_format(arena, "%s/%s", context->cache_folder, shelf);
    json_t *identity = sl_arena_pack(arena, "[O, s]", repository, key);
    const char *path = sl_arena_format(arena, "%s/%s", folder, sl_json_digest(identity).hex);
    if (!sl_cache_touch(path)) {
        int r = sl_folder_make(folder, err);
        if (r < 0)
            return r;
        sl_cache_sweep(folder);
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
    const char *shelf = sl_arena_format(arena, "%s/scratch", context->cache_folder);
    sl_cache_sweep(shelf);
    char *folder = NULL;
    int r = sl_folder_make_unique(shelf, &folder, err);
    if (r < 0)
        return r;
    sl_arena_defer(arena, discard, folder);
    *ret = folder;
    return 0;
}
