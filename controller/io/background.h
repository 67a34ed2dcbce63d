/* background.h: runs blocking code on a thread of its own, and reports on the loop. Unlike in
 * libuv's pool, work that hangs holds up no other. */
#pragma once

#include <uv.h>

typedef void sl_background_fn(void *userdata);
/* `status` is negative if no thread could be started, and the work has not run. */
typedef void sl_background_cb(int status, void *userdata);

/* `cb` runs exactly once, later. The loop stays alive until then. */
void sl_background(uv_loop_t *loop, sl_background_fn *fn, sl_background_cb *cb, void *userdata);
