/* gitmodules.h: the submodules that a repository's .gitmodules names. No I/O. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

typedef struct sl_gitmodule {
    const char *path;
    const char *url; /* never relative; NULL if there is nothing to check out */
} sl_gitmodule;

typedef SL_LIST(sl_gitmodule) sl_gitmodules;

/* `settings` is that file as `git config --list -z` prints it, and `parent` the repository's URL.
 * Reads at most `most` of them. The result lives in the arena, and borrows from `settings`. */
sl_gitmodules sl_gitmodules_read(sl_arena *arena, const sl_buf *settings, const char *parent,
                                 size_t most);
