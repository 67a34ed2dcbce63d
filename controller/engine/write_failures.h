/* write_failures.h: the writes of one object's passes that failed: which of them the planner and
 * people are told of, and how long the object waits before it tries again. */
#pragma once

#include "pass/pass.h"

/* Starts as {0}. */
typedef struct sl_write_failures {
    sl_refusals refusals; /* for the next pass */

    int64_t refused_passes; /* since the object last had nothing to write */
    char *conflicted;       /* the object whose write has met a conflict... */
    int64_t conflicts;      /* ...in so many passes in a row */

    struct {
        sl_refusals refusals;
        bool refused, conflicted;
    } this_pass;
} sl_write_failures;

/* It can be used again afterwards. */
void sl_write_failures_done(sl_write_failures *failures);

/* Takes in a failed write of the current pass. Returns the text for an event if this is the pass's
 * first refusal and the last pass did not meet it; else NULL. */
const char *sl_write_failures_add(sl_write_failures *failures, const char *planner, sl_pass *pass,
                                  const sl_request *write, const sl_reply *reply);

typedef struct sl_write_retry {
    int64_t after_ms; /* INT64_MAX if no write failed */
    bool refused;     /* else there were only conflicts */
} sl_write_retry;

/* Ends the current pass. Unless the pass `tried_all` of its writes, earlier refusals still stand.
 */
sl_write_retry sl_write_failures_end_pass(sl_write_failures *failures, const sl_pass *pass,
                                          bool tried_all);
