/* inventory.h: all the objects that an Application has or wants. Only they are ever watched, pruned
 * or deleted, so each is listed in status.resources before it is first applied. */
#pragma once

#include "plan/application/target.h"

typedef struct app_item {
    app_resource *resource;
    const app_manifest *desired; /* by the spec; or NULL */
    json_t *recorded;            /* its entry in status.resources, or NULL */
    app_role role;               /* by its manifest, or else by the live object */
    bool syncing;                /* the running operation has a manifest for it */
    bool synced;                 /* the last operation applied it, and succeeded */
} app_item;

typedef SL_LIST(app_item) app_inventory;

/* The objects that the status lists or a target has, sorted by key. Either target may be
 * NULL. */
app_inventory app_inventory_take(app_context *app, const app_target *desired,
                                 const app_target *syncing);

/* Whether the object exists and belongs to this Application, and is no Namespace that another
 * Application lists too. Deleting that would delete the other's objects. */
bool app_item_is_deletable(const app_context *app, const app_item *item);
/* Whether a sync would prune the object if the source lacked it: it is deletable, and neither a
 * hook nor the destination's namespace. */
bool app_item_is_prunable(const app_context *app, const app_item *item);

/* Whether the Application's status, as it is stored, lists all that the target would apply. */
bool app_inventory_has_recorded(app_context *app, const app_target *target);
