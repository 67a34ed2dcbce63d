#include "source/git_upkeep.h"

#include <unistd.h>

#include "base/text.h"
#include "io/file.h"
#include "io/walk.h"
#include "source/cache.h"

void sl_git_clear_locks(const sl_git *git)
{
    SL_AUTO_WALK FTS *tree = sl_walk_open(git->clone, FTS_PHYSICAL, NULL);
    if (!tree)
        return;
    /* A ".keep" is the lock on a pack that is still arriving. */
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F &&
            (sl_ends_with(entry->fts_path, ".lock") || sl_ends_with(entry->fts_path, ".keep")))
            unlink(entry->fts_path);
}

/* The time is recorded before the collection, so that one that overruns its job does not fail every
 * later job too. */
static bool is_due(const sl_git *git)
{
    const char *stamp = sl_arena_format(git->remote.arena, "%s/collected", git->clone);
    bool due = sl_cache_is_stale(stamp);
    if (due || access(stamp, F_OK) < 0)
        sl_file_write(stamp, "", 0, 0600, NULL);
    return due;
}

/* Other jobs may use the clone meanwhile. Their commits have fresh markers, and git does not prune
 * the recent objects that they write. Markers stay loose files, because a marker's age is its
 * file's. */
void sl_git_collect_garbage(sl_git *git)
{
    if (!is_due(git))
        return;
    sl_cache_sweep(sl_arena_format(git->remote.arena, "%s/" SL_GIT_MARKERS, git->clone),
                   SL_CACHE_KEEP_MS);
    sl_git_run(git,
               SL_STRINGS("-c", "gc.packRefs=false", "-c", "gc.writeCommitGraph=false", "-c",
                          "repack.writeBitmaps=false", "gc", "--quiet", "--force",
                          "--prune=1.hour.ago"),
               NULL, NULL);
}
