#include "plugin/script_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/text.h"
#include "io/file.h"
#include "plugin/method.h"

#define FIRST_LINE_BYTES 256 /* as many as the kernel reads */
#define ELF_MAGIC "\177ELF"

/* Opening a FIFO must not block. */
static int open_regular(const char *path, int flags, int *ret)
{
    struct stat info;
    *ret = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
    if (*ret < 0 || fstat(*ret, &info) < 0)
        return -errno;
    return S_ISREG(info.st_mode) ? 0 : -EINVAL;
}

static const char *problem_of(const char *path)
{
    SL_AUTO_CLOSE int fd = -1;
    int r = open_regular(path, 0, &fd);
    if (r < 0)
        return r == -EINVAL ? "not a regular file" : strerror(-r);
    if (access(path, X_OK) < 0)
        return "it is not executable: run chmod +x, or give its volume `defaultMode: 0755`";

    char start[FIRST_LINE_BYTES + 1] = "";
    if (read(fd, start, FIRST_LINE_BYTES) < 0)
        return strerror(errno);
    if (sl_skip_prefix(start, ELF_MAGIC))
        return NULL;
    if (sl_skip_prefix(start, SL_BYTE_ORDER_MARK))
        return "it begins with a byte order mark: save it as UTF-8 without one";
    if (!sl_skip_prefix(start, "#!"))
        return "it has no #! line: begin it with one, such as #!/bin/sh";
    if (start[strcspn(start, "\r\n")] == '\r')
        return "its #! line ends in a carriage return: save it with LF line endings, not CRLF";
    return NULL;
}

int sl_script_check(const char *path, sl_error *err)
{
    const char *problem = problem_of(path);
    return problem ? sl_error_set(err, -ENOEXEC, "cannot run %s: %s", path, problem) : 0;
}

const char *sl_script_version(sl_arena *arena, const char *path)
{
    SL_AUTO_BUF bytes = {0};
    if (sl_file_read(path, SL_MIB, &bytes, NULL) < 0)
        return NULL;
    return sl_arena_format(arena, "sha256:%.12s", sl_sha256(bytes.data, bytes.length).hex);
}

int sl_script_read_file(sl_arena *arena, const char *folder, const char *variable, const char **ret,
                        sl_error *err)
{
    /* Through a link, an isolated script could have us read for it what it may not read itself. */
    SL_AUTO_CLOSE int fd = -1;
    int r = open_regular(sl_arena_format(arena, "%s/%s", folder, variable), O_NOFOLLOW, &fd);
    *ret = NULL;
    if (r == -ENOENT)
        return 0;
    if (r == -ELOOP || r == -EINVAL)
        return sl_error_set(err, -EBADMSG, "$%s: must be a regular file", variable);

    char *text = sl_arena_alloc(arena, SL_PLUGIN_MAX_STATE_BYTES + 1);
    ssize_t length = r < 0 ? -1 : read(fd, text, SL_PLUGIN_MAX_STATE_BYTES + 1);
    if (length < 0)
        return sl_error_errno(err, "$%s", variable);
    if ((size_t)length > SL_PLUGIN_MAX_STATE_BYTES)
        return sl_error_set(err, -EBADMSG, "$%s: larger than the limit of %zu KiB", variable,
                            SL_PLUGIN_MAX_STATE_BYTES / SL_KIB);
    if (strlen(text) != (size_t)length || !sl_utf8_valid(text, (size_t)length))
        return sl_error_set(err, -EBADMSG, "$%s: not UTF-8 text", variable);
    *ret = text;
    return 0;
}
