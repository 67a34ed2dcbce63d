/* render.h: runs helm or kustomize, or reads plain YAML. */
#pragma once

#include "source/job.h"

/* SL_JOB_RENDER of domain/jobs.h. */
sl_job_fn sl_render_job;
