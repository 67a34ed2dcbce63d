/* cluster.h: the clusters that Applications can be sent to. Each is a Secret in the home namespace
 * of sl_kind_cluster_secret; the one that Sluice runs in needs none. */
#pragma once

#include "api/field.h"
#include "pass/pass.h"

#define SL_IN_CLUSTER_NAME "in-cluster"
#define SL_IN_CLUSTER_SERVER "https://kubernetes.default.svc"

typedef struct sl_destination {
    const char *server, *name; /* of the cluster; one is NULL */
    const char *namespace;     /* may be NULL */
} sl_destination;

typedef struct sl_known_cluster {
    const char *id; /* for sl_ref.cluster: NULL for Sluice's own cluster and account */
    const char *name, *server;
    const char *title;      /* for messages: a name that is only the server may hold a password */
    const char *project;    /* the only AppProject that may use it, or NULL */
    sl_strings namespaces;  /* the only ones that Sluice may use there; empty for all */
    bool cluster_resources; /* whether it may use objects outside of namespaces */
    json_t *metadata;       /* of its Secret; NULL if it has none */
} sl_known_cluster;

typedef SL_LIST(sl_known_cluster) sl_known_clusters;

/* Reads a `destination`. Errors stay in the field. */
sl_destination sl_destination_parse(sl_field *destination);

/* The clusters that have a Secret, sorted by its name; then "in-cluster", unless a Secret
 * describes it. */
sl_known_clusters sl_clusters_list(sl_pass *pass);

/* A number that changes whenever that list may have changed. It parses no Secret. */
uint64_t sl_clusters_version(sl_pass *pass);

/* The cluster that a destination names. Fails if there is none, or several. */
int sl_cluster_find(sl_pass *pass, sl_destination destination, const sl_known_cluster **ret,
                    sl_error *err);

/* Whether its Secret lets Sluice use that namespace. */
bool sl_cluster_has_namespace(const sl_known_cluster *cluster, const char *namespace);
