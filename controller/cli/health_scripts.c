#include "cli/health_scripts.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"
#include "io/file.h"
#include "plan/application/health/script.h"

/* `kind` is the path below the folder. As in Argo CD, an underscore in it is a wildcard. */
static int read_script(sl_arena *arena, json_t *table, const char *path, const char *kind,
                       sl_error *err)
{
    SL_AUTO_BUF source = {0};
    SL_AUTO_FREE char *pattern = sl_replace_all(kind, "_", "*");
    const char *file = sl_arena_format(arena, "%s/health.lua", path);
    int r = sl_file_read(file, SL_SCRIPT_MAX_BYTES, &source, err);
    if (r == 0 && strlen(sl_buf_text(&source)) != source.length)
        return sl_error_set(err, -EINVAL, "%s: it is not text; save it as UTF-8", file);
    if (r == 0)
        app_scripts_add(table, pattern, file, sl_buf_text(&source));
    return r == -ENOENT ? 0 : r;
}

/* The volume of a ConfigMap links each name to a copy in a folder whose name begins with a dot. So
 * links are followed, and such names passed over. */
static int read_folder(sl_arena *arena, json_t *table, const char *folder, const char *group,
                       sl_error *err)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return sl_error_errno(err, "%s", folder);
    int r = 0;
    for (struct dirent *entry; r == 0 && (entry = readdir(listing));) {
        const char *name = entry->d_name, *path = sl_arena_format(arena, "%s/%s", folder, name);
        struct stat info;
        if (name[0] == '.' || sl_equal(name, "lost+found") || stat(path, &info) < 0 ||
            !S_ISDIR(info.st_mode))
            continue;
        r = read_script(arena, table, path,
                        group ? sl_arena_format(arena, "%s/%s", group, name) : name, err);
        if (r == 0 && !group)
            r = read_folder(arena, table, path, name, err);
    }
    closedir(listing);
    return r;
}

int sl_read_health_scripts(const sl_args *args, const json_t **ret)
{
    const char *folder = sl_arg(args, "health-scripts");
    json_t *table = sl_empty(folder) ? NULL : sl_arena_json(args->arena, json_object());
    sl_error err;
    if (table && read_folder(args->arena, table, folder, NULL, &err) < 0)
        return sl_fail("--health-scripts: %s", err.text);
    if (table && json_object_size(table) == 0)
        return sl_fail("--health-scripts: %s has no file GROUP/KIND/health.lua", folder);
    *ret = table;
    return SL_EXIT_OK;
}
