/* git_write.h: commits a new targetRevision to the manifest of an Application or an ApplicationSet.
 *
 * Input:
 *     repository
 *     branch                     else the default branch
 *     reviewBranch               optional: commit there, starting it from `branch` if it is new
 *     path                       the file or folder to look in; else the whole repository
 *     kind, namespace, name      the manifest to look for
 *     namespaceImplied           whether one that names no namespace will do
 *     source, repoURL, chart     the path to the source in it, and what that must say
 *     from, to                   the versions that may be replaced, and the new one
 *     message, authorName, authorEmail
 *
 * Output: {version, commit, branch}. It can be repeated: a branch that has `to` is left alone. */
#pragma once

#include "source/job.h"

sl_job_fn sl_git_write_back_job;
