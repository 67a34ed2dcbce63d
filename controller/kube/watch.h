/* watch.h: keeps one table of the store in step with its cluster. Loop thread only. */
#pragma once

#include "kube/client.h"
#include "pass/store.h"

typedef struct sl_watch sl_watch;

/* How a watch tries again while its kind is denied or not served. After any other failure it tries
 * again soon. */
typedef enum sl_watch_retry {
    SL_RETRY_SOON,
    SL_RETRY_RARELY,
    SL_RETRY_NOT_YET, /* not before this is changed */
} sl_watch_retry;

/* Lists in pages, then watches and resumes for ever. Borrows the client and the table. */
sl_watch *sl_watch_start(uv_loop_t *loop, sl_client *client, sl_table *table);
/* Call it when the table may have missed a change. Marks it FAILED until it has been listed
 * again. */
void sl_watch_distrust(sl_watch *watch, const char *problem);
/* A watch begins with SL_RETRY_SOON. */
void sl_watch_set_retry(sl_watch *watch, sl_watch_retry retry);
void sl_watch_stop(sl_watch *watch);
