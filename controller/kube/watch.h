/* watch.h: keeps one table of the store in step with its cluster. Loop thread only. */
#pragma once

#include "kube/client.h"
#include "pass/store.h"

typedef struct sl_watch sl_watch;

/* Lists in pages, then watches and resumes for ever. Borrows the client and the table. */
sl_watch *sl_watch_start(uv_loop_t *loop, sl_client *client, sl_table *table);
/* Call it when the table may have missed a change. Marks it FAILED until it has been listed
 * again. */
void sl_watch_distrust(sl_watch *watch, const char *problem);
void sl_watch_stop(sl_watch *watch);
