/* checkout.h: the files of a commit, in a repository that source/git.h can reach. */
#pragma once

#include "base/arena.h"
#include "domain/repository.h"
#include "source/job.h"

/* Writes the tree of a commit from sl_lookup_commit() into `folder`, which is made if need be and
 * is the caller's to change. It fetches only if the cache lacks the commit. The folder has no .git,
 * submodules are left empty, and a tree with a link that leads out of it is refused. */
int sl_git_checkout(sl_job_context *context, const sl_repository *repository, const char *commit,
                    const char *folder, sl_error *err);

/* Its two halves, for a checkout that is made of several commits. */
int sl_git_write_tree(sl_job_context *context, const sl_repository *repository, const char *commit,
                      const char *folder, sl_error *err);
int sl_checkout_check_links(const sl_repository *repository, const char *folder, sl_error *err);

/* The real path of such a folder that all jobs share, so that a thousand Applications in one
 * repository cost one checkout. It lasts as long as the arena, and must not be changed. */
int sl_git_borrow(sl_arena *arena, sl_job_context *context, const sl_repository *repository,
                  const char *commit, const char **ret, sl_error *err);
