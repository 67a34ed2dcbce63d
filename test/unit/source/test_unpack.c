#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "io/file.h"
#include "source/unpack.h"
#include "support/check.h"

/* Each archive has web/Chart.yaml, and this one entry more. */
static const struct row {
    const char *name, *path;
    unsigned type;
    size_t size;
    const char *want, *error;
    size_t cut; /* bytes that are lost from the archive's end */
} rows[] = {
    {"a nested file", "web/templates/a/b.yaml", AE_IFREG, 1, "templates/a/b.yaml"},
    {"a name with dots in it", "./web/a..b", AE_IFREG, 0, "a..b"},
    {"a path that climbs out", "web/../../x", AE_IFREG, 1, .error = "not a plain file"},
    {"an absolute path", "/web/x", AE_IFREG, 1, .error = "not a plain file"},
    {"a link", "web/values.yaml", AE_IFLNK, .error = "not a plain file"},
    {"a file where a folder must be", "web/Chart.yaml/x", AE_IFREG, .error = "Not a directory"},
    {"a bomb", "web/big", AE_IFREG, SL_UNPACKED_MAX_BYTES + 1, .error = "more than 100 MiB"},
    {"an archive cut short", "web/x", AE_IFREG, SL_MIB, .error = "damaged", .cut = 500},
};

static la_ssize_t append(struct archive *writer, void *buf, const void *bytes, size_t length)
{
    (void)writer;
    sl_buf_append(buf, bytes, length);
    return (la_ssize_t)length;
}

/* The writer fills the entry with zeros. */
static void add_entry(struct archive *writer, const char *path, unsigned type, size_t size)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, path);
    archive_entry_set_filetype(entry, type);
    archive_entry_set_size(entry, (la_int64_t)size);
    if (type == AE_IFLNK)
        archive_entry_set_symlink(entry, "../elsewhere");
    assert_int_equal(archive_write_header(writer, entry), ARCHIVE_OK);
    archive_entry_free(entry);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_BUF archive = {0};
    struct archive *writer = archive_write_new();
    archive_write_add_filter_gzip(writer);
    archive_write_set_format_pax_restricted(writer);
    archive_write_set_bytes_in_last_block(writer, 1);
    archive_write_open(writer, &archive, NULL, append, NULL);
    add_entry(writer, "web/Chart.yaml", AE_IFREG, 0);
    add_entry(writer, row->path, row->type, row->size);
    archive_write_free(writer);
    sl_buf_truncate(&archive, archive.length - row->cut);

    SL_AUTO_FOLDER char *scratch = NULL;
    assert_int_equal(sl_folder_make_unique(sl_or(getenv("TMPDIR"), "/tmp"), &scratch, NULL), 0);
    SL_AUTO_FREE char *folder = sl_format("%s/a/chart", scratch);
    sl_error err = {""};
    int r = sl_chart_unpack(&archive, folder, &err);
    assert_contains(err.text, sl_or(row->error, ""));
    assert_int_equal(r < 0, row->error != NULL);
    SL_AUTO_FREE char *wanted = sl_format("%s/%s", folder, sl_or(row->want, ""));
    assert_true(row->error || access(wanted, R_OK) == 0);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
