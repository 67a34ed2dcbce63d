/* inventory.h: all the objects that an Application has or wants. Only they are ever watched, pruned
 * or deleted, so each is listed in status.resources before it is first applied. */
#pragma once

#include "plan/application/target.h"

typedef struct sl_item {
    sl_resource *resource;
    const sl_manifest *desired; /* by the spec; or NULL */
    json_t *recorded;           /* its entry in status.resources, or NULL */
    sl_role role;               /* by its manifest, or else by the live object */
    bool syncing;               /* the running operation has a manifest for it */
    bool synced;                /* the last operation applied it, and succeeded */
} sl_item;

typedef SL_LIST(sl_item) sl_inventory;

/* What the status lists and the two targets have, by key. Either may be NULL. */
sl_inventory sl_inventory_take(sl_app *app, const sl_target *desired, const sl_target *syncing);

/* Whether a sync without it would prune it: it exists, is ours, and is neither a hook nor the
 * namespace of the destination. */
bool sl_item_is_prunable(const sl_app *app, const sl_item *item);

/* Whether the Application's status, as it is stored, lists all that the target would apply. */
bool sl_inventory_has_recorded(sl_app *app, const sl_target *target);
