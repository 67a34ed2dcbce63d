#include "plan/application/discovery.h"

#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

#define SUSPECT_AGE_MS (10 * SL_SECOND)
#define SYNCING_AGE_MS 500 /* a sync may be waiting for its own CRD to be served */

const char *app_group_of(sl_arena *arena, const char *api_version)
{
    const char *slash = strchr(api_version, '/');
    return sl_arena_strndup(arena, api_version, slash ? (size_t)(slash - api_version) : 0);
}

sl_request app_discovery_request(const app_context *app, const char *path)
{
    /* A preview must see the kinds of this moment, as a sync does. If it refreshed the lookups that
     * Applications share, it might start a repair, so a query makes its lookups its own. */
    json_t *query = app->preview ? sl_pack(app->pass, "{s:s}", "timeout", "30s") : NULL;
    return (sl_request){SL_GET, {app->cluster->id}, .path = path, .query = query};
}

static const sl_reply *look_up(app_context *app, const char *path, int64_t max_age_ms)
{
    sl_request request = app_discovery_request(app, path);
    const sl_reply *reply = sl_lookup_cluster(app->pass, request, max_age_ms);
    app->discovering |= !reply;
    return reply;
}

static json_t *answer(app_context *app, const char *path, int64_t max_age_ms)
{
    const sl_reply *reply = look_up(app, path, max_age_ms);
    if (reply && reply->code < 0) {
        app->unreachable = sl_or(app->unreachable, reply->error);
        look_up(app, path, SUSPECT_AGE_MS);
    }
    return reply ? reply->body : NULL;
}

static json_t *groups(app_context *app, int64_t max_age_ms)
{
    return sl_json_at(answer(app, "/apis", max_age_ms), "groups");
}

static json_t *group_of(app_context *app, const char *api_version, int64_t max_age_ms)
{
    return sl_json_find(groups(app, max_age_ms), "name",
                        app_group_of(app->pass->arena, api_version));
}

/* Only group versions that the server has listed are looked up. So a manifest's text never gets
 * into a path, and a missing kind never makes a lookup fail and back off. */
static const char *path_of(app_context *app, const char *api_version, int64_t max_age_ms)
{
    if (sl_equal(api_version, "v1"))
        return "/api/v1";
    const json_t *versions = sl_json_at(group_of(app, api_version, max_age_ms), "versions");
    return sl_json_find(versions, "groupVersion", api_version)
               ? sl_sprintf(app->pass, "/apis/%s", api_version)
               : NULL;
}

static json_t *resources_of(app_context *app, const char *api_version, int64_t max_age_ms)
{
    const char *path = path_of(app, api_version, max_age_ms);
    return path ? sl_json_at(answer(app, path, max_age_ms), "resources") : NULL;
}

const char *app_discover_version(app_context *app, const char *api_version)
{
    const json_t *group = group_of(app, api_version, APP_DISCOVERY_AGE_MS);
    return path_of(app, api_version, APP_DISCOVERY_AGE_MS)
               ? api_version
               : sl_or(sl_json_str(group, "preferredVersion", "groupVersion"), api_version);
}

void app_discover_again(app_context *app, const char *api_version)
{
    bool syncing = sl_json_at(app->next, "operation") && !app->unreachable;
    resources_of(app, api_version, syncing ? SYNCING_AGE_MS : SUSPECT_AGE_MS);
}

static bool is_subresource(const json_t *resource)
{
    return strchr(sl_or(sl_json_str(resource, "name"), "/"), '/');
}

/* Objects of these kinds are many, large or secret, and few belong to an Application. */
static bool is_bulky(const char *api_version, const char *kind)
{
    return sl_equal(api_version, "v1") ? sl_one_of(kind, SL_STRINGS("Secret", "ConfigMap", "Pod"))
                                       : sl_equal(api_version, sl_kind_crd.api_version);
}

const sl_kind *app_discover_kind(app_context *app, const char *api_version, const char *kind)
{
    const json_t *resources = resources_of(app, api_version, APP_DISCOVERY_AGE_MS);
    SL_JSON_EACH (resource, resources) {
        if (!sl_equal(sl_json_str(resource, "kind"), kind) || is_subresource(resource))
            continue;
        const char *plural = sl_json_str(resource, "name");
        bool namespaced = sl_json_bool(resource, "namespaced");
        sl_kind *found = SL_NEW(app->pass->arena, sl_kind, 1);
        *found = (sl_kind){api_version,
                           kind,
                           plural,
                           namespaced,
                           .has_status = sl_json_find(resources, "name",
                                                      sl_sprintf(app->pass, "%s/status", plural)),
                           .by_namespace = namespaced && app->cluster->namespaces.count > 0,
                           .metadata_only = is_bulky(api_version, kind)};
        return found;
    }
    return NULL;
}
