/* remotes_job.h: finds the remote bases, files and charts that a commit names. */
#pragma once

#include "source/job.h"

/* SL_JOB_GIT_REMOTES of domain/jobs.h. */
sl_job_fn sl_git_remotes_job;
