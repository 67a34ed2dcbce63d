#include "domain/cluster.h"

#include <string.h>

#include "api/meta.h"
#include "base/text.h"

sl_destination sl_destination_parse(sl_field *destination)
{
    sl_field_only(destination, SL_STRINGS("server", "name", "namespace"));
    sl_destination parsed = {sl_or(sl_field_str(destination, "server", NULL), NULL),
                             sl_or(sl_field_str(destination, "name", NULL), NULL),
                             sl_or(sl_field_str(destination, "namespace", NULL), NULL)};
    if (!parsed.server == !parsed.name)
        sl_field_fail(destination, "needs either server or name, and not both");
    return parsed;
}

/* Trimmed, since a value made with `echo | base64` ends in a newline. NULL if it is empty. */
static const char *secret_text(sl_pass *pass, const json_t *secret, const char *key)
{
    char *value = sl_arena_own(pass->arena, sl_secret_value(secret, key));
    return value ? sl_or(sl_trim(value), NULL) : NULL;
}

static size_t length_without_slashes(const char *url)
{
    size_t length = strlen(url);
    while (length > 0 && url[length - 1] == '/')
        length--;
    return length;
}

static bool same_server(const char *a, const char *b)
{
    size_t length = length_without_slashes(a);
    return length == length_without_slashes(b) && strncmp(a, b, length) == 0;
}

static sl_known_cluster cluster_of(sl_pass *pass, const sl_object *secret, const char *server)
{
    sl_strings namespaces =
        sl_split(pass->arena, secret_text(pass, secret->json, "namespaces"), ',');
    return (sl_known_cluster){
        .id = same_server(server, SL_IN_CLUSTER_SERVER) ? NULL : secret->ref.name,
        .name = sl_or(secret_text(pass, secret->json, "name"), server),
        .server = sl_arena_strndup(pass->arena, server, length_without_slashes(server)),
        .project = secret_text(pass, secret->json, "project"),
        .namespaces = namespaces,
        .cluster_resources = namespaces.count == 0 ||
                             sl_equal(secret_text(pass, secret->json, "clusterResources"), "true"),
        .metadata = sl_json_at(secret->json, "metadata")};
}

/* How the base64 of any value that begins with the text begins. */
static const char *encoded_start(sl_pass *pass, const char *text)
{
    return sl_arena_own(pass->arena, sl_base64_encode(text, length_without_slashes(text) / 3 * 3));
}

/* Parsing is what costs, so the Secrets' text is searched first. */
static sl_known_clusters list_clusters(sl_pass *pass, const char *hint)
{
    const char *wanted = encoded_start(pass, hint),
               *home = encoded_start(pass, SL_IN_CLUSTER_SERVER);
    sl_known_clusters clusters = {0};
    bool home_described = false;
    sl_objects secrets =
        sl_list_unparsed(pass, sl_ref_in_controller_namespace(pass, &sl_kind_secret, NULL));
    SL_EACH (secret, secrets) {
        if ((!strstr(secret->text, wanted) && !strstr(secret->text, home)) ||
            !strstr(secret->text, SL_SECRET_TYPE_LABEL "\":\"cluster\"") ||
            !sl_equal(sl_label(sl_parsed(pass, secret), SL_SECRET_TYPE_LABEL), "cluster"))
            continue;
        const char *server = secret_text(pass, secret->json, "server");
        if (!server)
            continue;
        sl_known_cluster cluster = cluster_of(pass, secret, server);
        home_described |= !cluster.id;
        *SL_PUSH(pass->arena, clusters) = cluster;
    }
    if (!home_described)
        *SL_PUSH(pass->arena, clusters) = (sl_known_cluster){
            .name = SL_IN_CLUSTER_NAME, .server = SL_IN_CLUSTER_SERVER, .cluster_resources = true};
    return clusters;
}

sl_known_clusters sl_clusters_list(sl_pass *pass)
{
    return list_clusters(pass, "");
}

sl_known_clusters sl_clusters_like(sl_pass *pass, sl_destination destination)
{
    return list_clusters(pass, destination.server ? destination.server : destination.name);
}

int sl_cluster_find(sl_known_clusters clusters, sl_destination destination,
                    const sl_known_cluster **ret, sl_error *err)
{
    const char *key = destination.server ? "server" : "name";
    const char *wanted = destination.server ? destination.server : destination.name;
    const sl_known_cluster *found = NULL;
    SL_EACH (cluster, clusters) {
        if (destination.server ? !same_server(cluster->server, wanted)
                               : !sl_equal(cluster->name, wanted))
            continue;
        if (found)
            return sl_error_set(err, -EEXIST, "several clusters have the %s %s", key, wanted);
        found = cluster;
    }
    if (!found)
        return sl_error_set(err, -ENOENT,
                            "no cluster has the %s %s: add a Secret with the label %s=cluster to "
                            "Sluice's home namespace",
                            key, wanted, SL_SECRET_TYPE_LABEL);
    *ret = found;
    return 0;
}

bool sl_cluster_has_namespace(const sl_known_cluster *cluster, const char *namespace)
{
    return cluster->namespaces.count == 0 || sl_contains(cluster->namespaces, namespace);
}
