#include "source/gitmodules.h"

#include <string.h>

#include "base/text.h"

/* "../other" is from the parent's URL, taken as a folder. */
static const char *absolute_url(sl_arena *arena, const char *parent, const char *url)
{
    if (!sl_skip_prefix(url, "./") && !sl_skip_prefix(url, "../"))
        return sl_arena_strdup(arena, url);
    char *base = sl_arena_format(arena, "%s/", parent);
    for (; sl_skip_prefix(url, "./") || sl_skip_prefix(url, "../"); url = strchr(url, '/') + 1) {
        size_t length = strlen(base);
        if (url[1] != '.' || length == 0)
            continue;
        do
            length--;
        while (length > 0 && !strchr("/:", base[length - 1]));
        base[length] = '\0';
    }
    return sl_arena_format(arena, "%s%s", base, url);
}

/* `settings` has "submodule.NAME.KEY\nVALUE" between NULs. */
static const char *setting(const sl_buf *settings, const char *key)
{
    for (const char *at = settings->data; at < settings->data + settings->length;
         at += strlen(at) + 1)
        if (sl_skip_prefix(sl_skip_prefix(at, key), "\n"))
            return at + strlen(key) + 1;
    return NULL;
}

static sl_gitmodule read_section(sl_arena *arena, const sl_buf *settings, const char *parent,
                                 const char *section)
{
    const char *path = setting(settings, sl_arena_format(arena, "%spath", section)),
               *url = setting(settings, sl_arena_format(arena, "%surl", section)),
               *update = setting(settings, sl_arena_format(arena, "%supdate", section));
    bool wanted = !sl_empty(path) && !sl_empty(url) && !sl_equal(update, "none");
    return (sl_gitmodule){path, wanted ? absolute_url(arena, parent, url) : NULL};
}

sl_gitmodules sl_gitmodules_read(sl_arena *arena, const sl_buf *settings, const char *parent,
                                 size_t most)
{
    sl_gitmodules all = {0};
    for (size_t at = 0; all.count < most && at < settings->length;
         at += strlen(settings->data + at) + 1) {
        const char *line = settings->data + at, *key_end = strstr(line, ".path\n");
        if (!key_end)
            continue;
        const char *section = sl_arena_strndup(arena, line, (size_t)(key_end - line) + 1);
        sl_gitmodule module = read_section(arena, settings, parent, section);
        *SL_PUSH(arena, all) = module;
    }
    return all;
}
