#include "domain/keyring.h"

#include <string.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/text.h"
#include "base/yaml.h"
#include "domain/keyring_entry.h"
#include "domain/keyring_signing.h"
#include "lang/aws.h"
#include "lang/glob.h"

const sl_kind sl_kind_repository_secret = {
    .api_version = "v1",
    .name = "Secret",
    .plural = "secrets",
    .namespaced = true,
    .by_namespace = true,
    .selector = SL_SECRET_TYPE_LABEL " in (repository,repo-creds)",
};

const char *const sl_repository_unsupported_keys[] = {
    "gcpServiceAccountKey",
    "useAzureWorkloadIdentity",
    NULL,
};

/* ---- Secrets. */

bool sl_is_repository_secret(const json_t *secret)
{
    return sl_one_of(sl_label(secret, SL_SECRET_TYPE_LABEL),
                     SL_STRINGS("repository", "repo-creds"));
}

json_t *sl_keyring_of(sl_arena *arena, const json_t *secrets, const char *project,
                      json_t *authorities, const json_t *config)
{
    json_t *entries = sl_arena_json(arena, json_array());
    SL_JSON_EACH (secret, secrets) {
        keyring_entry entry = keyring_entry_of(arena, secret);
        const char *owner = sl_json_str(entry.data, "project");
        if (!owner || sl_equal(owner, project))
            json_array_append_new(entries, keyring_entry_to_json(entry));
    }
    return sl_arena_pack(arena, "{s:O, s:O*, s:s*}", "secrets", entries, "authorities", authorities,
                         "helpers", sl_json_str(config, "credentialHelpers"));
}

json_t *sl_keyring(sl_pass *pass, const char *project)
{
    json_t *secrets = sl_keep(pass, json_array());
    sl_objects listed =
        sl_list(pass, sl_ref_in_controller_namespace(pass, &sl_kind_repository_secret, NULL));
    SL_EACH (secret, listed)
        json_array_append(secrets, secret->json);
    json_t *keyring =
        sl_keyring_of(pass->arena, secrets, project, sl_config_map_data(pass, SL_AUTHORITIES_CM),
                      sl_config_map_data(pass, pass->settings->config_map));
    sl_json_set_str(
        keyring, "knownHosts",
        sl_json_str(sl_config_map_data(pass, "argocd-ssh-known-hosts-cm"), "ssh_known_hosts"));
    return keyring;
}

const char *sl_keyring_url_of(sl_arena *arena, const json_t *keyring, const char *name)
{
    const char *url = NULL;
    SL_JSON_EACH (json, sl_json_at(keyring, "secrets")) {
        keyring_entry entry = keyring_entry_from_json(json);
        if (!entry.is_prefix && sl_equal(sl_json_str(entry.data, "name"), name) &&
            (!url || sl_json_at(entry.data, "project")))
            url = sl_json_str(entry.data, "url");
    }
    return !url || strstr(url, "://") ? url : sl_arena_format(arena, "oci://%s", url);
}

static sl_credentials credentials_in(keyring_entry entry)
{
    return (sl_credentials){
        .username = sl_json_str(entry.data, "username"),
        .password = sl_json_str(entry.data, "password"),
        .bearer_token = sl_json_str(entry.data, "bearerToken"),
        .identity_token = sl_json_str(entry.data, "identityToken"),
        .ssh_private_key = sl_json_str(entry.data, "sshPrivateKey"),
        .app_id = sl_json_str(entry.data, "githubAppID"),
        .app_installation = sl_json_str(entry.data, "githubAppInstallationID"),
        .app_key = sl_json_str(entry.data, "githubAppPrivateKey"),
        .api_url = sl_or(sl_json_str(entry.data, "githubAppEnterpriseBaseUrl"),
                         sl_json_str(entry.data, "apiUrl")),
    };
}

static bool has_any(sl_credentials given)
{
    return given.username || given.password || given.bearer_token || given.identity_token ||
           given.ssh_private_key || given.app_key;
}

