/* render.h: the manifests of an Application's sources at exact revisions. */
#pragma once

#include "plan/application/app.h"

/* Sets *ret to an array of objects, which the caller may change. Returns -EINPROGRESS until they
 * are known. */
int app_render(app_context *app, sl_sources sources, sl_revisions revisions, json_t **ret,
               sl_error *err);
