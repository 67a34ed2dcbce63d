#include "plan/appset/generate/pull_listing.h"

#include <string.h>

#include "base/text.h"
#include "domain/forge.h"
#include "domain/keyring.h"
#include "pass/reply.h"
#include "plan/appset/generate/refresh.h"
#include "plan/source/source.h"

/* ---- The fields. */

static const struct {
    const char *type;
    const char *const keys[8];
} fields[] = {
    {"github", {"owner", "repo", "api", "tokenRef", "appSecretName", "labels"}},
    {"gitlab", {"project", "api", "tokenRef", "labels", "pullRequestState", "insecure", "caRef"}},
    {"gitea", {"owner", "repo", "api", "tokenRef", "labels", "insecure"}},
};

static const char *project_of(sl_arena *arena, const sl_forge_type *type, const json_t *host)
{
    if (type->nests)
        return sl_or(sl_json_str(host, "project"), "");
    return sl_arena_format(arena, "%s/%s", sl_or(sl_json_str(host, "owner"), ""),
                           sl_or(sl_json_str(host, "repo"), ""));
}

static void check_reference(sl_field *reference, const char *name_key)
{
    if (!reference->value)
        return;
    sl_field_only(reference, SL_STRINGS(name_key, "key"));
    const char *name = sl_field_required(reference, name_key);
    sl_field_required(reference, "key");
    /* The API server reads even an escaped slash as a part of the path. */
    if (*name == '.' || strchr(name, '/'))
        sl_field_fail(sl_field_at(reference, name_key),
                      "must be the name of an object in the set's own namespace");
}

static void check_address(sl_field *host, const sl_forge_type *type)
{
    if (type->nests) {
        sl_field_required(host, "project");
    } else {
        sl_field_required(host, "owner");
        sl_field_required(host, "repo");
    }
    const char *api =
        type->public_site ? sl_field_str(host, "api", "") : sl_field_required(host, "api");
    const char *project = project_of(host->arena, type, host->value);
    sl_forge forge;
    sl_error why;
    if (!strstr(api, "{{") && !strstr(project, "{{") &&
        sl_forge_locate(host->arena, type, api, project, &forge, &why) < 0)
        sl_field_fail(host, "%s", why.text);
}

static void check_host(sl_field *host, const char *const *keys)
{
    sl_field_only(host, keys);
    check_address(host, sl_forge_type_named(host->key));
    check_reference(sl_field_at(host, "tokenRef"), "secretName");
    check_reference(sl_field_at(host, "caRef"), "configMapName");
    sl_field_str(host, "appSecretName", NULL);
    sl_field_strings(host, "labels");
    sl_field_bool(host, "insecure", false);
    const char *state = sl_field_str(host, "pullRequestState", "");
    if (!strstr(state, "{{") &&
        !sl_one_of(state, SL_STRINGS("", "all", "opened", "closed", "merged", "locked")))
        sl_field_fail(sl_field_at(host, "pullRequestState"),
                      "must be opened, closed, merged or locked, or be left out for all");
}

const sl_field *appset_pull_host(sl_field *generator)
{
    for (const char *const *key = SL_STRINGS("bitbucket", "bitbucketServer", "azuredevops"); *key;
         key++)
        if (sl_json_at(generator->value, *key))
            sl_field_fail(sl_field_at(generator, *key), "is not supported; use " SL_FORGE_NAMES);

    const sl_field *found = NULL;
    for (size_t i = 0; i < SL_COUNT(fields); i++) {
        sl_field *host = sl_field_at(generator, fields[i].type);
        if (!host->value)
            continue;
        if (found)
            sl_field_fail(host, "cannot go with %s; give each its own generator", found->key);
        check_host(host, fields[i].keys);
        found = host;
    }
    if (!found)
        sl_field_fail(generator, "needs one of " SL_FORGE_NAMES);
    return found;
}

/* ---- Access. */

/* The Secret is read unless `use` has it. */
static int use_token(sl_pass *pass, sl_repository *repository, const json_t *reference,
                     sl_token_use use, sl_error *err)
{
    int r = 0;
    if (!use.secret) {
        const char *name = sl_json_str(reference, "secretName");
        sl_request request = {SL_GET, sl_ref_in_namespace(pass, &sl_kind_secret, name)};
        const sl_reply *read = sl_lookup_cluster(pass, request, pass->settings->chart_interval_ms);
        r = sl_reply_check(read, err);
        use.secret = r == 0 ? read->body : NULL;
    }
    use.key = sl_json_str(reference, "key");
    if (r == 0)
        r = sl_repository_use_token(pass->arena, repository, use, err);
    return r < 0 && r != -EINPROGRESS ? sl_error_wrap(err, r, "tokenRef") : r;
}

static int use_authority(sl_pass *pass, sl_repository *repository, const json_t *reference,
                         sl_error *err)
{
    if (!sl_equal(pass->self->ref.namespace, pass->settings->home_namespace))
        return sl_error_set(err, -EPERM,
                            "caRef: Sluice reads ConfigMaps only in its own namespace; add the "
                            "authority to " SL_AUTHORITIES_CM
                            ", or as ca.crt to the token's Secret");
    const char *name = sl_json_str(reference, "configMapName"),
               *key = sl_json_str(reference, "key");
    const sl_object *map = sl_get(pass, sl_ref_in_namespace(pass, &sl_kind_config_map, name));
    repository->ca = map ? sl_json_str(map->json, "data", key) : NULL;
    if (sl_empty(repository->ca))
        return sl_error_set(err, -EINVAL, "caRef: there is no ConfigMap %s with the key %s", name,
                            key);
    return 0;
}

