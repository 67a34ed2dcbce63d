/* apply.h: the request that applies a manifest, and what its refusal means. */
#pragma once

#include "plan/application/target.h"

/* The server-side apply of `body`. */
sl_request app_manifest_apply(sl_pass *pass, const app_manifest *manifest, json_t *body,
                              bool dry_run);

/* Whether the server found the object invalid, so that trying again cannot help. */
bool app_reply_is_invalid(const sl_reply *reply);
/* Why the server refused the manifest: in the server's words, unless those might quote a
 * Secret. */
const char *app_manifest_refusal(sl_pass *pass, const app_manifest *manifest,
                                 const sl_reply *reply);
