/* render_job.h: the job that renders an Application's sources at exact revisions. */
#pragma once

#include "plan/application/app.h"

/* Its input lacks what the destination serves and holds. See domain/jobs.h. */
int app_render_job(app_context *app, sl_sources sources, sl_revisions revisions, sl_job *ret,
                   sl_error *err);
