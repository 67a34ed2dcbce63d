/* optional_kinds.h: the kinds of optional planners, which a cluster may lack for good.
 *
 * While the server refuses such a kind, the list of CRDs says when to ask for it again. Where that
 * list cannot be had, or has the CRD, the kind is asked for rarely. Loop thread only. */
#pragma once

#include "engine/scheduler.h"

/* Borrows its first two members. */
typedef struct sl_optional_kinds {
    sl_cache *cache;
    sl_registrations registrations;
    bool may_watch_crds;
    bool changed; /* since the last review */
} sl_optional_kinds;

/* Whether the table is of such a kind, or is the list of CRDs while one of them waits for it. */
bool sl_optional_kinds_use(const sl_optional_kinds *kinds, const sl_table *table);

/* Call it at each change of the store, with NULL for a change of the table's state. */
void sl_optional_kinds_notice(sl_optional_kinds *kinds, const sl_table *table,
                              const sl_entry *entry);
/* Call it soon after `changed` is set, but not from the store's callback. */
void sl_optional_kinds_review(sl_optional_kinds *kinds);
