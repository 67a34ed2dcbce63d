/* compare.h: whether applying a manifest would change its live object.
 *
 * Only the server knows, with its defaults and webhooks, so it is asked by a dry run. The answer is
 * kept in the memo until the manifest or the object changes in a way that counts. An answer that
 * rests on a refusal is asked for again from time to time, since policies and schemas change. */
#pragma once

#include "plan/application/apply.h"

/* On an object that each sync deletes and recreates: which attempt created it. */
#define APP_ATTEMPT_ANNOTATION "sluice.dev/sync-attempt"

typedef enum app_match {
    APP_MATCH_PENDING,
    APP_MATCH_SAME,
    APP_MATCH_DIFFERENT, /* or missing */
    APP_MATCH_UNKNOWN,   /* the server did not say; *ret_error is why */
} app_match;

app_match app_compare(app_context *app, const app_manifest *manifest, const char **ret_error);

/* An object before and after an apply, as far as a comparison looks at it. */
typedef struct app_effect {
    const json_t *before, *after; /* NULL if the object is missing */
    /* Why the dry run has failed, or NULL. `after` then has only what the manifest says. */
    const char *refusal;
} app_effect;

/* For a diff: compares without the memo, and says how the object differs. With APP_MATCH_UNKNOWN,
 * only `refusal` is set. */
app_match app_compare_effect(app_context *app, const app_manifest *manifest, app_effect *ret);

/* What else the last comparison of the object has shown. The texts may be NULL, and last until the
 * object is compared or applied again. */
typedef struct app_comparison_notes {
    const char *difference;     /* a field that differs, and who has written it */
    const char *unknown_fields; /* as in app_applied */
    bool to_take_over;          /* it may have fields of APP_OWNER_TO_TAKE */
} app_comparison_notes;

app_comparison_notes app_compare_notes(const app_context *app, const app_resource *resource);

/* Notes that an apply of the manifest has succeeded, which saves a dry run. */
void app_compare_note_applied(app_context *app, const app_manifest *manifest, app_applied applied);
/* Forgets the resources whose keys are not members of `keys`. */
void app_compare_retain(app_context *app, const json_t *keys);
