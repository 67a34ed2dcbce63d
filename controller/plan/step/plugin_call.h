/* plugin_call.h: calling a plugin again and again until it gives a final answer. The caller stores
 * an sl_call_pacing in its status, so that the waits between calls outlast a restart:
 *
 *     if (sl_plugin_call_is_due(pass, &pacing))
 *         reply = sl_plugin_call_next(pass, &pacing, ...);
 *     if (reply)
 *         sl_call_pacing_update(&pacing, pass, reply, <what the reply means>);
 */
#pragma once

#include "pass/pass.h"

/* All zero before the first call. */
typedef struct sl_call_pacing {
    int64_t answers;                /* how many calls have ended */
    int64_t updated_ms, backoff_ms; /* when the last one ended, and how long the next one waits */
    bool erred;                     /* the last one was an error */
} sl_call_pacing;

/* From and to the members `executions`, `updatedAt` and `backoff`. The caller stores `erred`. */
sl_call_pacing sl_call_pacing_read(const json_t *holder, bool erred);
void sl_call_pacing_write(json_t *holder, const sl_call_pacing *pacing);

/* Whether the next call may be made. If not, wakes when it may. */
bool sl_plugin_call_is_due(sl_pass *pass, const sl_call_pacing *pacing);

/* Makes the next call of the series that `id` names, and returns its reply, or NULL while there is
 * none. `config`, which may be NULL, becomes the request's config_json with its Secrets filled in.
 * A Secret that cannot be read is returned as a failed call. */
const sl_reply *sl_plugin_call_next(sl_pass *pass, const sl_call_pacing *pacing, const char *id,
                                    sl_plugin_call call, json_t *config);

typedef enum sl_call_outcome {
    SL_CALL_FINAL,
    SL_CALL_AGAIN, /* after the reply's requeue_after_ms */
    SL_CALL_ERRED, /* again after 1 s, doubling up to the plugin's errorBackoff */
} sl_call_outcome;

/* Counts the reply, and sets the wait before the next call. */
void sl_call_pacing_update(sl_call_pacing *pacing, const sl_pass *pass, const sl_reply *reply,
                           sl_call_outcome outcome);
