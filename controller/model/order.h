/* order.h: a person's command, such as `sluice promote`. The command line runs it as one pass over
 * the object, sends the writes, and runs it again if they met a conflict. */
#pragma once

#include "base/error.h"
#include "model/pass.h"

typedef enum sl_order_verb {
    SL_ORDER_PROMOTE,
    SL_ORDER_PAUSE,
    SL_ORDER_ABORT,
    SL_ORDER_RETRY,
    SL_ORDER_UNDO,
    SL_ORDER_RESTART,
    SL_ORDER_SYNC,
} sl_order_verb;

typedef struct sl_order {
    sl_order_verb verb;
    bool full;           /* promote: skip all that remains */
    bool prune;          /* sync: delete what the source no longer has */
    int64_t to_revision; /* undo: 0 for the one before the current */
} sl_order;

/* Lists the writes that carry the order out, or says why it does not apply to the object. */
typedef int sl_order_fn(sl_pass *pass, const sl_order *order, sl_error *err);
