/* resource.h: one object in an Application's destination, whether or not it exists. */
#pragma once

#include "plan/application/app.h"

typedef struct sl_identity {
    const char *api_version, *kind;
    const char *namespace; /* NULL if it is cluster-scoped */
    const char *name;
} sl_identity;

typedef struct sl_resource {
    sl_identity id;
    const char *group;
    const char *key;   /* "apps/Deployment:shop/cart", the same in every API version */
    const char *title; /* "Deployment shop/cart" */
    sl_ref ref;        /* its kind is NULL if the destination does not serve it */
    json_t *live;      /* NULL if there is none. Of some kinds, only the metadata. */
} sl_resource;

/* Reads it from the cache, once in a pass. */
sl_resource *sl_resource_find(sl_app *app, sl_identity id) SL_NONNULL;
const char *sl_resource_key(sl_arena *arena, sl_identity id);
const char *sl_resource_title(sl_arena *arena, sl_identity id);

/* An entry of status.resources or of a sync's result, and back. Neither borrows. */
json_t *sl_resource_entry(sl_pass *pass, const sl_resource *resource);
sl_identity sl_entry_identity(sl_arena *arena, const json_t *entry);

/* Asks the server about an object that the cache lacks. The pass is `busy` unless that lacks it
 * too. */
void sl_resource_confirm_absent(sl_app *app, const sl_resource *resource);

/* All of a live object, which may take a call: one for each `occasion`, or with NULL one for each
 * version of the object. NULL until it is answered, and with *ret_error if it failed. */
json_t *sl_resource_whole(sl_app *app, const sl_resource *resource, const char *occasion,
                          const char **ret_error);

/* The tracking id that makes it this Application's. */
const char *sl_resource_tracking_id(const sl_app *app, const sl_resource *resource);
/* The Application whose tracking id is on the live object and names that very object, or NULL.
 * Controllers copy annotations to what they make, and a copy makes nothing ours. */
const char *sl_resource_tracker(const sl_app *app, const sl_resource *resource);
bool sl_resource_is_ours(const sl_app *app, const sl_resource *resource);

/* Deletes the live object, unless it has changed since it was read. */
sl_request sl_resource_deletion(sl_pass *pass, const sl_resource *resource,
                                const char *propagation);
/* Deletes a hook that has run, whatever its version. Its controller may still be writing its
 * status, and once the sync or the Application is over no pass would try again. */
sl_request sl_spent_hook_deletion(sl_pass *pass, const sl_resource *hook);

/* The one kind that is never tracked, and so never deleted: all of its objects would go too. */
bool sl_resource_is_crd(const sl_resource *resource);
