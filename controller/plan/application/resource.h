/* resource.h: one object in an Application's destination, whether or not it exists. */
#pragma once

#include "plan/application/app.h"

typedef struct app_identity {
    const char *api_version, *kind;
    const char *namespace; /* NULL if it is cluster-scoped */
    const char *name;
} app_identity;

typedef struct app_resource {
    app_identity id;
    const char *group;
    const char *key;   /* "apps/Deployment:shop/cart", the same in every API version */
    const char *title; /* "Deployment shop/cart" */
    sl_ref ref;        /* its kind is NULL if the destination does not serve it */
    json_t *live;      /* NULL if there is none. Of some kinds, only the metadata. */
} app_resource;

/* Reads the object from the cache, once in a pass. */
app_resource *app_resource_find(app_context *app, app_identity id) SL_NONNULL;
const char *app_resource_key(sl_arena *arena, app_identity id);
const char *app_resource_title(sl_arena *arena, app_identity id);

/* Whether argocd-cm says to leave that kind alone. Ask before app_resource_find(), which watches
 * it. */
bool app_kind_is_excluded(const app_context *app, app_identity id);

/* An entry of status.resources or of a sync's result, and back. Neither borrows. */
json_t *app_resource_entry(sl_pass *pass, const app_resource *resource);
app_identity app_entry_identity(sl_arena *arena, const json_t *entry);
const char *app_entry_key(sl_arena *arena, const json_t *entry);
/* The entry of the stored status.resources with that key, or NULL. */
const json_t *app_stored_entry(app_context *app, const char *key);

/* Asks the server about an object that the cache lacks. Sets `busy` until the server confirms
 * that there is no such object. */
void app_resource_confirm_absent(app_context *app, const app_resource *resource);

/* The whole live object, also of a kind that is cached as metadata. That takes a call: one for
 * each `occasion`, or with NULL one for each version of the object. Returns NULL until the call is
 * answered, and sets *ret_error if it failed. */
json_t *app_resource_whole(app_context *app, const app_resource *resource, const char *occasion,
                           const char **ret_error);

/* The same, but always by a call, and with managedFields. */
json_t *app_resource_read(app_context *app, const app_resource *resource, const char *occasion,
                          const char **ret_error);

/* The tracking id that marks the object as this Application's. */
const char *app_resource_tracking_id(const app_context *app, const app_resource *resource);
/* The Application that the live object's tracking id names, or NULL. The id must name that very
 * object, because controllers copy annotations to the objects that they make. */
const char *app_resource_tracker(const app_context *app, const app_resource *resource);
bool app_resource_is_ours(const app_context *app, const app_resource *resource);

/* Deletes the live object, unless it has changed since it was read. */
sl_request app_resource_deletion(sl_pass *pass, const app_resource *resource,
                                 const char *propagation);
/* Deletes a hook that has run, whatever its version. Its controller may still be writing its
 * status, and once the sync or the Application is over no pass would try again. */
sl_request app_spent_hook_deletion(sl_pass *pass, const app_resource *hook);

/* CRDs are never tracked, and so never deleted: deleting one would delete all of its objects. */
bool app_resource_is_crd(const app_resource *resource);
