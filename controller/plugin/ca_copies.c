#include "plugin/ca_copies.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"
#include "io/confine.h"
#include "io/file.h"

#define LIST_VARIABLE "SSL_CERT_DIR" /* of folders, with colons between */
#define VARIABLES                                                                                  \
    SL_STRINGS("SSL_CERT_FILE", LIST_VARIABLE, "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE",             \
               "NODE_EXTRA_CA_CERTS")
#define PUBLIC_LABELS SL_STRINGS("CERTIFICATE", "TRUSTED CERTIFICATE", "X509 CRL")
#define MAX_FILE_BYTES (4 * SL_MIB)

static void append_blocks(const char *pem, const char *label, sl_buf *out)
{
    SL_AUTO_ARENA arena = {0};
    const char *first_line = sl_arena_format(&arena, "-----BEGIN %s-----", label);
    const char *last_line = sl_arena_format(&arena, "-----END %s-----", label);
    for (const char *begin;
         (begin = strstr(pem, first_line)) && (pem = strstr(begin, last_line));) {
        sl_buf_append(out, begin, (size_t)(pem - begin) + strlen(last_line));
        sl_buf_puts(out, "\n");
    }
}

/* Makes no copy of a file that has no certificates. */
static int copy_file(const char *from, const char *to, sl_error *err)
{
    SL_AUTO_BUF pem = {0}, blocks = {0};
    struct stat info;
    if (stat(from, &info) < 0 || !S_ISREG(info.st_mode) ||
        sl_file_read(from, MAX_FILE_BYTES, &pem, NULL) < 0)
        return 0;
    for (const char *const *label = PUBLIC_LABELS; *label; label++)
        append_blocks(sl_buf_text(&pem), *label, &blocks);
    return blocks.length ? sl_file_write(to, blocks.data, blocks.length, 0600, err) : 0;
}

/* The files of a folder keep their names, since OpenSSL finds a certificate by its name. */
static int copy_path(sl_arena *arena, const char *from, const char *to, sl_error *err)
{
    DIR *folder = opendir(from);
    if (!folder)
        return copy_file(from, to, err);
    int r = sl_folder_make(to, err);
    for (const struct dirent *entry; r == 0 && (entry = readdir(folder));)
        r = copy_file(sl_arena_format(arena, "%s/%s", from, entry->d_name),
                      sl_arena_format(arena, "%s/%s", to, entry->d_name), err);
    closedir(folder);
    return r;
}

static int redirect(sl_arena *arena, char **variable, const char *folder, sl_error *err)
{
    const char *name = sl_arena_strndup(arena, *variable, strcspn(*variable, "="));
    if (!sl_one_of(name, VARIABLES) || !strchr(*variable, '='))
        return 0;
    const char *value = *variable + strlen(name) + 1;
    sl_strings paths =
        sl_equal(name, LIST_VARIABLE) ? sl_split(arena, value, ':') : (sl_strings){&value, 1};
    for (size_t i = 0; i < paths.count; i++) {
        struct stat info;
        if (stat(paths.items[i], &info) < 0 || sl_confine_leaves_open(paths.items[i]))
            continue;
        const char *copy = sl_arena_format(arena, "%s/.%s-%zu", folder, name, i);
        int r = copy_path(arena, paths.items[i], copy, err);
        if (r < 0)
            return sl_error_wrap(err, r, "cannot copy the certificates of %s", name);
        paths.items[i] = copy;
    }
    *variable = sl_arena_own(arena, sl_format("%s=%s", name, sl_join(arena, paths, ":")));
    return 0;
}

int sl_ca_copies_make(sl_arena *arena, char **env, const char *folder, sl_error *err)
{
    int r = 0;
    for (; *env && r == 0; env++)
        r = redirect(arena, env, folder, err);
    return r;
}