/* The key that keeps a GitHub App's credentials from being used, or NULL. */
static const char *faulty_app_key(sl_credentials given, const char **ret_cause)
{
    const char *installation = given.app_installation;
    *ret_cause = "is missing, and a GitHub App needs it";
    if (!given.app_key)
        return given.app_id && !has_any(given) ? "githubAppPrivateKey" : NULL;
    if (!given.app_id)
        return "githubAppID";
    *ret_cause = "must be a number, or be left out";
    return !sl_has_only(installation, SL_DIGITS) ? "githubAppInstallationID" : NULL;
}

const char *sl_github_app_fault(sl_arena *arena, const json_t *secret, const char **ret_cause)
{
    return faulty_app_key(credentials_in(keyring_entry_of(arena, secret)), ret_cause);
}

/* From "user:password". False if that is NULL or has no colon. */
static bool use_login(sl_arena *arena, sl_repository *repository, const char *pair)
{
    const char *colon = pair ? strchr(pair, ':') : NULL;
    if (!colon)
        return false;
    const char *username = sl_arena_strndup(arena, pair, (size_t)(colon - pair));
    const char *password = sl_trim(sl_arena_strdup(arena, colon + 1));
    repository->credentials = (sl_credentials){sl_or(username, NULL), sl_or(password, NULL)};
    return true;
}

static void override(const char **text, keyring_entry entry, const char *key)
{
    *text = sl_or(sl_json_str(entry.data, key), *text);
}

static bool is_on(keyring_entry entry, const char *key)
{
    return sl_one_of(sl_json_str(entry.data, key), SL_STRINGS("true", "True", "TRUE", "1"));
}

static int use_entry(sl_arena *arena, sl_repository *repository, keyring_entry entry, sl_error *err)
{
    const char *name = entry.name;
    for (const char *const *key = sl_repository_unsupported_keys; *key; key++)
        if (!sl_one_of(sl_json_str(entry.data, *key), SL_STRINGS("", "false")))
            return sl_error_set(err, -ENOTSUP, "Secret %s: %s is not supported", name, *key);

    const char *cause = NULL, *faulty = faulty_app_key(credentials_in(entry), &cause);
    if (faulty)
        return sl_error_set(err, -EINVAL, "Secret %s: %s %s", name, faulty, cause);
    if (credentials_in(entry).app_key && repository->type != SL_REPOSITORY_GIT)
        return sl_error_set(err, -ENOTSUP,
                            "Secret %s: a GitHub App opens only Git repositories; give the chart "
                            "a Secret with a username and a password",
                            name);

    if (has_any(credentials_in(entry)))
        repository->credentials = credentials_in(entry);
    override(&repository->ca, entry, "ca.crt");
    override(&repository->client_cert, entry, "tlsClientCertData");
    override(&repository->client_key, entry, "tlsClientCertKey");
    override(&repository->known_hosts, entry, "known_hosts");
    override(&repository->proxy, entry, "proxy");
    override(&repository->no_proxy, entry, "noProxy");
    repository->insecure |= is_on(entry, "insecure") || is_on(entry, "insecureIgnoreHostKey");
    repository->insecure_api |= is_on(entry, "insecure");
    repository->force_basic_auth |= is_on(entry, "forceHttpBasicAuth");
    repository->plain_http |= is_on(entry, "insecureOCIForceHttp");

    const char *depth = sl_json_str(entry.data, "depth");
    if (depth && (!sl_parse_int(depth, &repository->depth) || repository->depth < 0 ||
                  repository->depth > INT32_MAX))
        return sl_error_set(err, -EINVAL, "Secret %s: depth must be a number of commits", name);

    const char *docker_config = sl_json_str(entry.data, KEYRING_DOCKER_CONFIG);
    int r =
        docker_config ? sl_repository_use_docker_config(arena, repository, docker_config, err) : 0;
    return r < 0 ? sl_error_wrap(err, r, "Secret %s", name) : 0;
}

/* ---- Matching. */

