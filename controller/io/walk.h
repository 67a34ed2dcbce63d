/* walk.h: visits all that is under a folder, with fts_read(). */
#pragma once

#include <fts.h>

#include "base/alloc.h"

typedef int sl_walk_order(const FTSENT **a, const FTSENT **b);

/* With this order, results and errors come the same way each time. */
sl_walk_order sl_walk_by_name;

/* `links` is FTS_LOGICAL to follow them, or FTS_PHYSICAL. `order` may be NULL. Returns NULL with
 * errno set if it fails. The working folder stays as it is, since other threads rely on it. */
FTS *sl_walk_open(const char *folder, int links, sl_walk_order *order);

/* SL_AUTO_WALK FTS *walk = sl_walk_open(...); */
void sl_walk_close(FTS **walk);
#define SL_AUTO_WALK SL_CLEANUP(sl_walk_close)
