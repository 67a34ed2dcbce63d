#include "model/source_repos.h"

#include <ctype.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "lang/glob.h"

/* One repository has many spellings, and a rule that denies it must catch them all. */
static const char *normal_url(sl_arena *arena, const char *url)
{
    char *text = sl_arena_strdup(arena, sl_or(sl_after(url, "oci://"), sl_or(url, "")));
    for (char *at = text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    while (sl_ends_with(text, "/"))
        text[strlen(text) - 1] = '\0';
    if (sl_ends_with(text, ".git"))
        text[strlen(text) - strlen(".git")] = '\0';
    return text;
}

bool sl_source_repos_allow(sl_arena *arena, const json_t *patterns, const char *url)
{
    url = normal_url(arena, url);
    /* The server would resolve these, and so leave the folder that a pattern names. */
    bool climbs = strstr(url, "/..") || strstr(url, "%2e"), allowed = false;
    SL_JSON_EACH (entry, patterns) {
        const char *denied = sl_after(json_string_value(entry), "!");
        const char *pattern = normal_url(arena, denied ? denied : json_string_value(entry));
        bool matches = sl_equal(pattern, "*") || sl_glob_match_path(pattern, url);
        if (denied && matches)
            return false;
        allowed |= denied || matches;
    }
    return allowed && !climbs;
}
