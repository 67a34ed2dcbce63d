/* submodule.h: a checkout with its submodules, each at the commit that its parent records. */
#pragma once

#include "domain/remote_resource.h"
#include "source/job.h"

#define SL_SUBMODULES_FILE ".gitmodules"
/* In place of a submodule's files, if they could not be fetched: why not. Many a repository has one
 * that is private, and that no Application reads. */
#define SL_SUBMODULE_ERROR_FILE ".sluice-submodule-error"

/* As sl_git_checkout() does for access.parent. `folder` is a real path. */
int sl_git_checkout_whole(sl_job_context *context, sl_remote_access access, const char *commit,
                          const char *folder, sl_error *err);