/* The repository's own Secret gives the way to the host. As in Argo CD, it gives no login: its
 * password may not be one that the API takes. */
static int open_host(sl_pass *pass, const appset_pull_query *query, const json_t *secret,
                     sl_forge *ret_forge, sl_repository **ret, sl_error *err)
{
    const json_t *host = query->host;
    const sl_forge_type *type = sl_forge_type_named(query->type);
    const char *app = sl_or(sl_json_str(host, "appSecretName"), NULL);
    sl_project project;
    int r = sl_project_of_template(pass, sl_pack(pass, "{s:s*}", "project", query->project),
                                   &project, err);
    if (r < 0)
        return r;
    const json_t *keyring = app ? sl_keyring(pass, project.name) : NULL;
    const char *api = sl_or(sl_json_str(host, "api"), app ? sl_keyring_api_of(keyring, app) : NULL);
    r = sl_forge_locate(pass->arena, type, api, project_of(pass->arena, type, host), ret_forge,
                        err);
    if (r < 0 || (r = sl_repository_find(pass, ret_forge->url, NULL, &project, ret, err)) < 0)
        return r;

    sl_repository *repository = *ret;
    repository->credentials = (sl_credentials){0};
    repository->insecure_api |= sl_json_bool(host, "insecure");
    if (app && (r = sl_repository_use_app(pass->arena, repository, keyring, app, err)) < 0)
        return sl_error_wrap(err, r, "appSecretName");
    if (!app && sl_json_at(host, "tokenRef"))
        r = use_token(pass, repository, sl_json_at(host, "tokenRef"),
                      (sl_token_use){.secret = secret,
                                     .project = project.name,
                                     .is_public = ret_forge->is_public},
                      err);
    if (r == 0 && sl_json_at(host, "caRef"))
        r = use_authority(pass, repository, sl_json_at(host, "caRef"), err);
    return r;
}

int appset_check_pull_token(sl_pass *pass, appset_pull_query query, const json_t *secret,
                            sl_error *err)
{
    return open_host(pass, &query, secret, &(sl_forge){0}, &(sl_repository *){NULL}, err);
}

/* ---- The listing. */

static int fetch_listing(sl_pass *pass, const appset_pull_query *query, json_t **ret, sl_error *err)
{
    sl_forge forge;
    sl_repository *repository = NULL;
    int r = open_host(pass, query, NULL, &forge, &repository, err);
    if (r < 0)
        return r;

    sl_job job = sl_forge_job(pass->arena, SL_JOB_PULL_REQUESTS, &forge, repository);
    sl_json_set(job.input, "labels", sl_json_at(query->host, "labels"));
    sl_json_set_str(job.input, "state", sl_json_str(query->host, "pullRequestState"));
    const sl_reply *reply = sl_lookup_job(pass, job, query->interval_ms);
    if (reply && reply->started_ms < appset_refresh_since(pass)) {
        sl_lookup_job(pass, job, sl_await_freshness(pass));
        return -EINPROGRESS;
    }
    r = sl_reply_check(reply, err);
    const char *secret = sl_or(sl_json_str(query->host, "appSecretName"),
                               sl_json_str(query->host, "tokenRef", "secretName"));
    if (r == -ENOENT && query->may_be_missing)
        *ret = sl_pack(pass, "{s:[], s:s}", "pulls", "digest", "not found");
    else if (r == 0)
        *ret = reply->body;
    else if (secret && (r == -EACCES || r == -EPERM))
        return sl_error_wrap(err, r, "with Secret %s", secret);
    else
        return r;
    return 0;
}

int appset_list_pulls(appset_generation *generation, appset_pull_query query, json_t **ret,
                      sl_error *err)
{
    json_t *listing = NULL;
    int r = fetch_listing(generation->pass, &query, &listing, err);
    /* A generator's -E2BIG is kept until the spec changes, but a list can shrink by itself. */
    if (r < 0)
        return r == -E2BIG ? -EAGAIN : r;
    json_t *origin =
        sl_arena_pack(generation->arena, "{s:s, s:O, s:s*, s:I, s:b}", "type", query.type, "host",
                      query.host, "project", query.project, "intervalMs",
                      (json_int_t)query.interval_ms, "mayBeMissing", query.may_be_missing);
    sl_json_set_str(sl_json_ensure(generation->inputs, "pulls"),
                    sl_arena_own(generation->arena, sl_json_dump(origin)),
                    sl_json_str(listing, "digest"));
    *ret = sl_json_at(listing, "pulls");
    return 0;
}

bool appset_pulls_unchanged(sl_pass *pass, const json_t *inputs)
{
    const char *text;
    json_t *digest, *listings = sl_json_at(inputs, "pulls"), *listing = NULL;
    json_object_foreach (listings, text, digest) {
        const json_t *origin = sl_keep(pass, sl_json_load(text));
        appset_pull_query query = {
            sl_json_str(origin, "type"), sl_json_at(origin, "host"), sl_json_str(origin, "project"),
            sl_json_int(origin, "intervalMs"), sl_json_bool(origin, "mayBeMissing")};
        if (fetch_listing(pass, &query, &listing, NULL) < 0 ||
            !sl_json_equal(sl_json_at(listing, "digest"), digest))
            return false;
    }
    return true;
}
