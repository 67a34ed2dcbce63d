/* compare.h: whether applying a manifest would change its live object.
 *
 * Only the server knows, with its defaults and webhooks, so it is asked by a dry run. The answer is
 * kept in the memo until the manifest or the object changes in a way that counts. */
#pragma once

#include "plan/application/target.h"

/* On an object that each sync deletes and recreates: which attempt created it. */
#define APP_ATTEMPT_ANNOTATION "sluice.dev/sync-attempt"

typedef enum app_match {
    APP_MATCH_PENDING,
    APP_MATCH_SAME,
    APP_MATCH_DIFFERENT, /* or missing */
    APP_MATCH_UNKNOWN,   /* the server did not say; *ret_error is why */
} app_match;

app_match app_compare(app_context *app, const app_manifest *manifest, const char **ret_error);

/* Notes that the server answered an apply of the manifest with this object, which saves a dry
 * run. */
void app_compare_note_applied(app_context *app, const app_manifest *manifest, json_t *result);
/* Forgets the resources whose keys are not members of `keys`. */
void app_compare_retain(app_context *app, const json_t *keys);
