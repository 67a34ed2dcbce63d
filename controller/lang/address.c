#include "lang/address.h"

#include <string.h>

#include "base/encode.h"
#include "base/text.h"

#define MAX_BYTES 2048
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789.-_:[]"

static char *lower(sl_arena *arena, const char *text, size_t length)
{
    return sl_lower(sl_arena_strndup(arena, text, length));
}

static const char *decode(sl_arena *arena, const char *text, size_t length)
{
    return sl_arena_own(arena, sl_url_unescape(text, length));
}

static char *strip_slashes(char *path)
{
    path += strspn(path, "/");
    for (size_t length = strlen(path); length && path[length - 1] == '/'; length--)
        path[length - 1] = '\0';
    return path;
}

/* git@host:path has a colon before any slash, and unlike host:5000/path, no port after it. */
static bool is_scp_form(const char *text)
{
    const char *colon = text + strcspn(text, ":/[");
    if (*colon != ':' || colon[1] == ':')
        return false;
    char after_digits = colon[1 + strspn(colon + 1, SL_DIGITS)];
    return memchr(text, '@', (size_t)(colon - text)) || (after_digits && after_digits != '/');
}

static bool is_printable(const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text <= ' ' || *text == 0x7f)
            return false;
    return true;
}

int sl_address_parse(sl_arena *arena, const char *text, sl_address *ret, sl_error *err)
{
    if (sl_empty(text) || strlen(text) > MAX_BYTES || !is_printable(text) || *text == '-')
        return sl_error_set(err, -EINVAL, "the URL is empty, too long, or has a space in it");

    const char *separator = strstr(text, "://");
    bool scp = !separator && is_scp_form(text);
    const char *authority = separator ? separator + 3 : text;
    const char *end = authority + strcspn(authority, scp ? ":" : "/");
    const char *at = memrchr(authority, '@', (size_t)(end - authority));
    const char *host = at ? at + 1 : authority;
    size_t user_length = at ? SL_MIN(strcspn(authority, ":"), (size_t)(at - authority)) : 0;
    const char *colon = authority + user_length;

    sl_address out = {
        .scheme = scp ? "ssh" : lower(arena, text, separator ? (size_t)(separator - text) : 0),
        .user = decode(arena, authority, user_length),
        .password = at && colon < at ? decode(arena, colon + 1, (size_t)(at - colon - 1)) : "",
        .host = lower(arena, host, (size_t)(end - host)),
        .path = strip_slashes(sl_arena_strdup(arena, end + scp)),
    };
    if (!sl_has_only(out.host, HOST_CHARACTERS) || *out.host == '-' ||
        (*out.host == '[' && !strchr(out.host, ']')) ||
        (!*out.host && !sl_equal(out.scheme, "file")))
        return sl_error_set(err, -EINVAL, "the URL has no valid host name");
    if (strstr(text, "%00"))
        return sl_error_set(err, -EINVAL, "the URL has an escaped NUL in it");
    /* It would match one repository's Secret and project, and then lead to another. */
    if (strstr(sl_arena_format(arena, "/%s/", decode(arena, end, strlen(end))), "/../"))
        return sl_error_set(err, -EINVAL, "the URL has \"..\" in its path");

    size_t name_length = *out.host == '[' ? strcspn(out.host, "]") + 1 : strcspn(out.host, ":");
    out.hostname = sl_arena_strndup(arena, out.host, name_length);
    const char *port = out.host + strlen(out.hostname);
    if (*port && (*port != ':' || !sl_has_only(port + 1, SL_DIGITS)))
        return sl_error_set(err, -EINVAL, "the URL's port is not a number");
    bool keep_user = at && sl_equal(out.scheme, "ssh");
    out.text = sl_arena_format(arena, "%.*s%s%s", (int)((keep_user ? colon : authority) - text),
                               text, keep_user ? "@" : "", host);
    *ret = out;
    return 0;
}

bool sl_address_is_loopback(const sl_address *address)
{
    const char *rest = sl_skip_prefix(address->hostname, "127.");
    return (rest && sl_has_only(rest, SL_DIGITS ".")) ||
           sl_one_of(address->hostname, SL_STRINGS("localhost", "[::1]"));
}

const char *sl_address_fold(sl_arena *arena, const char *path)
{
    char *folded = strip_slashes(lower(arena, path, strlen(path)));
    if (sl_ends_with(folded, ".git"))
        folded[strlen(folded) - strlen(".git")] = '\0';
    return folded;
}
