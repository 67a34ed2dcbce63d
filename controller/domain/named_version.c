#include "domain/named_version.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"

#define SHORTEST_COMMIT 7
#define SHORT_HASH_LENGTH 8

static const char *without_v(const char *text)
{
    return text[0] == 'v' && text[1] >= '0' && text[1] <= '9' ? text + 1 : text;
}

/* A tag has "_" where its version has "+". */
static bool same_version(const char *a, const char *b)
{
    for (a = without_v(a), b = without_v(b); *a && *b; a++, b++)
        if (*a != *b && !(strchr("+_", *a) && strchr("+_", *b)))
            return false;
    return *a == *b;
}

bool sl_version_matches(sl_named_version asked, sl_named_version found)
{
    if (!found.text || (asked.name && !sl_equal(asked.name, found.name)))
        return false;
    bool abbreviated = sl_hex_length(found.text) >= 40 && strlen(asked.text) >= SHORTEST_COMMIT;
    return abbreviated ? sl_skip_prefix(found.text, asked.text) != NULL
                       : same_version(asked.text, found.text);
}

sl_named_version sl_named_version_parse(sl_arena *arena, const char *text)
{
    const char *equals = text ? strchr(text, '=') : NULL;
    return equals ? (sl_named_version){sl_arena_strndup(arena, text, (size_t)(equals - text)),
                                       equals + 1}
                  : (sl_named_version){NULL, text};
}

bool sl_versions_include(const json_t *versions, sl_named_version asked)
{
    SL_JSON_EACH (each, versions)
        if (sl_version_matches(
                asked, (sl_named_version){sl_json_str(each, "name"), sl_json_str(each, "version")}))
            return true;
    return false;
}

const char *sl_source_name(const json_t *source)
{
    return sl_last_part(
        sl_or(sl_json_str(source, "chart"), sl_or(sl_json_str(source, "repoURL"), "")));
}

const char *sl_version_short(sl_arena *arena, const char *version)
{
    const char *digits = sl_or(sl_skip_prefix(version, "sha256:"), version);
    return sl_hex_length(digits) >= 40 ? sl_arena_strndup(arena, digits, SHORT_HASH_LENGTH)
                                       : version;
}
