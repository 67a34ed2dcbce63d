/* apply.h: the requests that apply a manifest, and what their refusal means.
 *
 * An apply is server-side. That refuses some manifests which `kubectl apply` takes: a repeated
 * variable or port, a null in a custom resource, a change that must also clear a default. Those are
 * created or patched instead, with the changes worked out here. */
#pragma once

#include "plan/application/target.h"

typedef struct app_applied {
    const sl_reply *reply; /* NULL until the server has answered */
    bool client_side;      /* the reply is to a create or a patch that succeeded */
    /* With `client_side`: the server's words, if it has left out fields that it does not know. */
    const char *unknown_fields;
} app_applied;

/* Applies `body`, by calls whose ids begin with `id`. The reply to a dry run has managedFields. */
app_applied app_manifest_apply(app_context *app, const app_manifest *manifest, json_t *body,
                               const char *id, bool dry_run);
/* Its two ways, each alone. */
sl_request app_server_side_apply(sl_pass *pass, const app_manifest *manifest, json_t *body,
                                 bool dry_run);
const sl_reply *app_client_side_apply(app_context *app, const app_manifest *manifest, json_t *body,
                                      const char *id, bool dry_run);

/* Whether the server found the object invalid, so that trying again cannot help. */
bool app_reply_is_invalid(const sl_reply *reply);
/* Whether that is because a server-side apply cannot take an object of this shape. */
bool app_reply_is_misshapen(const sl_reply *reply);
/* Whether it may be because another object has the same port, address or host. */
bool app_reply_is_collision(const sl_reply *reply);
/* Why the server refused the manifest: in the server's words, unless those might quote a
 * Secret. */
const char *app_manifest_refusal(sl_pass *pass, const app_manifest *manifest,
                                 const sl_reply *reply);
