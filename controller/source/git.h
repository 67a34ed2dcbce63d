/* git.h: revisions in Git repositories, over HTTPS, HTTP, SSH, git:// and file://. `repository` is
 * as in domain/repository.h; its secrets reach neither argv nor errors. All of it blocks, and any
 * number of jobs may call it at once. */
#pragma once

#include "source/job.h"

/* The job that domain/revision.h describes. */
sl_job_fn sl_git_commit_job;
