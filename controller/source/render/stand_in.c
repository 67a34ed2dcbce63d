#include "source/render/stand_in.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/random.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/jobs.h"
#include "io/file.h"

/* Discovery in one answer. With a request for each group, helm would throttle itself. */
#define AGGREGATED "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

struct sl_stand_in {
    sl_arena arena;
    sl_stand_in_view view;
    json_t *kinds; /* {GROUP: {VERSION: [KIND]}} */
    /* Every path begins with this, so that no other process on the machine can read the objects. */
    const char *secret_prefix;
    struct MHD_Daemon *daemon;
    bool asked_too_much;
};

/* ---- Discovery. A kind's name serves as its plural too, so a request's path names the kind. */

static void add_kind(sl_stand_in *server, const char *api_version)
{
    sl_strings parts = sl_split(&server->arena, api_version, '/');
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

static json_t *list_groups(const sl_stand_in *server, bool core)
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

static void record(sl_stand_in *server, json_t *lookup)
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
static json_t *look_up(sl_stand_in *server, const char *api_version, const json_t *kinds,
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

/* ---- HTTP. */

/* For a kind that it has not found, helm sends its lookup to /api or /api/NAME. */
static json_t *answer(sl_stand_in *server, sl_arena *arena, const char *url, const char *accept,
                      const char **ret_type)
{
    sl_strings path = sl_split(arena, sl_skip_prefix(url, server->secret_prefix), '/');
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

static enum MHD_Result on_request(void *userdata, struct MHD_Connection *connection,
                                  const char *url, const char *method, const char *protocol,
                                  const char *upload, size_t *upload_size, void **state)
{
    (void)method, (void)protocol, (void)upload, (void)state;
    *upload_size = 0;
    SL_AUTO_ARENA arena = {0};
    const char *type = "application/json";
    json_auto_t *body =
        answer(userdata, &arena, url,
               MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Accept"), &type);
    char *text = sl_json_dump(body);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE);
    MHD_add_response_header(response, "Content-Type", type);
    enum MHD_Result result =
        MHD_queue_response(connection, body ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);
    MHD_destroy_response(response);
    return result;
}

static int write_kubeconfig(sl_stand_in *server, const char *path, sl_error *err)
{
    const char *text =
        sl_arena_format(&server->arena,
                        "{current-context: c, contexts: [{name: c, context: {cluster: c}}],"
                        " clusters: [{name: c, cluster: {server: 'http://127.0.0.1:%u%s'}}]}",
                        MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port,
                        server->secret_prefix);
    return sl_file_write(path, text, strlen(text), 0600, err);
}

static int serve(sl_stand_in *server, const char *kubeconfig, sl_error *err)
{
    char random[32];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return sl_error_errno(err, "cannot get random bytes");
    server->secret_prefix =
        sl_arena_format(&server->arena, "/%s/", sl_sha256(random, sizeof random).hex);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    server->daemon =
        MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request,
                         server, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);
    return server->daemon ? write_kubeconfig(server, kubeconfig, err)
                          : sl_error_set(err, -EIO, "cannot listen on 127.0.0.1 for helm");
}

int sl_stand_in_start(sl_stand_in_view view, const char *kubeconfig, sl_stand_in **ret,
                      sl_error *err)
{
    sl_stand_in *server = sl_alloc(sizeof *server);
    *server = (sl_stand_in){.view = view};
    server->kinds = sl_arena_json(&server->arena, json_object());
    add_kind(server, "v1");
    SL_EACH (api_version, view.api_versions)
        add_kind(server, *api_version);

    int r = serve(server, kubeconfig, err);
    if (r < 0)
        sl_stand_in_stop(server, NULL);
    else
        *ret = server;
    return r;
}

int sl_stand_in_stop(sl_stand_in *server, sl_error *err)
{
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    bool asked_too_much = server->asked_too_much;
    sl_arena_done(&server->arena);
    free(server);
    return asked_too_much ? sl_error_set(err, -E2BIG, "the chart looks up more than %d objects",
                                         SL_MAX_LOOKUPS)
                          : 0;
}
