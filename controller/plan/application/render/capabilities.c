#include "plan/application/render/capabilities.h"

#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/application/discovery.h"

#define RETRY_AGE_MS (10 * SL_SECOND)
/* A refreshed lookup wakes nobody if its answer is the same, so freshness is polled for. */
#define FRESH_AGE_MS 100

/* One attempt to list every kind. */
typedef struct listing {
    app_context *app;
    int64_t not_before_ms;
    int64_t started_ms; /* of its oldest answer */
    bool waiting;
    const char *error;
} listing;

/* Returns NULL while there is no answer that is new enough. */
static const sl_reply *ask(listing *self, const char *path)
{
    sl_pass *pass = self->app->pass;
    sl_request request = app_discovery_request(self->app, path);
    const sl_reply *reply = sl_lookup_cluster(pass, request, APP_DISCOVERY_AGE_MS);
    if (reply && reply->code < 0) {
        sl_lookup_cluster(pass, request, RETRY_AGE_MS);
        return reply;
    }
    if (reply && reply->started_ms < self->not_before_ms) {
        sl_lookup_cluster(pass, request, FRESH_AGE_MS);
        sl_wake_at(pass, pass->now_ms + FRESH_AGE_MS / 2);
        reply = NULL;
    }
    self->waiting |= !reply;
    if (reply)
        self->started_ms = SL_MIN(self->started_ms, reply->started_ms);
    return reply;
}

static json_t *require(listing *self, const char *path)
{
    const sl_reply *reply = ask(self, path);
    if (reply && reply->code < 0)
        self->error = sl_or(self->error, reply->error);
    return reply ? reply->body : NULL;
}

/* Whether the cluster itself says that the server behind a group version is down. It then has no
 * such kinds, and to wait for them would also hold up the release that mends that server. */
static bool is_down(listing *self, const char *api_version)
{
    sl_pass *pass = self->app->pass;
    const char *group = app_group_of(pass->arena, api_version);
    if (!strchr(group, '.'))
        return false;
    static const sl_kind kind = {"apiregistration.k8s.io/v1", "APIService", "apiservices"};
    sl_ref ref = {self->app->cluster->id, &kind,
                  .name = sl_sprintf(pass, "%s.%s", strchr(api_version, '/') + 1, group)};
    const sl_reply *reply = sl_lookup_cluster(pass, (sl_request){SL_GET, ref}, RETRY_AGE_MS);
    self->waiting |= !reply;
    if (reply && reply->code == -EACCES)
        return sl_ends_with(group, "metrics.k8s.io");
    return !reply || sl_condition_that_is(reply->body, "Available", "False");
}

static void list_version(listing *self, const char *api_version, sl_strings *names)
{
    sl_pass *pass = self->app->pass;
    const char *path =
        sl_sprintf(pass, "/%s/%s", strchr(api_version, '/') ? "apis" : "api", api_version);
    const sl_reply *reply = ask(self, path);
    if (!reply)
        return;
    if (reply->code < 0 && !is_down(self, api_version) && !self->error)
        self->error =
            sl_sprintf(pass, "cannot list the kinds of %s: %s", api_version, reply->error);
    /* The group may have gone since it was listed. */
    if (reply->code == -ENOENT)
        sl_lookup_cluster(pass, (sl_request){SL_GET, {self->app->cluster->id}, .path = "/apis"},
                          SL_SECOND);

    *SL_PUSH(pass->arena, *names) = api_version;
    SL_JSON_EACH (resource, sl_json_at(reply->body, "resources"))
        if (!strchr(sl_or(sl_json_str(resource, "name"), "/"), '/'))
            *SL_PUSH(pass->arena, *names) =
                sl_sprintf(pass, "%s/%s", api_version, sl_or(sl_json_str(resource, "kind"), ""));
}

static json_t *list_kinds(listing *self, const char *version, sl_strings served)
{
    sl_pass *pass = self->app->pass;
    sl_strings names = {0};
    SL_EACH (api_version, served)
        list_version(self, *api_version, &names);
    if (self->waiting || self->error)
        return NULL;
    sl_sort(names);
    version += version[0] == 'v';
    return sl_pack(pass, "{s:s#, s:s}", "kubeVersion", version, (int)strcspn(version, "-+"),
                   "apiVersions", sl_join(pass->arena, names, ","));
}

/* Listing every kind takes a lookup for each group version, so the result is kept. */
typedef struct kept_list {
    json_t *json;
    uint64_t cluster, basis; /* hashes: of its server, and of its version and group versions */
    int64_t started_ms;
} kept_list;

static void kept_list_done(void *value)
{
    json_decref(((kept_list *)value)->json);
    *(kept_list *)value = (kept_list){0};
}

SL_MEMO_SLOT(kept_list_of, kept_list, kept_list_done)

app_capabilities app_capabilities_get(app_context *app, int64_t not_before_ms)
{
    sl_pass *pass = app->pass;
    kept_list *kept = kept_list_of(pass);
    uint64_t cluster = sl_hash(SL_HASH_SEED, app->cluster->server);
    if (kept->cluster != cluster)
        kept_list_done(kept);
    json_t *known = sl_keep(pass, json_incref(kept->json));
    bool new_enough = known && kept->started_ms >= not_before_ms;

    listing self = {app, new_enough ? 0 : not_before_ms, pass->now_ms};
    const char *version = sl_json_str(require(&self, "/version"), "gitVersion");
    const json_t *groups = sl_json_at(require(&self, "/apis"), "groups");
    if (self.waiting || self.error || !version)
        return (app_capabilities){known, false, self.error};

    sl_strings served = {0};
    *SL_PUSH(pass->arena, served) = "v1";
    SL_JSON_EACH (group, groups)
        SL_JSON_EACH (each, sl_json_at(group, "versions"))
            *SL_PUSH(pass->arena, served) = sl_or(sl_json_str(each, "groupVersion"), "v1");
    uint64_t basis = sl_hash(sl_hash(SL_HASH_SEED, version), sl_join(pass->arena, served, ","));
    if (new_enough && kept->basis == basis)
        return (app_capabilities){known, true};

    json_t *listed = list_kinds(&self, version, served);
    if (!listed)
        return (app_capabilities){known, false, self.error};
    kept_list_done(kept);
    *kept =
        (kept_list){json_incref(listed), cluster, basis, SL_MAX(self.started_ms, not_before_ms)};
    return (app_capabilities){listed, true};
}
