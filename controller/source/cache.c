#include "source/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "io/file.h"

#define KEEP_MS (24 * SL_HOUR)

static void sweep(const char *shelf)
{
    DIR *folder = opendir(shelf);
    if (!folder)
        return;
    int64_t oldest_ms = sl_now_ms() - KEEP_MS;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        SL_AUTO_FREE char *path = sl_format("%s/%s", shelf, entry->d_name);
        struct stat info;
        if (entry->d_name[0] != '.' && lstat(path, &info) == 0 &&
            info.st_mtime * SL_SECOND < oldest_ms)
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
    if (utimensat(AT_FDCWD, path, NULL, 0) < 0) {
        int r = sl_folder_make(folder, err);
        if (r < 0)
            return r;
        sweep(folder);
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
    sweep(shelf);
    char *folder = NULL;
    int r = sl_folder_make_unique(shelf, &folder, err);
    if (r < 0)
        return r;
    sl_arena_defer(arena, discard, folder);
    *ret = folder;
    return 0;
}
