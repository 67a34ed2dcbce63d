#include "domain/remote_resource.h"

#include <string.h>
#include <strings.h>

#include "base/json.h"
#include "base/text.h"
#include "lang/address.h"
#include "lang/glob.h"

#define KEY_DIGITS 12
#define GITHUB "github.com"
#define USER_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

/* ---- kustomize's spellings. */

static const char *after(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool sl_is_file_url(const char *text)
{
    return text && (after(text, "https://") || after(text, "http://"));
}

static const char *query_value(sl_arena *arena, const char *query, const char *prefix)
{
    sl_strings pairs = sl_split(arena, query, '&');
    SL_EACH (pair, pairs) {
        const char *value = sl_skip_prefix(*pair, prefix);
        if (!sl_empty(value))
            return sl_arena_own(arena, sl_url_unescape(value, strlen(value)));
    }
    return NULL;
}

/* Where the path begins in a Git URL, or NULL if the text is none. */
static const char *path_in(const char *url)
{
    if (after(url, "file://"))
        return after(url, "file://");
    const char *host =
        sl_or(after(url, "ssh://"), sl_or(after(url, "https://"), after(url, "http://")));
    size_t user_length = strspn(url, USER_LETTERS);
    if (!host && (user_length == 0 || url[user_length] != '@'))
        return NULL;
    const char *end = host ? strchr(host, '/') : strpbrk(url, ":/");
    return end ? end + 1 : NULL;
}

/* Where the repository's part of a path ends, if the path shows that. */
static const char *marked_end(const char *path)
{
    const char *azure = strstr(path, "_git/"), *slashes = strstr(path, "//");
    if (azure || slashes)
        return azure ? strchrnul(azure + strlen("_git/"), '/') : slashes;
    const char *suffix = strstr(path, ".git/");
    return suffix                       ? suffix + strlen(".git")
           : sl_ends_with(path, ".git") ? strchr(path, '\0')
                                        : NULL;
}

/* Returns whether the URL can be nothing but a base. */
static bool parse_base(sl_arena *arena, const char *text, sl_remote_resource *resource)
{
    text = sl_or(after(text, "git::"), text);
    const char *query = strchrnul(text, '?');
    const char *url = sl_arena_strndup(arena, text, (size_t)(query - text));
    if (after(url, GITHUB "/") || after(url, GITHUB ":"))
        url = sl_arena_format(arena, "https://" GITHUB "/%s", url + strlen(GITHUB "/"));
    else if (after(url, "git@" GITHUB "/") || after(url, "ssh://git@" GITHUB ":"))
        url = sl_arena_format(arena, "git@" GITHUB ":%s",
                              strcasestr(url, GITHUB) + strlen(GITHUB "/"));

    const char *path = path_in(url);
    if (!path)
        return false;
    const char *marked = marked_end(path), *second = strchr(path, '/');
    const char *end = marked                  ? marked
                      : after(url, "file://") ? strchr(path, '\0')
                      : second                ? strchrnul(second + 1, '/')
                                              : NULL;
    if (!end)
        return false;
    query += *query == '?';
    resource->url = sl_arena_strndup(arena, url, (size_t)(end - url));
    resource->path = sl_or(end + strspn(end, "/"), ".");
    resource->revision = sl_or(query_value(arena, query, "ref="),
                               sl_or(query_value(arena, query, "version="), "HEAD"));
    return marked != NULL;
}

bool sl_remote_resource_parse(sl_arena *arena, const char *text, sl_remote_resource *ret)
{
    sl_remote_resource resource = {0};
    const char *place = sl_arena_strndup(arena, text, strcspn(text, "?"));
    bool is_file = sl_is_file_url(text) && sl_glob_match("*.{yaml,yml,json}", place);
    if ((is_file || !parse_base(arena, text, &resource)) && sl_is_file_url(text))
        resource.file = text;
    *ret = resource;
    return resource.file || resource.url;
}

/* ---- JSON and names. */

json_t *sl_remote_resource_json(sl_arena *arena, sl_remote_resource resource)
{
    return sl_arena_pack(arena, "{s:s*, s:s*, s:s*, s:s*, s:s*}", "file", resource.file, "url",
                         resource.url, "revision", resource.revision, "path", resource.path,
                         "chart", resource.chart);
}

sl_remote_resource sl_remote_resource_from(const json_t *json)
{
    return (sl_remote_resource){sl_json_str(json, "file"), sl_json_str(json, "url"),
                                sl_json_str(json, "revision"), sl_json_str(json, "path"),
                                sl_json_str(json, "chart")};
}

static const char *without_query(sl_arena *arena, const char *url)
{
    return sl_arena_strndup(arena, url, strcspn(url, "?#"));
}

const char *sl_remote_resource_title(sl_arena *arena, sl_remote_resource resource)
{
    sl_address address = {.text = "a malformed URL"};
    sl_address_parse(arena, without_query(arena, sl_or(resource.file, resource.url)), &address,
                     NULL);
    if (resource.file || sl_equal(resource.path, "."))
        return address.text;
    return sl_arena_format(arena, "%s/%s%.200s", address.text, resource.chart ? "" : "/",
                           sl_or(resource.chart, resource.path));
}

int sl_remote_resource_open(sl_arena *arena, sl_remote_access access, sl_remote_resource resource,
                            bool as_file, sl_repository **ret, sl_error *err)
{
    const char *url = as_file ? without_query(arena, resource.file) : resource.url;
    sl_repository *repository = NULL;
    int r = sl_repository_open(arena, access.keyring, url, resource.chart, &repository, err);
    if (r < 0)
        return r;
    /* Else whoever can commit to a repository could read the controller's own files. */
    if (after(url, "file:") && !after(access.parent->url, "file:"))
        return sl_error_set(err, -EPERM, "%s: only a repository at a file:// URL may name another",
                            repository->url);
    if (!sl_source_repos_allow(arena, access.source_repos, url))
        return sl_error_set(err, -EPERM, "the AppProject's spec.sourceRepos does not allow %s",
                            repository->url);
    *ret = repository;
    return 0;
}

/* ---- Pins. */

const char *sl_remote_resource_key(sl_arena *arena, sl_remote_resource resource)
{
    return sl_arena_format(arena, "%.*s", KEY_DIGITS,
                           sl_json_digest(sl_remote_resource_json(arena, resource)).hex);
}

const char *sl_digest_without_pins(sl_arena *arena, const char *digest)
{
    size_t length = strcspn(sl_or(digest, ""), " =");
    return length == 0 || digest[length] == '=' ? "" : sl_arena_strndup(arena, digest, length);
}

const char *sl_pin_format(sl_arena *arena, sl_remote_resource resource, sl_pin pin)
{
    return sl_arena_format(arena, "%s=%s%s%s", sl_remote_resource_key(arena, resource),
                           sl_or(pin.revision, ""), pin.revision && pin.digest ? "@" : "",
                           sl_or(pin.digest, ""));
}

bool sl_pin_find(sl_arena *arena, const char *pins, sl_remote_resource resource, sl_pin *ret)
{
    const char *key = sl_arena_format(arena, "%s=", sl_remote_resource_key(arena, resource));
    const char *word = strstr(sl_or(pins, ""), key);
    if (!word)
        return false;
    word += strlen(key);
    char *value = sl_arena_strndup(arena, word, strcspn(word, " ")), *at = strchr(value, '@');
    if (at)
        *at = '\0';
    *ret = at                   ? (sl_pin){value, at + 1}
           : strchr(value, ':') ? (sl_pin){.digest = value}
                                : (sl_pin){value};
    return resource.chart ? at != NULL : !at && (ret->digest ? resource.file : resource.url);
}
