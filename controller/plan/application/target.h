/* target.h: what some sources render to at exact revisions, made ready to apply. */
#pragma once

#include "plan/application/resource.h"
#include "plan/application/role.h"

typedef struct app_manifest {
    json_t *object;         /* with its namespace and tracking id */
    app_resource *resource; /* of a hook with generateName, its name is only that prefix */
    app_role role;
    bool autoscaled; /* the same target has an autoscaler for it */
} app_manifest;

typedef struct app_target {
    sl_sources sources;
    sl_revisions revisions;
    SL_LIST(app_manifest) manifests;
    json_t *keys;         /* of its resources: each one's place in `manifests` */
    json_t *crds;         /* the same for its CRDs, by the "GROUP/KIND" that each defines */
    sl_strings excluded;  /* the titles of the objects that argocd-cm leaves out */
    const char *repeated; /* an object that was rendered twice, of which the last counts */
} app_target;

/* Renders by a lookup, and holds the result to the project's rules. Returns -EINPROGRESS until the
 * render is done, and while the destination cannot be seen. */
int app_target_load(app_context *app, sl_sources sources, sl_revisions revisions,
                    app_sync_options options, app_target *ret, sl_error *err);

/* The same for a part of the status that has `source` and `revision`, or their plurals. `info` is
 * that of its operation, or NULL. -ENOENT if the record names no revisions. */
int app_target_load_recorded(app_context *app, json_t *record, json_t *info, app_target *ret,
                             sl_error *err);
/* The same for what the last operation synced. -ENOENT if there was none. */
int app_target_load_synced(app_context *app, app_target *ret, sl_error *err);

/* The target's manifest for the resource with that key, or NULL. */
const app_manifest *app_target_find(const app_target *target, const char *key);

/* The target's CRD for the resource's kind, or NULL. */
const app_manifest *app_target_crd_of(const app_target *target, const app_resource *resource);

/* Whether the target has only hooks. That is more often a mistake than a request to delete
 * everything. */
bool app_target_is_empty(const app_target *target);
#define APP_EMPTY_TARGET                                                                           \
    "the source renders nothing, so all would be pruned; if that is meant, set "                   \
    "spec.syncPolicy.automated.allowEmpty"
