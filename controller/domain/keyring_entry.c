#include "domain/keyring_entry.h"

#include <string.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/text.h"
#include "domain/signing.h"

keyring_entry keyring_entry_of(sl_arena *arena, const json_t *secret)
{
    keyring_entry entry = {sl_name(secret),
                           sl_equal(sl_label(secret, SL_SECRET_TYPE_LABEL), "repo-creds"),
                           sl_arena_json(arena, json_object())};
    const char *key;
    json_t *encoded;
    json_object_foreach (sl_json_at(secret, "data"), key, encoded) {
        /* A value made with `echo` or a YAML block ends in a newline that nobody meant. */
        SL_AUTO_FREE char *value = sl_secret_value(secret, key);
        if (sl_is_signing_field(key))
            json_object_set(entry.data, key, encoded);
        else
            sl_json_set_str(entry.data, key, value ? sl_trim(value) : NULL);
    }
    return entry;
}

json_t *keyring_entry_to_json(keyring_entry entry)
{
    return json_pack("{s:s, s:b, s:O}", "name", entry.name, "isPrefix", entry.is_prefix, "data",
                     entry.data);
}

keyring_entry keyring_entry_from_json(const json_t *json)
{
    return (keyring_entry){sl_json_str(json, "name"), sl_json_bool(json, "isPrefix"),
                           sl_json_at(json, "data")};
}

const char *keyring_canonical(sl_arena *arena, const sl_address *address)
{
    bool hub = sl_one_of(address->host, SL_STRINGS("index.docker.io", "registry-1.docker.io"));
    const char *path = sl_address_fold(arena, address->path);
    if (hub && sl_equal(path, "v1"))
        path = "";
    return sl_arena_format(arena, "%s/%s%s", hub ? "docker.io" : address->host, path,
                           *path ? "/" : "");
}

size_t keyring_coverage(sl_arena *arena, const sl_repository *repository, const char *url)
{
    sl_address wanted, given;
    if (sl_address_parse(arena, repository->url, &wanted, NULL) < 0 ||
        sl_address_parse(arena, url, &given, NULL) < 0)
        return 0;
    /* Else an Application could have an https:// password sent in the clear. */
    if (*given.scheme && !sl_equal(given.scheme, wanted.scheme) && !sl_equal(wanted.scheme, "oci"))
        return 0;
    if (sl_equal(given.scheme, "ssh") != sl_equal(wanted.scheme, "ssh") ||
        (!*given.scheme && sl_equal(wanted.scheme, "http")))
        return 0;

    const char *prefix = keyring_canonical(arena, &given);
    const char *rest = sl_skip_prefix(keyring_canonical(arena, &wanted), prefix);
    return !rest ? 0 : *rest ? strlen(prefix) : SIZE_MAX;
}

json_t *keyring_docker_login(sl_arena *arena, const sl_repository *repository, const char *text)
{
    json_t *config = sl_arena_json(arena, sl_json_load(text));
    json_t *login, *best = NULL;
    const char *server;
    size_t most = 0;
    json_object_foreach (sl_json_at(config, "auths"), server, login) {
        size_t covered = keyring_coverage(arena, repository, server);
        if (covered > most) {
            most = covered;
            best = login;
        }
    }
    return best;
}

/* Such a Secret must not hide one with credentials for a wider address. */
static bool has_only_signing_keys(keyring_entry entry)
{
    bool any = false;
    const char *key;
    json_t *value;
    json_object_foreach (entry.data, key, value) {
        if (sl_is_signing_field(key))
            any = true;
        else if (!sl_one_of(key, SL_STRINGS("url", "project", "name", "type", "enableOCI")))
            return false;
    }
    return any;
}

size_t keyring_entry_fit(sl_arena *arena, const sl_repository *repository, keyring_entry entry)
{
    bool oci = repository->type == SL_REPOSITORY_OCI;
    const char *url = sl_json_str(entry.data, "url");
    const char *docker_config = sl_json_str(entry.data, KEYRING_DOCKER_CONFIG);
    if (has_only_signing_keys(entry))
        return 0;
    if (!url)
        return oci && docker_config && keyring_docker_login(arena, repository, docker_config);

    /* A registry's URL stops short of the chart, so there a repository Secret is a prefix too. */
    size_t covered = keyring_coverage(arena, repository, url);
    return covered == SIZE_MAX || oci || entry.is_prefix ? covered : 0;
}
