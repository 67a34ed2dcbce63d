/* kind.h: kinds of Kubernetes object, and references to objects. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* A kind, and how much of it the cache holds. Two that agree in every member but has_status share
 * one table and one watch, so a planner may also build its own from discovery. */
typedef struct sl_kind {
    const char *api_version; /* "v1", "apps/v1" */
    const char *name;        /* "ReplicaSet" */
    const char *plural;      /* "replicasets" */
    bool namespaced;
    bool has_status; /* as a subresource */

    bool by_namespace;    /* watch only the namespaces that are read, not the whole cluster */
    bool metadata_only;   /* hold only apiVersion, kind and metadata */
    const char *selector; /* hold only the objects with these labels */
} sl_kind;

extern const sl_kind sl_kind_rollout, sl_kind_analysis_run, sl_kind_analysis_template,
    sl_kind_cluster_analysis_template, sl_kind_experiment, sl_kind_application,
    sl_kind_application_set, sl_kind_app_project;

extern const sl_kind sl_kind_config_map, sl_kind_controller_revision, sl_kind_crd,
    sl_kind_deployment, sl_kind_event, sl_kind_lease, sl_kind_namespace, sl_kind_pod,
    sl_kind_pod_template, sl_kind_replica_set, sl_kind_secret, sl_kind_service;

#define SL_SECRET_TYPE_LABEL "argocd.argoproj.io/secret-type"
/* The Secrets that describe clusters. */
extern const sl_kind sl_kind_cluster_secret;

typedef struct sl_ref {
    /* NULL or "" for the cluster that Sluice runs in; else the name of a cluster Secret in the home
     * namespace. */
    const char *cluster;
    const sl_kind *kind;
    const char *namespace; /* ignored unless the kind is namespaced */
    const char *name;      /* NULL for the whole collection */
} sl_ref;

/* Copies that live as long as the arena. */
const sl_kind *sl_kind_copy(sl_arena *arena, const sl_kind *kind);
sl_ref sl_ref_copy(sl_arena *arena, sl_ref ref);

/* "/apis/apps/v1/namespaces/shop/replicasets/cart-1", with the names escaped. */
const char *sl_ref_path(sl_arena *arena, sl_ref ref);
/* "ReplicaSet shop/cart-1", for people. */
const char *sl_ref_text(sl_arena *arena, sl_ref ref);
