/* inspect.h: what `sluice lint` can learn of a set beyond sl_appset_validate(). */
#pragma once

#include "pass/pass.h"

/* How much of an Application a sample shows. */
typedef enum sl_sample_kind {
    SL_SAMPLE_RENDERED, /* all of it */
    SL_SAMPLE_TEMPLATE, /* all of its fields, but a text with a tag may become any other */
    SL_SAMPLE_PATCHED,  /* some of its fields: a templatePatch may add to them or replace them */
} sl_sample_kind;

/* The Application is lent, and has only `metadata` and `spec`. */
typedef void sl_sample_fn(json_t *application, sl_sample_kind kind, void *userdata);

/* Calls fn for each Application that the set makes offline, and for each template whose rows are
 * not known. Returns what the set has that is accepted and then ignored, each as "path: cause". */
sl_strings sl_appset_inspect(sl_arena *arena, json_t *object, sl_sample_fn *fn, void *userdata);

/* The faults in the Secrets that the generators of pass->self name, each as "path: cause". */
sl_strings sl_appset_check_references(sl_pass *pass);
