/* delivery.h: posts an object's notices. Each receiver gets them in order, whatever the others do.
 * The caller stores a notice until it is over, so a restart may repeat one but loses none. */
#pragma once

#include "plan/notify/receivers.h"

#define SL_MAX_NOTICES 20
#define SL_MAX_NOTICE_MESSAGE_BYTES 1024

/* `notices` are the stored ones, oldest first, each {phase, message, versions, ...}. Call it in
 * every pass while there are any. `queue` tells one of self's lists from another. Returns how many
 * of the first are over: delivered to all who want them, or given up. */
size_t sl_notices_deliver(sl_pass *pass, const char *queue, sl_receivers all,
                          const json_t *notices);
