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
