/* git.h: Git repositories over HTTPS, HTTP, SSH, git:// and file://. `repository` is as in
 * model/repository.h; its secrets reach neither argv nor errors. All of it blocks, and any number
 * of jobs may call it at once. */
#pragma once

#include "source/job.h"

/* The job that model/revision.h describes. */
sl_job_fn sl_git_commit_job;

/* Writes the tree of a commit from sl_lookup_commit() into `folder`, which is made if need be and
 * is the caller's to change. It fetches only if the cache lacks the commit. The folder has no .git,
 * submodules are left empty, and a tree with a link that leads out of it is refused. */
int sl_git_checkout(sl_job_context *context, const json_t *repository, const char *commit,
                    const char *folder, sl_error *err);