int sl_repository_use_docker_config(sl_arena *arena, sl_repository *repository, const char *text,
                                    sl_error *err)
{
    const json_t *login = keyring_docker_login(arena, repository, text);
    if (!login)
        return sl_error_set(err, -ENOENT, "the Docker config has no entry under auths for %s",
                            repository->url);

    SL_AUTO_FREE char *pair = sl_base64_decode(sl_json_str(login, "auth"), NULL);
    if (!use_login(arena, repository, pair))
        repository->credentials = (sl_credentials){sl_or(sl_json_str(login, "username"), NULL),
                                                   sl_or(sl_json_str(login, "password"), NULL)};
    repository->credentials.identity_token = sl_or(sl_json_str(login, "identitytoken"), NULL);
    repository->credentials.bearer_token = sl_or(sl_json_str(login, "registrytoken"), NULL);
    return 0;
}

int sl_repository_use_secret(sl_arena *arena, sl_repository *repository, const json_t *secret,
                             const char *key, sl_error *err)
{
    keyring_entry entry = keyring_entry_of(arena, secret);
    const char *name = sl_name(secret), *type = sl_label(secret, SL_SECRET_TYPE_LABEL);
    if (type)
        return sl_error_set(err, -EPERM,
                            "Secret %s is a %s Secret, which serves only its own address and "
                            "project; name one without the label " SL_SECRET_TYPE_LABEL,
                            name, type);
    if (!key && sl_json_at(entry.data, KEYRING_DOCKER_CONFIG))
        return use_entry(arena, repository, entry, err);
    if (!keyring_coverage(arena, repository, sl_json_str(entry.data, "url")))
        return sl_error_set(err, -EPERM,
                            "Secret %s does not say that it is for %s: give it a key url with "
                            "that address, or a prefix of it",
                            name, repository->url);

    if (key && !use_login(arena, repository, sl_json_str(entry.data, key)))
        return sl_error_set(err, -EINVAL, "Secret %s: key %s must hold USER:PASSWORD", name, key);
    if (!key && !has_any(credentials_in(entry)))
        return sl_error_set(err, -EINVAL,
                            "Secret %s has none of the keys password, bearerToken, sshPrivateKey, "
                            "githubAppPrivateKey and " KEYRING_DOCKER_CONFIG,
                            name);
    return key ? 0 : use_entry(arena, repository, entry, err);
}

/* The closest of the repository Secrets or of the repo-creds, the project's own first. */
static keyring_entry best_entry(sl_arena *arena, const json_t *keyring,
                                const sl_repository *repository, bool prefix)
{
    keyring_entry best = {0};
    size_t most = 0;
    SL_JSON_EACH (json, sl_json_at(keyring, "secrets")) {
        keyring_entry entry = keyring_entry_from_json(json);
        size_t covered =
            entry.is_prefix == prefix ? keyring_entry_fit(arena, repository, entry) : 0;
        if (covered > most || (covered && covered == most && sl_json_at(entry.data, "project"))) {
            most = covered;
            best = entry;
        }
    }
    return best;
}

/* ---- Secrets that a generator names. */

static int refuse_address(keyring_entry entry, const sl_repository *repository, const char *more,
                          sl_error *err)
{
    return sl_error_set(err, -EPERM,
                        "Secret %s does not say that it is for %s: give it a key url with that "
                        "address%s",
                        entry.name, repository->url, more);
}

int sl_repository_use_token(sl_arena *arena, sl_repository *repository, sl_token_use use,
                            sl_error *err)
{
    keyring_entry entry = keyring_entry_of(arena, use.secret);
    const char *type = sl_label(use.secret, SL_SECRET_TYPE_LABEL);
    const char *owner = sl_json_str(entry.data, "project");
    bool for_generators = sl_equal(type, "scm-creds");
    if (type && !for_generators && !sl_is_repository_secret(use.secret))
        return sl_error_set(err, -EPERM, "Secret %s is a %s Secret; name one that holds a token",
                            entry.name, type);
    if (owner && !sl_equal(owner, use.project))
        return sl_error_set(err, -EPERM,
                            "Secret %s is for another AppProject than the template's; name one "
                            "without the key project",
                            entry.name);

    entry.is_prefix = !sl_equal(type, "repository");
    bool has_url = sl_json_str(entry.data, "url");
    if (has_url ? !keyring_entry_fit(arena, repository, entry) : !(for_generators && use.is_public))
        return refuse_address(entry, repository,
                              use.is_public && !has_url ? ", or the label " SL_SECRET_TYPE_LABEL
                                                          ": scm-creds"
                              : entry.is_prefix ? ", or a prefix of it"
                                                : "",
                              err);
    const char *token = sl_json_str(entry.data, use.key);
    if (!token)
        return sl_error_set(err, -EINVAL, "Secret %s has no key %s", entry.name, use.key);
    int r = use_entry(arena, repository, entry, err);
    repository->credentials = (sl_credentials){.bearer_token = token};
    return r;
}

