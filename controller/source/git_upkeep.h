/* git_upkeep.h: keeps a long-lived clone usable and bounded in size. Hold the clone's lock while
 * calling these. They report no errors: the next fetch fails if something is still wrong. */
#pragma once

#include "source/git_client.h"

/* The folder of references in a clone, one for each commit that was fetched whole. */
#define SL_GIT_MARKERS "refs/fetched"

/* Removes the locks that a killed git left, each of which would fail every later fetch. */
void sl_git_clear_locks(const sl_git *git);

/* Once a day, drops the commits that have not been used for a day, and repacks the rest. */
void sl_git_collect_garbage(sl_git *git);
