/* target.h: what some sources render to at exact revisions, made ready to apply. */
#pragma once

#include "plan/application/resource.h"
#include "plan/application/role.h"

typedef struct sl_manifest {
    json_t *object;        /* with its namespace and tracking id */
    sl_resource *resource; /* of a hook with generateName, its name is only that prefix */
    sl_role role;
} sl_manifest;

typedef struct sl_target {
    sl_sources sources;
    sl_revisions revisions;
    SL_LIST(sl_manifest) manifests;
    json_t *keys;         /* of its resources: each one's place in `manifests` */
    const char *repeated; /* an object that was rendered twice, of which the last counts */
} sl_target;

/* Renders by a lookup, and holds the result to the project's rules. Returns -EINPROGRESS until the
 * render is done, and while the destination cannot be seen. */
int sl_target_load(sl_app *app, sl_sources sources, sl_revisions revisions, sl_sync_options options,
                   sl_target *ret, sl_error *err);

/* The same for what the last operation synced. -ENOENT if there was none. */
int sl_target_load_synced(sl_app *app, sl_target *ret, sl_error *err);

/* Its manifest for the resource with that key, or NULL. */
const sl_manifest *sl_target_find(const sl_target *target, const char *key);

/* Its CRD for the resource's kind, or NULL. */
const sl_manifest *sl_target_crd_of(const sl_target *target, const sl_resource *resource);

/* Whether it has nothing but hooks, which is more often a mistake than a wish to delete all. */
bool sl_target_is_empty(const sl_target *target);
#define SL_EMPTY_TARGET                                                                            \
    "the source renders nothing, so all would be pruned; if that is meant, set "                   \
    "spec.syncPolicy.automated.allowEmpty"
