#include "plugin/download_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/json.h"
#include "base/text.h"
#include "io/file.h"

#define DIGEST_LENGTH (sizeof(sl_digest) - 1)

static bool begins_with_digest(const char *name)
{
    return sl_hex_length(name) == DIGEST_LENGTH;
}

const char *sl_download_cache_find(sl_arena *arena, const char *folder, const char *sha256)
{
    const char *name = sl_lower(sl_arena_strdup(arena, sl_or(sha256, "")));
    const char *path = sl_arena_format(arena, "%s/%s", folder, name);
    SL_AUTO_BUF bytes = {0};
    if (!begins_with_digest(name) || sl_file_read(path, SL_DOWNLOAD_MAX_BYTES, &bytes, NULL) < 0 ||
        !sl_equal(name, sl_sha256(bytes.data, bytes.length).hex))
        return NULL;
    utimensat(AT_FDCWD, path, NULL, 0);
    return path;
}

int sl_download_cache_add(sl_arena *arena, const char *folder, const sl_buf *program,
                          const char **ret, sl_error *err)
{
    const char *path =
        sl_arena_format(arena, "%s/%s", folder, sl_sha256(program->data, program->length).hex);
    int r = sl_folder_make(folder, err);
    if (r == 0)
        r = sl_file_write(path, program->data, program->length, 0700, err);
    if (r == 0)
        *ret = path;
    return r;
}

static bool is_wanted(const char *name, const json_t *wanted)
{
    SL_JSON_EACH (digest, wanted)
        if (strcasecmp(name, json_string_value(digest)) == 0)
            return true;
    return false;
}

/* Also removes half-written downloads, whose names begin with a digest too. */
void sl_download_cache_prune(const char *folder, const json_t *wanted)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *file; (file = readdir(listing));) {
        struct stat info;
        if (begins_with_digest(file->d_name) && !is_wanted(file->d_name, wanted) &&
            fstatat(dirfd(listing), file->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
            sl_now_ms() - info.st_mtime * SL_SECOND > SL_DOWNLOAD_LIFE_MS)
            unlinkat(dirfd(listing), file->d_name, 0);
    }
    closedir(listing);
}
