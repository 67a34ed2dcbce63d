/* compare.h: whether applying a manifest would change its live object.
 *
 * Only the server knows, with its defaults and webhooks, so it is asked by a dry run. The answer is
 * kept in the memo until the manifest or the object changes in a way that counts. */
#pragma once

#include "plan/application/target.h"

/* Marks an object that a sync makes anew with the attempt that made it. */
#define SL_ATTEMPT_ANNOTATION "sluice.dev/sync-attempt"

typedef enum sl_match {
    SL_MATCH_PENDING,
    SL_MATCH_SAME,
    SL_MATCH_DIFFERENT, /* or missing */
    SL_MATCH_UNKNOWN,   /* the server did not say; *ret_error is why */
} sl_match;

sl_match sl_compare(sl_app *app, const sl_manifest *manifest, const char **ret_error);

/* The server has answered an apply of the manifest with this object. */
void sl_compare_note_applied(sl_app *app, const sl_manifest *manifest, json_t *result);
/* Forgets the resources whose keys are not members of `keys`. */
void sl_compare_retain(sl_app *app, const json_t *keys);

/* The places in the manifest's live object that are another controller's: a canary's selector on a
 * Service, and an autoscaler's replicas. With `by_rule`, those of spec.ignoreDifferences too. */
sl_place_list sl_ignored_places(sl_app *app, const sl_manifest *manifest, bool by_rule);
bool sl_has_ignore_rule(const sl_app *app, const sl_resource *resource);

/* A copy of the manifest with what `live`, which may be NULL, has in those places. */
json_t *sl_manifest_keeping(sl_pass *pass, const sl_manifest *manifest, sl_place_list places,
                            const json_t *live);

/* The server-side apply of `body`. */
sl_request sl_manifest_apply(sl_pass *pass, const sl_manifest *manifest, json_t *body,
                             bool dry_run);

/* Whether the server found the object itself wrong, so that nothing but a change can help. */
bool sl_reply_is_invalid(const sl_reply *reply);
/* The server's words, unless they might quote a Secret. */
const char *sl_manifest_refusal(sl_pass *pass, const sl_manifest *manifest, const sl_reply *reply);
