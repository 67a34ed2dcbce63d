/* secrecy.h: finds what a diff of an Application must hide: the values of its Secrets, and whatever
 * its chart has looked up or made up, in any encoding. */
#pragma once

#include "plan/application/render.h"
#include "plan/application/task.h"
#include "plan/diff/show.h"

/* A version that the live objects may be of. */
typedef struct diff_live_version {
    app_target target;
    const json_t *without_lookups; /* as in app_render_contrast */
} diff_live_version;

typedef struct diff_secrecy {
    json_t *secrets; /* as in diff_mask */
    app_render_contrast contrast;

    SL_LIST(diff_live_version) versions; /* those that the status names, and that can be loaded */
    bool settled;                        /* there is only one, and a sync has applied all of it */
    bool has_charts;                     /* helm may have had a part in a live object */
} diff_secrecy;

/* Reads the live Secrets among the attempt's tasks, and renders again. Returns -EINPROGRESS until
 * that is done. */
int diff_secrecy_find(const app_attempt *attempt, diff_secrecy *ret, sl_error *err);

/* `fields` are those that are to be shown of the manifest's object. */
diff_mask diff_mask_for(const app_context *app, const diff_secrecy *secrecy,
                        const app_manifest *manifest, diff_fields fields);
