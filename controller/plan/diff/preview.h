/* preview.h: what a sync of one Application would do. It is worked out by the Application planner's
 * own code, which here only reads and makes dry runs. */
#pragma once

#include "base/error.h"
#include "pass/pass.h"

typedef struct diff_preview {
    const char *namespace; /* of the destination */
    json_t *change;        /* {objects, hooks, kept}; NULL if there is none */
    const char *problem;   /* why an object could not be compared, and so is not among them */
} diff_preview;

/* The pass's self is the Application with the subject's spec, and has no version if it does not
 * exist yet. `subject` is as in subjects.h. Previews with the same `diff_uid` share what their
 * branches and versions resolve to. Returns -EINPROGRESS until all is known. */
int diff_preview_of(sl_pass *pass, const json_t *subject, const char *diff_uid, diff_preview *ret,
                    sl_error *err);
