#include "domain/repository.h"

#include <stddef.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/keyring.h"
#include "lang/address.h"

#define OCI_PATH_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789._-/"

/* ---- As JSON. Its digest names the repository's entries in the cache on disk. */

static const char *const type_names[] = {"git", "helm", "oci"};

static const struct {
    const char *key;
    size_t offset;
} texts[] = {
    {"url", offsetof(sl_repository, url)},
    {"chart", offsetof(sl_repository, chart)},
    {"username", offsetof(sl_repository, credentials.username)},
    {"password", offsetof(sl_repository, credentials.password)},
    {"bearerToken", offsetof(sl_repository, credentials.bearer_token)},
    {"identityToken", offsetof(sl_repository, credentials.identity_token)},
    {"sshPrivateKey", offsetof(sl_repository, credentials.ssh_private_key)},
    {"credentialHelper", offsetof(sl_repository, credentials.helper)},
    {"githubAppID", offsetof(sl_repository, credentials.app_id)},
    {"githubAppInstallationID", offsetof(sl_repository, credentials.app_installation)},
    {"githubAppPrivateKey", offsetof(sl_repository, credentials.app_key)},
    {"apiUrl", offsetof(sl_repository, credentials.api_url)},
    {"ca", offsetof(sl_repository, ca)},
    {"tlsClientCertData", offsetof(sl_repository, client_cert)},
    {"tlsClientCertKey", offsetof(sl_repository, client_key)},
    {"knownHosts", offsetof(sl_repository, known_hosts)},
    {"proxy", offsetof(sl_repository, proxy)},
    {"noProxy", offsetof(sl_repository, no_proxy)},
    {"cosignPublicKey", offsetof(sl_repository, cosign_keys.data)},
    {"cosignPublicKeyOrigin", offsetof(sl_repository, cosign_keys.origin)},
    {"helmKeyring", offsetof(sl_repository, helm_keyring.data)},
    {"helmKeyringOrigin", offsetof(sl_repository, helm_keyring.origin)},
};

static const char **text_of(const sl_repository *repository, size_t index)
{
    return (const char **)((char *)repository + texts[index].offset);
}

json_t *sl_repository_json(sl_arena *arena, const sl_repository *repository)
{
    json_t *json = sl_arena_pack(arena, "{s:s}", "type", type_names[repository->type]);
    for (size_t i = 0; i < SL_COUNT(texts); i++)
        sl_json_set_str(json, texts[i].key, *text_of(repository, i));
    sl_json_set_bool(json, "insecure", repository->insecure);
    sl_json_set_bool(json, "insecureApi", repository->insecure_api);
    sl_json_set_bool(json, "insecureOCIForceHttp", repository->plain_http);
    sl_json_set_bool(json, "forceHttpBasicAuth", repository->force_basic_auth);
    sl_json_set_int(json, "depth", repository->depth);
    return json;
}

sl_repository *sl_repository_in(sl_arena *arena, const json_t *input)
{
    const json_t *json = sl_json_at(input, "repository");
    sl_repository *repository = SL_NEW(arena, sl_repository, 1);
    for (size_t i = 0; i < SL_COUNT(type_names); i++)
        if (sl_equal(sl_json_str(json, "type"), type_names[i]))
            repository->type = (sl_repository_type)i;
    for (size_t i = 0; i < SL_COUNT(texts); i++)
        *text_of(repository, i) = sl_json_str(json, texts[i].key);
    repository->insecure = sl_json_bool(json, "insecure");
    repository->insecure_api = sl_json_bool(json, "insecureApi");
    repository->plain_http = sl_json_bool(json, "insecureOCIForceHttp");
    repository->force_basic_auth = sl_json_bool(json, "forceHttpBasicAuth");
    repository->depth = sl_json_int(json, "depth");
    return repository;
}

/* ---- From a source's URL. */

static int locate_in_registry(sl_arena *arena, sl_repository *repository, const sl_address *address,
                              const char *chart, sl_error *err)
{
    /* As in Argo CD, an oci:// URL names the chart itself, and `chart` adds nothing. */
    const char *path = address->path;
    if (!*address->scheme)
        path = sl_arena_format(arena, "%s%s%s", path, *path ? "/" : "", chart);
    if (!*path || !sl_has_only(path, OCI_PATH_CHARACTERS) || strstr(path, ".."))
        return sl_error_set(err, -EINVAL,
                            "\"%s\" is not a chart's path in a registry, which is in lower case "
                            "and has no tag",
                            path);
    repository->type = SL_REPOSITORY_OCI;
    repository->url = sl_arena_format(arena, "oci://%s/%s", address->host, path);
    return 0;
}

static int locate(sl_arena *arena, sl_repository *repository, const sl_address *address,
                  const char *chart, sl_error *err)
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
    repository->type = git ? SL_REPOSITORY_GIT : SL_REPOSITORY_HELM;
    repository->url = sl_arena_format(arena, "%.*s", length, address->text);
    repository->chart = git ? NULL : sl_arena_strdup(arena, chart);
    return 0;
}

int sl_repository_open(sl_arena *arena, const json_t *keyring, const char *url, const char *chart,
                       sl_repository **ret, sl_error *err)
{
    sl_address address;
    sl_repository *repository = SL_NEW(arena, sl_repository, 1);
    int r = sl_address_parse(arena, url, &address, err);
    if (r == 0)
        r = locate(arena, repository, &address, chart, err);
    if (r < 0)
        return r;

    if (!sl_equal(address.scheme, "ssh"))
        repository->credentials =
            (sl_credentials){sl_or(address.user, NULL), sl_or(address.password, NULL)};
    r = sl_repository_use_keyring(arena, repository, keyring, &address, err);
    if (r < 0)
        return r;
    *ret = repository;
    return 0;
}

int sl_repository_find(sl_pass *pass, const char *url, const char *chart, const sl_project *project,
                       sl_repository **ret, sl_error *err)
{
    sl_arena *arena = pass->arena;
    sl_repository *repository = NULL;
    int r =
        sl_repository_open(arena, sl_keyring(pass, project->name), url, chart, &repository, err);
    if (r < 0)
        return r;
    if (!sl_source_repos_allow(arena, sl_project_source_repos(arena, project), url))
        return sl_project_deny(project, "sourceRepos", "the repository", repository->url, err);
    *ret = repository;
    return 0;
}

const char *sl_repository_name(sl_arena *arena, const sl_repository *repository)
{
    return repository->chart ? sl_arena_format(arena, "%s/%s", repository->url, repository->chart)
                             : repository->url;
}

sl_job sl_repository_job(sl_arena *arena, const char *name, const sl_repository *repository)
{
    sl_address address = {.host = "", .path = ""};
    sl_address_parse(arena, repository->url, &address, NULL);
    return (sl_job){
        .name = name,
        .host = address.host,
        .topic = sl_repository_topic(arena, address.path),
        .input = sl_arena_pack(arena, "{s:O}", "repository", sl_repository_json(arena, repository)),
    };
}

const char *sl_repository_topic(sl_arena *arena, const char *path)
{
    return sl_arena_format(arena, "repository %s", sl_address_fold(arena, path));
}
