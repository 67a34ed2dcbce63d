/* diffs.h: the diffs that pages are waiting for. A page asks again and again under an id
 * of its own, so that no call waits for the controller. */
#pragma once

#include "cli/session.h"

/* Starts as {0}. */
typedef struct sl_diffs {
    sl_map by_id;
} sl_diffs;

/* Begins the diff if the id is new. Returns -EINPROGRESS until it is there; *ret is then a new
 * reference, and the id is forgotten. */
int sl_diffs_get(sl_diffs *diffs, sl_session *session, const char *id, sl_ref object,
                 const char *to, json_t **ret, sl_error *err);

/* Cancels those that no page has asked for within `ms`; with 0, all. */
void sl_diffs_drop_idle(sl_diffs *diffs, int64_t ms);
