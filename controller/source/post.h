/* post.h: the job that domain/jobs.h describes. */
#pragma once

#include "source/job.h"

sl_job_fn sl_post_job;
