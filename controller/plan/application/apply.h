/* apply.h: the request that applies a manifest, and what its refusal means. */
#pragma once

#include "plan/application/target.h"

/* The server-side apply of `body`. */
sl_request app_manifest_apply(sl_pass *pass, const app_manifest *manifest, json_t *body,
                              bool dry_run);

/* Whether the server found the object itself wrong, so that nothing but a change can help. */
bool app_reply_is_invalid(const sl_reply *reply);
/* The server's words, unless they might quote a Secret. */
const char *app_manifest_refusal(sl_pass *pass, const app_manifest *manifest,
                                 const sl_reply *reply);
