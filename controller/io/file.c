#include "io/file.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

#define OPEN_FOLDERS 16 /* that a walk may hold at once */

void sl_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int sl_file_read(const char *path, size_t max_bytes, sl_buf *out, sl_error *err)
{
    SL_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return sl_error_errno(err, "%s", path);
    for (size_t total = 0; total <= max_bytes;) {
        char chunk[16384];
        ssize_t n = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk));
        if (n < 0)
            return sl_error_errno(err, "%s", path);
        sl_buf_append(out, chunk, (size_t)n);
        if (n == 0)
            return 0;
        total += (size_t)n;
    }
    return sl_error_set(err, -E2BIG, "%s: larger than %zu bytes", path, max_bytes);
}

int sl_file_text(sl_arena *arena, const char *path, const char **ret, sl_error *err)
{
    SL_AUTO_BUF text = {0};
    int r = sl_file_read(path, SL_MIB, &text, err);
    if (r == 0)
        *ret = sl_arena_own(arena, sl_buf_take(&text));
    return r;
}

static int write_all(int fd, const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t n = TEMP_FAILURE_RETRY(write(fd, bytes, length));
        if (n < 0)
            return -1;
        bytes += n;
        length -= (size_t)n;
    }
    return 0;
}

int sl_file_write(const char *path, const void *bytes, size_t length, mode_t mode, sl_error *err)
{
    SL_AUTO_FREE char *partial = sl_format("%s.XXXXXX", path);
    int fd = mkostemp(partial, O_CLOEXEC);
    if (fd < 0)
        return sl_error_errno(err, "%s", path);

    /* Close the file before renaming it: a program that is open for writing cannot be run. */
    int r = write_all(fd, bytes, length) < 0 || fchmod(fd, mode) < 0
                ? sl_error_errno(err, "%s", path)
                : 0;
    if ((close(fd) < 0 || (r == 0 && rename(partial, path) < 0)) && r == 0)
        r = sl_error_errno(err, "%s", path);
    if (r < 0)
        unlink(partial);
    return r;
}

int sl_folder_make(const char *path, sl_error *err)
{
    SL_AUTO_FREE char *prefix = sl_format("%s/", path);
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(prefix, 0700) < 0 && errno != EEXIST)
            return sl_error_errno(err, "cannot make the folder %s", prefix);
        *slash = '/';
    }
    return 0;
}

int sl_folder_make_unique(const char *parent, char **ret, sl_error *err)
{
    int r = sl_folder_make(parent, err);
    if (r < 0)
        return r;
    char *path = sl_format("%s/XXXXXX", parent);
    if (!mkdtemp(path)) {
        r = sl_error_errno(err, "cannot make a folder in %s", parent);
        free(path);
        return r;
    }
    *ret = path;
    return 0;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    remove(path);
    return 0;
}

static int unlock_folder(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)walk;
    bool locked = (type == FTW_D || type == FTW_DNR) && (info->st_mode & S_IRWXU) != S_IRWXU;
    /* This walk passes over the inside of a folder that it could not read. */
    if (locked && fchmodat(AT_FDCWD, path, S_IRWXU, AT_SYMLINK_NOFOLLOW) == 0 && type == FTW_DNR)
        nftw(path, unlock_folder, OPEN_FOLDERS, FTW_PHYS);
    return 0;
}

void sl_folder_remove(const char *path)
{
    if (!path)
        return;
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    if (access(path, F_OK) < 0)
        return;
    /* Go's module cache, for one, makes its folders read-only. */
    nftw(path, unlock_folder, OPEN_FOLDERS, FTW_PHYS);
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

void sl_folder_discard(char **path)
{
    sl_folder_remove(*path);
    free(*path);
    *path = NULL;
}
