/* ownership.h: whose fields a live object has, by its managedFields. Every `live` here is a whole
 * object that was read with them.
 *
 * A server-side apply removes only the fields that an earlier one set. Those of a client-side
 * apply, which is Argo CD's default, are therefore taken over before the object is next applied. */
#pragma once

#include "plan/application/target.h"

/* Argo CD's field manager, so that either program can remove the fields that the other applied. */
#define APP_FIELD_MANAGER "argocd-controller"
/* The manager of what Sluice writes when the server refuses a server-side apply. */
#define APP_PATCH_MANAGER "sluice-client-side-apply"

typedef enum app_owner {
    APP_OWNER_APPLY = 1 << 0,       /* our server-side apply */
    APP_OWNER_PATCH = 1 << 1,       /* APP_PATCH_MANAGER or Helm, with the defaults that came too */
    APP_OWNER_CLIENT_SIDE = 1 << 2, /* what Argo CD or kubectl last applied client-side */
    APP_OWNER_NAMED = 1 << 3,       /* the manager that the Application names for migration */
    APP_OWNER_OTHER = 1 << 4,
    APP_OWNER_TO_TAKE = APP_OWNER_PATCH | APP_OWNER_CLIENT_SIDE | APP_OWNER_NAMED,
} app_owner;

/* The fields of those owners, as in api/field_set.h; NULL if the object has no such owner. */
json_t *app_fields_of(const app_context *app, const app_manifest *manifest, const json_t *live,
                      unsigned owners);
/* The same for the managers with those names. */
json_t *app_fields_of_managers(sl_pass *pass, const json_t *live, sl_strings managers);

/* The merge patch that gives the fields of APP_OWNER_TO_TAKE to our server-side apply, and changes
 * no value. NULL if there are none. */
json_t *app_takeover_patch(const app_context *app, const app_manifest *manifest,
                           const json_t *live);

/* "spec.replicas, which keda has set", for the steps to a field. */
const char *app_field_and_writer(const app_context *app, const app_manifest *manifest,
                                 const json_t *live, sl_strings steps);
