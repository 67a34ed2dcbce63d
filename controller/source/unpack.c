#include "source/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "io/file.h"

static int damaged(struct archive *reader, sl_error *err)
{
    return sl_error_set(err, -EBADMSG, "the archive is damaged: %s",
                        sl_or(archive_error_string(reader), "it cannot be read"));
}

static int read_content(struct archive *reader, size_t *budget, sl_buf *ret, sl_error *err)
{
    for (;;) {
        char chunk[16384];
        la_ssize_t n = archive_read_data(reader, chunk, sizeof chunk);
        if (n <= 0)
            return n < 0 ? damaged(reader, err) : 0;
        if ((size_t)n > *budget)
            return sl_error_set(err, -E2BIG, "the archive unpacks to more than %zu MiB",
                                SL_UNPACKED_MAX_BYTES / SL_MIB);
        *budget -= (size_t)n;
        sl_buf_append(ret, chunk, (size_t)n);
    }
}

static int unpack_entry(struct archive *reader, struct archive_entry *entry, const char *folder,
                        size_t *budget, sl_error *err)
{
    if (archive_entry_filetype(entry) == AE_IFDIR)
        return 0;
    const char *name = sl_or(archive_entry_pathname(entry), "");
    const char *inner = strchr(sl_or(sl_skip_prefix(name, "./"), name), '/');
    SL_AUTO_FREE char *steps = sl_format("/%s/", name);
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) || !inner ||
        *name == '/' || strstr(steps, "/../"))
        return sl_error_set(err, -EBADMSG,
                            "the archive holds \"%s\", which is not a plain file in the chart",
                            name);

    SL_AUTO_BUF content = {0};
    SL_AUTO_FREE char *path = sl_format("%s%s", folder, inner);
    SL_AUTO_FREE char *parent = sl_strndup(path, (size_t)(strrchr(path, '/') - path));
    int r = read_content(reader, budget, &content, err);
    if (r < 0)
        return r;
    /* The errors of these calls would name the scratch folder, which differs at each try. */
    r = sl_folder_make(parent, NULL);
    if (r == 0)
        r = sl_file_write(path, content.data, content.length, 0600, NULL);
    return r < 0 ? sl_error_set(err, r, "cannot unpack %s: %s", name, strerror(-r)) : 0;
}

static int unpack_entries(struct archive *reader, const char *folder, sl_error *err)
{
    size_t budget = SL_UNPACKED_MAX_BYTES;
    for (int count = 0; count <= SL_UNPACKED_MAX_ENTRIES; count++) {
        struct archive_entry *entry = NULL;
        int status = archive_read_next_header(reader, &entry);
        if (status == ARCHIVE_EOF)
            return 0;
        /* The warning is for a name that is not ASCII, whose bytes are then kept as they are. */
        int r = status == ARCHIVE_OK || status == ARCHIVE_WARN
                    ? unpack_entry(reader, entry, folder, &budget, err)
                    : damaged(reader, err);
        if (r < 0)
            return r;
    }
    return sl_error_set(err, -E2BIG, "the archive has more than %d files", SL_UNPACKED_MAX_ENTRIES);
}

int sl_chart_unpack(const sl_buf *archive, const char *folder, sl_error *err)
{
    struct archive *reader = archive_read_new();
    archive_read_support_filter_gzip(reader);
    archive_read_support_format_tar(reader);
    int r = archive_read_open_memory(reader, sl_buf_text(archive), archive->length) == ARCHIVE_OK
                ? unpack_entries(reader, folder, err)
                : damaged(reader, err);
    archive_read_free(reader);

    SL_AUTO_FREE char *description = sl_format("%s/Chart.yaml", folder);
    if (r == 0 && access(description, F_OK) < 0)
        return sl_error_set(err, -EBADMSG, "the archive has no Chart.yaml");
    return r;
}
