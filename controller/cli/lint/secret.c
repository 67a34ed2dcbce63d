/* The Secrets of clusters and repositories. No finding quotes a value. */
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "cli/lint/lint.h"
#include "cli/manifests.h"
#include "domain/keyring.h"
#include "domain/signing.h"
#include "kube/config.h"
#include "lang/cosign.h"
#include "lang/glob.h"
#include "lang/provenance.h"

/* NULL if the key is absent, blank or "false". */
static const char *value_of(sl_arena *arena, const json_t *secret, const char *key)
{
    char *value = sl_arena_own(arena, sl_secret_value(secret, key));
    const char *trimmed = value ? sl_trim(value) : NULL;
    return sl_one_of(trimmed, SL_STRINGS("", "false")) ? NULL : trimmed;
}

/* A Secret in a file often holds placeholders, or values that are encrypted. */
static void refuse(lint_subject *subject, const char *path, const char *cause)
{
    if (subject->pass)
        lint_fault(subject, "%s: %s", path, cause);
    else
        lint_warn(subject, "%s: %s", path, cause);
}

static const char *path_of(const lint_subject *subject, const char *key)
{
    bool plain = sl_json_at(subject->object, "stringData", key);
    return sl_arena_format(subject->arena, "%s.%s", plain ? "stringData" : "data", key);
}

static bool is_checked_apart(const lint_subject *subject, const char *key)
{
    return sl_is_repository_secret(subject->object) && sl_is_signing_field(key);
}

static void check_keys(lint_subject *subject, json_t *secret, const char *known)
{
    const char *key;
    json_t *value;
    json_object_foreach (sl_json_at(secret, "data"), key, value)
        if (!sl_glob_match(known, key) && !is_checked_apart(subject, key) &&
            value_of(subject->arena, secret, key))
            lint_warn(subject, "%s: is ignored", path_of(subject, key));
}

static void check_cluster(lint_subject *subject, json_t *secret)
{
    check_keys(subject, secret, "{name,server,config,namespaces,clusterResources,project,shard}");
    sl_kube_config config;
    sl_error err;
    if (sl_kube_config_from_secret(subject->arena, secret, &config, &err) >= 0) {
        if (config.exec.argv)
            lint_warn(subject,
                      "%s: execProviderConfig runs a program, which Sluice's image must have",
                      path_of(subject, "config"));
        return;
    }

    /* The error's cause may quote the Secret, so only its path is kept. */
    const char *origin = sl_arena_format(subject->arena, "cluster Secret %s: ", sl_name(secret));
    const char *error = sl_or(sl_skip_prefix(err.text, origin), "config");
    const char *path = sl_arena_strndup(subject->arena, error, strcspn(error, ": "));
    const char *cause = strstr(error, "profile: is not supported")
                            ? "is not supported; use roleARN, or a program in execProviderConfig"
                        : strstr(error, ": is not supported")    ? "is not supported"
                        : sl_ends_with(error, ": is not base64") ? "is not base64"
                        : sl_equal(path, "config")               ? "is not a JSON object"
                        : sl_ends_with(error, ": is required")   ? "is required"
                                                                 : "is not valid";
    bool plain = sl_json_at(subject->object, "stringData");
    refuse(subject, sl_arena_format(subject->arena, "%s.%s", plain ? "stringData" : "data", path),
           cause);
}

static void check_signing_field(lint_subject *subject, json_t *secret, const char *field)
{
    sl_arena *arena = subject->arena;
    const char *value = sl_json_str(secret, "data", field), *path = path_of(subject, field);
    sl_bytes file = sl_bytes_from_base64(arena, value);
    const sl_cosign_keys *keys = NULL;
    sl_error err;
    int r = sl_signing_secret_check(arena, secret, field, &err);
    if (r == 0)
        r = sl_equal(field, SL_HELM_KEYRING) ? sl_helm_keyring_read(arena, file, &file, &err)
                                             : sl_cosign_keys_read(arena, file, &keys, &err);
    if (r < 0)
        refuse(subject, path, err.text);
    else if (sl_equal(value_of(arena, secret, "type"), "git"))
        lint_warn(subject,
                  "%s: holds for charts in registries and Helm repositories, and not for Git",
                  path);
}

/* An API's address goes with its own Secret's credentials, so that it cannot redirect another's. */
static void check_api(lint_subject *subject, const json_t *secret)
{
    for (const char *const *key = SL_STRINGS("username", "password", "bearerToken", "identityToken",
                                             "sshPrivateKey", "githubAppPrivateKey");
         *key; key++)
        if (value_of(subject->arena, secret, *key))
            return;
    for (const char *const *key = SL_STRINGS("apiUrl", "githubAppEnterpriseBaseUrl"); *key; key++)
        if (value_of(subject->arena, secret, *key))
            lint_warn(subject,
                      "%s: is ignored, as this Secret has no credentials; put it in the one that "
                      "has the token",
                      path_of(subject, *key));
}

static void check_repository(lint_subject *subject, json_t *secret)
{
    sl_arena *arena = subject->arena;
    for (const char *const *key = sl_repository_unsupported_keys; *key; key++)
        if (value_of(arena, secret, *key))
            refuse(subject, path_of(subject, *key), "is not supported");
    const char *field;
    json_t *value;
    json_object_foreach (sl_json_at(secret, "data"), field, value)
        if (sl_is_signing_field(field))
            check_signing_field(subject, secret, field);
    const char *cause = NULL, *faulty = sl_github_app_fault(arena, secret, &cause);
    if (faulty)
        refuse(subject, path_of(subject, faulty), cause);
    check_api(subject, secret);
    /* This includes the keys that only go with one that is refused, and those that only describe.
     */
    check_keys(subject, secret,
               "{url,project,username,password,bearerToken,identityToken,sshPrivateKey,known_hosts,"
               "ca.crt,tlsClientCertData,tlsClientCertKey,proxy,noProxy,insecure,depth,"
               "insecureIgnoreHostKey,insecureOCIForceHttp,forceHttpBasicAuth,.dockerconfigjson,"
               "githubAppID,githubAppInstallationID,githubAppPrivateKey,githubAppEnterpriseBaseUrl,"
               "apiUrl,gcpServiceAccountKey,useAzureWorkloadIdentity,name,type,enableOCI}");
    if (!value_of(arena, secret, "url") && !value_of(arena, secret, ".dockerconfigjson"))
        lint_warn(subject, "data.url: is missing, so the Secret serves no repository");
}

void lint_secret(lint_subject *subject)
{
    const char *type = sl_label(subject->object, SL_SECRET_TYPE_LABEL);
    if (!type || sl_json_at(subject->object, "sops"))
        return;
    subject->linter->checked++;
    json_t *secret = sl_manifest_stored_secret(subject->arena, subject->object);
    if (sl_equal(type, "cluster"))
        check_cluster(subject, secret);
    else if (sl_one_of(type, SL_STRINGS("repository", "repo-creds")))
        check_repository(subject, secret);
    else if (!sl_equal(type, "scm-creds"))
        lint_warn(subject, "metadata.labels." SL_SECRET_TYPE_LABEL ": the Secret is ignored, as "
                           "its type is not cluster, repository, repo-creds or scm-creds");
}
