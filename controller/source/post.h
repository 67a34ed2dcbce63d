/* post.h: the job that model/post.h describes. */
#pragma once

#include "source/job.h"

sl_job_fn sl_post_job;
