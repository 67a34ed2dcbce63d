#include "source/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "io/file.h"

/* Of bytes, for all files of an archive together. */
typedef struct allowance {
    size_t limit, used;
} allowance;

static int damaged(struct archive *reader, sl_error *err)
{
    return sl_error_set(err, -EBADMSG, "the archive is damaged: %s",
                        sl_or(archive_error_string(reader), "it cannot be read"));
}

static int read_content(struct archive *reader, allowance *budget, sl_buf *ret, sl_error *err)
{
    for (;;) {
        char chunk[16384];
        la_ssize_t n = archive_read_data(reader, chunk, sizeof chunk);
        if (n <= 0)
            return n < 0 ? damaged(reader, err) : 0;
        if ((size_t)n > budget->limit - budget->used)
            return sl_error_set(err, -E2BIG, "the archive unpacks to more than %zu MiB",
                                budget->limit / SL_MIB);
        budget->used += (size_t)n;
        sl_buf_append(ret, chunk, (size_t)n);
    }
}

static int unpack_entry(struct archive *reader, struct archive_entry *entry, const char *folder,
                        allowance *budget, sl_error *err)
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
    allowance budget = {SL_UNPACKED_MAX_BYTES};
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

static int find_program(struct archive *reader, size_t max_bytes, sl_buf *out, sl_error *err)
{
    allowance budget = {max_bytes};
    size_t files = 0, executables = 0;
    SL_AUTO_BUF chosen = {0};
    struct archive_entry *entry = NULL;
    for (int count = 0, status; (status = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;
         count++) {
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return damaged(reader, err);
        if (count == SL_UNPACKED_MAX_ENTRIES)
            return sl_error_set(err, -E2BIG, "the archive has more than %d files", count);
        SL_AUTO_BUF content = {0};
        int r = read_content(reader, &budget, &content, err);
        if (r < 0)
            return r;
        /* tar on macOS adds a "._NAME" with the mode of each NAME. */
        if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) ||
            sl_skip_prefix(basename(sl_or(archive_entry_pathname(entry), "")), "._"))
            continue;
        bool executable = archive_entry_perm(entry) & S_IXUSR;
        executables += executable;
        if (++files == 1 || executable) {
            sl_buf_done(&chosen);
            chosen = content;
            content = (sl_buf){0};
        }
    }
    if (files != 1 && executables != 1)
        return sl_error_set(err, -EBADMSG,
                            "the archive must hold one program, but has %zu files, of which %zu "
                            "are executable",
                            files, executables);
    sl_buf_append(out, chosen.data, chosen.length);
    return 0;
}

int sl_program_unpack(const sl_buf *layer, size_t max_bytes, sl_buf *out, sl_error *err)
{
    if (!layer->length)
        return sl_error_set(err, -EBADMSG, "its layer is empty");
    struct archive *reader = archive_read_new();
    archive_read_support_filter_gzip(reader);
    archive_read_support_format_tar(reader);
    archive_read_support_format_raw(reader);
    int r = archive_read_open_memory(reader, layer->data, layer->length) == ARCHIVE_OK
                ? find_program(reader, max_bytes, out, err)
                : damaged(reader, err);
    archive_read_free(reader);
    return r;
}
