/* memory_use.h: the memory that a program really uses, with all that it has started. Loop thread
 * only. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"

typedef struct sl_memory_use {
    SL_LIST(pid_t) processes; /* those of the leader's session, and their descendants */
    int64_t bytes;
} sl_memory_use;

/* Counts memory that is resident or swapped out, but not mapped files, which the kernel can drop.
 * A count of up to `limit` may hold shared pages more than once, since the exact one is slow.
 * A process whose parent has gone may be missed for its first second. */
sl_memory_use sl_memory_use_of(sl_arena *arena, pid_t leader, int64_t limit);
