#include "domain/repository.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "lang/address.h"

#define OCI_PATH_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789._-/"

static int locate_in_registry(sl_arena *arena, json_t *repository, const sl_address *address,
                              const char *chart, sl_error *err)
{
    /* As in Argo CD, an oci:// URL names the chart itself, and `chart` adds nothing. */
    const char *path = address->path;
    if (!*address->scheme)
        path = sl_arena_format(arena, "%s%s%s", path, *path ? "/" : "", chart);
    if (!*path || path[strspn(path, OCI_PATH_CHARACTERS)] || strstr(path, ".."))
        return sl_error_set(err, -EINVAL,
                            "\"%s\" is not a chart's path in a registry, which is in lower case "
                            "and has no tag",
                            path);
    sl_json_set_str(repository, "type", "oci");
    sl_json_set_str(repository, "url", sl_arena_format(arena, "oci://%s/%s", address->host, path));
    return 0;
}

static int locate(sl_arena *arena, json_t *repository, const sl_address *address, const char *chart,
                  sl_error *err)
{
    bool git = sl_empty(chart);
    if (sl_equal(address->scheme, "oci") || (!git && !*address->scheme))
        return locate_in_registry(arena, repository, address, chart, err);

    if (!git && !sl_one_of(address->scheme, SL_STRINGS("https", "http")))
        return sl_error_set(err, -EINVAL, "%s: a chart's URL begins with https:// or oci://",
                            address->text);
    if (!sl_one_of(address->scheme, SL_STRINGS("https", "http", "ssh", "git", "file")))
        return sl_error_set(err, -EINVAL,
                            "%s: a Git URL begins with https:// or ssh://, and a chart's source "
                            "needs `chart`",
                            address->text);

    int length = (int)strlen(address->text) - sl_ends_with(address->text, "/");
    sl_json_set_str(repository, "type", git ? "git" : "helm");
    sl_json_set_str(repository, "url", sl_arena_format(arena, "%.*s", length, address->text));
    sl_json_set_str(repository, "chart", chart);
    return 0;
}

int sl_repository_open(sl_arena *arena, const json_t *keyring, const char *url, const char *chart,
                       json_t **ret, sl_error *err)
{
    sl_address address;
    json_t *repository = sl_arena_json(arena, json_object());
    int r = sl_address_parse(arena, url, &address, err);
    if (r == 0)
        r = locate(arena, repository, &address, chart, err);
    if (r < 0)
        return r;

    if (!sl_equal(address.scheme, "ssh")) {
        sl_json_set_str(repository, "username", address.user);
        sl_json_set_str(repository, "password", address.password);
    }
    r = sl_repository_use_keyring(arena, repository, keyring, &address, err);
    if (r < 0)
        return r;
    *ret = repository;
    return 0;
}

int sl_repository_find(sl_pass *pass, const char *url, const char *chart, const sl_project *project,
                       json_t **ret, sl_error *err)
{
    sl_arena *arena = pass->arena;
    json_t *repository = NULL;
    int r =
        sl_repository_open(arena, sl_keyring(pass, project->name), url, chart, &repository, err);
    if (r < 0)
        return r;
    if (!sl_source_repos_allow(arena, sl_project_source_repos(arena, project), url))
        return sl_project_deny(project, "sourceRepos", "the repository",
                               sl_json_str(repository, "url"), err);
    *ret = repository;
    return 0;
}

const char *sl_repository_name(sl_arena *arena, const json_t *repository)
{
    const char *url = sl_json_str(repository, "url"), *chart = sl_json_str(repository, "chart");
    return chart ? sl_arena_format(arena, "%s/%s", url, chart) : url;
}

sl_job sl_repository_job(sl_arena *arena, const char *name, json_t *repository)
{
    sl_address address = {.host = "", .path = ""};
    sl_address_parse(arena, sl_json_str(repository, "url"), &address, NULL);
    return (sl_job){
        .name = name,
        .host = address.host,
        .topic = sl_repository_topic(arena, address.path),
        .input = sl_arena_pack(arena, "{s:O}", "repository", repository),
    };
}

const char *sl_repository_topic(sl_arena *arena, const char *path)
{
    return sl_arena_format(arena, "repository %s", sl_address_fold(arena, path));
}
