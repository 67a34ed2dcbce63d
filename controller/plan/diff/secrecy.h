/* secrecy.h: finds what a diff of an Application must hide: the values of its Secrets, and whatever
 * its chart has looked up or made up, in any encoding. */
#pragma once

#include "plan/application/render.h"
#include "plan/application/task.h"
#include "plan/diff/show.h"

typedef struct diff_secrecy {
    json_t *secrets; /* as in diff_mask */
    app_render_contrast contrast;
    /* The same for the live side: the last sync's manifests, if its chart looked something up. */
    const app_target *synced;
    app_render_contrast synced_contrast;
} diff_secrecy;

/* Reads the live Secrets among the attempt's tasks, and renders again. Returns -EINPROGRESS until
 * that is done. */
int diff_secrecy_find(const app_attempt *attempt, diff_secrecy *ret, sl_error *err);

diff_mask diff_mask_for(const app_context *app, const diff_secrecy *secrecy,
                        const app_manifest *manifest);
