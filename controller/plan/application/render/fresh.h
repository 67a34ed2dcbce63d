/* fresh.h: a new render, from the job. Its manifests are the caller's to change. */
#pragma once

#include "plan/application/render/store.h"

/* What to render. */
typedef struct app_render_order {
    app_context *app;
    sl_sources sources;
    sl_revisions revisions;
    json_t *capabilities;
    bool as_twin; /* make the second run of the job, without the first */
} app_render_order;

typedef struct app_fresh_render {
    app_render_record record;
    sl_job job;          /* that gave it */
    int64_t answered_ms; /* by that job */
} app_fresh_render;

/* With `look_up`, the chart is rendered again for as long as it asks for further live objects of
 * the Application's own. Without it, every lookup finds nothing, as under Argo CD. */
int app_render_fresh(app_render_order order, bool look_up, app_fresh_render *ret, sl_error *err);

/* The manifests from a second run of the same job. See values.h. */
int app_render_twin(app_context *app, const app_fresh_render *first, const json_t **ret,
                    sl_error *err);
