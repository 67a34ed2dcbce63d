#include "source/render/stand_in_api.h"

#include <string.h>

#include "api/meta.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/jobs.h"

/* Discovery in one answer. With a request for each group, helm would throttle itself. */
#define AGGREGATED "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

/* ---- Discovery. A kind's name serves as its plural too, so a request's path names the kind. */

static void add_kind(sl_stand_in_api *server, sl_arena *arena, const char *api_version)
{
    sl_strings parts = sl_split(arena, api_version, '/');
    bool core = parts.count == 1 || sl_skip_prefix(api_version, "v1/");
    size_t version = core ? 0 : 1;
    if (version >= parts.count)
        return;
    json_t *versions = sl_json_ensure(server->kinds, core ? "" : parts.items[0]);
    if (!json_object_get(versions, parts.items[version]))
        json_object_set_new(versions, parts.items[version], json_array());
    if (version + 1 < parts.count)
        json_array_append_new(json_object_get(versions, parts.items[version]),
                              json_string(parts.items[version + 1]));
}

static json_t *describe_version(const char *group, const char *version, const json_t *kinds)
{
    json_t *resources = json_array();
    SL_JSON_EACH (kind, kinds)
        json_array_append_new(resources,
                              json_pack("{s:O, s:s, s:{s:s, s:s, s:O}}", "resource", kind, "scope",
                                        "Namespaced", "responseKind", "group", group, "version",
                                        version, "kind", kind));
    return json_pack("{s:s, s:o}", "version", version, "resources", resources);
}

static json_t *list_groups(const sl_stand_in_api *server, bool core)
{
    json_t *items = json_array(), *versions, *kinds;
    const char *group, *version;
    json_object_foreach (server->kinds, group, versions) {
        if (sl_empty(group) != core)
            continue;
        json_t *described = json_array();
        json_object_foreach (versions, version, kinds)
            json_array_append_new(described, describe_version(group, version, kinds));
        json_array_append_new(
            items, json_pack("{s:{s:s}, s:o}", "metadata", "name", group, "versions", described));
    }
    return json_pack("{s:s, s:s, s:o}", "apiVersion", "apidiscovery.k8s.io/v2", "kind",
                     "APIGroupDiscoveryList", "items", items);
}

/* A version that the destination lacks has no kinds, so a lookup there finds nothing. */
static json_t *list_resources(const json_t *kinds)
{
    json_t *resources = json_array();
    SL_JSON_EACH (kind, kinds)
        json_array_append_new(resources, json_pack("{s:O, s:O, s:b}", "name", kind, "kind", kind,
                                                   "namespaced", true));
    return json_pack("{s:s, s:o}", "kind", "APIResourceList", "resources", resources);
}

static json_t *describe_server(sl_arena *arena, const char *kube_version)
{
    const char *version = sl_or(sl_skip_prefix(kube_version, "v"), kube_version);
    sl_strings parts = sl_split(arena, version, '.');
    return json_pack("{s:s+, s:s, s:s}", "gitVersion", "v", sl_or(version, ""), "major",
                     parts.count > 0 ? parts.items[0] : "", "minor",
                     parts.count > 1 ? parts.items[1] : "");
}

/* ---- Objects. */

static void record(sl_stand_in_api *server, json_t *lookup)
{
    SL_JSON_EACH (earlier, server->view.lookups)
        if (json_equal(earlier, lookup))
            return;
    if (json_array_size(server->view.lookups) < SL_MAX_LOOKUPS)
        json_array_append(server->view.lookups, lookup);
    else
        server->asked_too_much = true;
}

/* `path` is [namespaces NAMESPACE] KIND [NAME]. Returns NULL for "not found". */
static json_t *look_up(sl_stand_in_api *server, const char *api_version, const json_t *kinds,
                       sl_strings path)
{
    size_t at = path.count > 2 && sl_equal(path.items[0], "namespaces") ? 2 : 0;
    const char *kind = path.items[at], *name = at + 1 < path.count ? path.items[at + 1] : NULL;
    bool served = false;
    SL_JSON_EACH (each, kinds)
        served |= sl_equal(json_string_value(each), kind);
    json_auto_t *lookup = json_pack("{s:s, s:s, s:s*, s:s*}", "apiVersion", api_version, "kind",
                                    kind, "namespace", at ? path.items[1] : NULL, "name", name);
    if (!served || !lookup)
        return NULL;
    record(server, lookup);

    json_auto_t *found = json_array();
    SL_JSON_EACH (object, server->view.objects)
        if (sl_lookup_matches(lookup, sl_json_str(object, "apiVersion"),
                              sl_json_str(object, "kind"), sl_namespace(object), sl_name(object)))
            json_array_append(found, object);
    return name ? json_incref(json_array_get(found, 0))
                : json_pack("{s:s, s:s+, s:O}", "apiVersion", api_version, "kind", kind, "List",
                            "items", found);
}

/* ---- Requests. */

sl_stand_in_api sl_stand_in_api_of(sl_arena *arena, sl_stand_in_view view)
{
    sl_stand_in_api server = {view, sl_arena_json(arena, json_object())};
    add_kind(&server, arena, "v1");
    SL_EACH (api_version, view.api_versions)
        add_kind(&server, arena, *api_version);
    return server;
}

/* For a kind that it has not found, helm sends its lookup to /api or /api/NAME. */
json_t *sl_stand_in_answer(sl_stand_in_api *server, sl_arena *arena, const char *url,
                           const char *accept, const char **ret_type)
{
    sl_strings path = sl_split(arena, url, '/');
    if (path.count == 0)
        return NULL;
    if (sl_equal(path.items[0], "version"))
        return describe_server(arena, server->view.kube_version);
    bool core = sl_equal(path.items[0], "api");
    if (path.count == 1) {
        *ret_type = AGGREGATED;
        return strstr(sl_or(accept, ""), "APIGroupDiscoveryList") ? list_groups(server, core)
                                                                  : NULL;
    }

    size_t prefix = core ? 2 : 3;
    if (path.count < prefix)
        return NULL;
    const char *group = core ? "" : path.items[1], *version = path.items[prefix - 1];
    const json_t *kinds = sl_json_at(server->kinds, group, version);
    if (path.count == prefix)
        return core && !kinds ? NULL : list_resources(kinds);
    return look_up(server, core ? version : sl_arena_format(arena, "%s/%s", group, version), kinds,
                   (sl_strings){path.items + prefix, path.count - prefix});
}
