#include "domain/cluster.h"

#include <string.h>

#include "api/meta.h"
#include "base/redact.h"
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

/* With a login of its own, the home cluster is reached as any other is. */
static bool has_login(sl_pass *pass, const json_t *secret)
{
    const json_t *config = sl_keep(pass, sl_json_load(secret_text(pass, secret, "config")));
    return !sl_empty(sl_json_str(config, "bearerToken")) ||
           !sl_empty(sl_json_str(config, "username"));
}

static sl_known_cluster cluster_of(sl_pass *pass, const sl_object *secret, const char *server)
{
    sl_strings namespaces =
        sl_split(pass->arena, secret_text(pass, secret->json, "namespaces"), ',');
    const char *name = sl_or(secret_text(pass, secret->json, "name"), server);
    return (sl_known_cluster){
        .id = same_server(server, SL_IN_CLUSTER_SERVER) && !has_login(pass, secret->json)
                  ? NULL
                  : secret->ref.name,
        .name = name,
        .title = sl_redact_url(pass->arena, name),
        .server = sl_arena_strndup(pass->arena, server, length_without_slashes(server)),
        .project = secret_text(pass, secret->json, "project"),
        .namespaces = namespaces,
        .cluster_resources = namespaces.count == 0 ||
                             sl_equal(secret_text(pass, secret->json, "clusterResources"), "true"),
        .metadata = sl_json_at(secret->json, "metadata")};
}

static sl_objects cluster_secrets(sl_pass *pass)
{
    return sl_list_unparsed(pass,
                            sl_ref_in_controller_namespace(pass, &sl_kind_cluster_secret, NULL));
}

static sl_known_clusters clusters_in(sl_pass *pass, sl_objects secrets)
{
    sl_known_clusters clusters = {0};
    bool home_described = false;
    SL_EACH (secret, secrets) {
        const char *server = secret_text(pass, sl_parsed(pass, secret), "server");
        if (!server)
            continue;
        sl_known_cluster cluster = cluster_of(pass, secret, server);
        home_described |= same_server(server, SL_IN_CLUSTER_SERVER);
        *SL_PUSH(pass->arena, clusters) = cluster;
    }
    if (!home_described)
        *SL_PUSH(pass->arena, clusters) = (sl_known_cluster){.name = SL_IN_CLUSTER_NAME,
                                                             .title = SL_IN_CLUSTER_NAME,
                                                             .server = SL_IN_CLUSTER_SERVER,
                                                             .cluster_resources = true};
    return clusters;
}

sl_known_clusters sl_clusters_list(sl_pass *pass)
{
    return clusters_in(pass, cluster_secrets(pass));
}

uint64_t sl_clusters_version(sl_pass *pass)
{
    return sl_objects_version(cluster_secrets(pass));
}

static int find_among(sl_known_clusters clusters, sl_destination destination,
                      const sl_known_cluster **ret, sl_error *err)
{
    const char *key = destination.server ? "server" : "name";
    const char *wanted = destination.server ? destination.server : destination.name;
    SL_AUTO_ARENA arena = {0};
    const char *shown = sl_redact_url(&arena, wanted);
    const sl_known_cluster *found = NULL;
    SL_EACH (cluster, clusters) {
        if (destination.server ? !same_server(cluster->server, wanted)
                               : !sl_equal(cluster->name, wanted))
            continue;
        if (found)
            return sl_error_set(err, -EEXIST, "several clusters have the %s %s", key, shown);
        found = cluster;
    }
    if (!found)
        return sl_error_set(err, -ENOENT,
                            "no cluster has the %s %s: add a Secret with the label %s=cluster to "
                            "Sluice's home namespace",
                            key, shown, SL_SECRET_TYPE_LABEL);
    *ret = found;
    return 0;
}

/* Where destinations were found, so that a pass parses one Secret and not hundreds. */
typedef struct found_clusters {
    uint64_t version;      /* of the Secrets */
    sl_map by_destination; /* of secret_range */
} found_clusters;

/* One Secret of the list, or none for the home cluster when no Secret describes it. */
typedef struct secret_range {
    size_t first, count;
} secret_range;

static void found_clusters_done(void *value)
{
    sl_memo_map_done(&((found_clusters *)value)->by_destination);
}

SL_MEMO_SLOT(found_before, found_clusters, found_clusters_done)

int sl_cluster_find(sl_pass *pass, sl_destination destination, const sl_known_cluster **ret,
                    sl_error *err)
{
    sl_objects secrets = cluster_secrets(pass);
    found_clusters *found = found_before(pass);
    uint64_t version = sl_objects_version(secrets);
    if (found->version != version)
        found_clusters_done(found);
    found->version = version;

    const char *key = destination.server ? sl_sprintf(pass, "server %s", destination.server)
                                         : sl_sprintf(pass, "name %s", destination.name);
    secret_range *range = sl_map_get(&found->by_destination, key);
    if (range)
        secrets = range->count ? (sl_objects){&secrets.items[range->first], 1} : (sl_objects){0};
    int r = find_among(clusters_in(pass, secrets), destination, ret, err);
    if (r < 0 || range)
        return r;

    range = sl_memo_map_get(&found->by_destination, key, sizeof *range);
    for (size_t i = 0; i < secrets.count; i++)
        if (sl_json_at(secrets.items[i].json, "metadata") == (*ret)->metadata)
            *range = (secret_range){i, 1};
    return 0;
}

bool sl_cluster_has_namespace(const sl_known_cluster *cluster, const char *namespace)
{
    return cluster->namespaces.count == 0 || sl_contains(cluster->namespaces, namespace);
}