static keyring_entry entry_named(const json_t *keyring, const char *name)
{
    return keyring_entry_from_json(sl_json_find(sl_json_at(keyring, "secrets"), "name", name));
}

const char *sl_keyring_api_of(const json_t *keyring, const char *name)
{
    return credentials_in(entry_named(keyring, name)).api_url;
}

int sl_repository_use_app(sl_arena *arena, sl_repository *repository, const json_t *keyring,
                          const char *name, sl_error *err)
{
    keyring_entry entry = entry_named(keyring, name);
    if (!entry.name)
        return sl_error_set(err, -EINVAL,
                            "Sluice's namespace has no repo-creds Secret %s that the template's "
                            "project may use",
                            name);
    if (!credentials_in(entry).app_key)
        return sl_error_set(err, -EINVAL, "Secret %s has no key githubAppPrivateKey", name);
    if (!keyring_entry_fit(arena, repository, entry))
        return refuse_address(entry, repository, entry.is_prefix ? ", or a prefix of it" : "", err);
    return use_entry(arena, repository, entry, err);
}

/* ---- The keyring's own choice. */

static int use_helper(sl_arena *arena, sl_repository *repository, const char *text,
                      const char *host, sl_error *err)
{
    json_t *helpers = NULL, *helper;
    const char *pattern;
    int r = sl_yaml_parse(text, strlen(text), &helpers, err);
    if (r < 0)
        return r;
    sl_arena_json(arena, helpers);
    if (!json_is_object(helpers) && !json_is_null(helpers))
        return sl_error_set(err, -EINVAL, "must map host names to helpers");

    json_object_foreach (helpers, pattern, helper) {
        if (!sl_glob_match(pattern, host))
            continue;
        if (sl_empty(json_string_value(helper)))
            return sl_error_set(err, -EINVAL, "%s: must be the name of a helper", pattern);
        repository->credentials.helper = json_string_value(helper);
        break;
    }
    return 0;
}

/* ---- All of it. */

int sl_repository_use_keyring(sl_arena *arena, sl_repository *repository, const json_t *keyring,
                              const sl_address *address, sl_error *err)
{
    repository->ca = sl_or(sl_json_str(keyring, "authorities", address->hostname), NULL);
    if (sl_equal(address->scheme, "ssh"))
        repository->known_hosts = sl_or(sl_json_str(keyring, "knownHosts"), NULL);

    keyring_entry own = best_entry(arena, keyring, repository, false);
    keyring_entry shared = has_any(credentials_in(own))
                               ? (keyring_entry){0}
                               : best_entry(arena, keyring, repository, true);
    int r = shared.name ? use_entry(arena, repository, shared, err) : 0;
    if (r == 0 && own.name)
        r = use_entry(arena, repository, own, err);
    if (r == 0 && repository->type != SL_REPOSITORY_GIT)
        r = keyring_use_signing_keys(arena, repository, keyring, err);
    if (r < 0)
        return r;

    if (!keyring || has_any(repository->credentials) || repository->type != SL_REPOSITORY_OCI)
        return 0;
    /* This is a part of the credentials, so a Secret that a person names replaces it. Otherwise
     * that Secret's proxy and authority could be used to catch the controller's login. */
    if (sl_aws_ecr_region(arena, address->host))
        repository->credentials.helper = SL_ECR_HELPER;
    const char *helpers = sl_json_str(keyring, "helpers");
    r = helpers ? use_helper(arena, repository, helpers, address->host, err) : 0;
    return r < 0 ? sl_error_wrap(err, r, "credentialHelpers in the ConfigMap") : 0;
}
