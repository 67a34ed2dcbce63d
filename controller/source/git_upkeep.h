/* git_upkeep.h: keeps a clone usable and bounded for however long it is in use. Both functions are
 * for the holder of the clone's lock, and do what they can: a fetch reports what they could not. */
#pragma once

#include "source/git_client.h"

/* The folder of references in a clone, one for each commit that was fetched whole. */
#define SL_GIT_MARKERS "refs/fetched"

/* Removes the locks that a killed git left, each of which would fail every later fetch. */
void sl_git_clear_locks(const sl_git *git);

/* Once a day, forgets the commits that were not used in the last, and repacks what remains. */
void sl_git_collect_garbage(sl_git *git);
