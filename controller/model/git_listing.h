/* git_listing.h: the job behind an ApplicationSet's git generator.
 *
 *     {repository, commit, directories: [{path, exclude}]} -> {PATH: null, ...}
 *     {repository, commit, files: [{path, exclude}]}       -> {PATH: TEXT, ...}
 *
 * Paths are in order. In a directory's pattern `*` stops at a slash, and in a file's it does not.
 */
#pragma once

#define SL_JOB_GIT_LISTING "git-listing"
