/* handle.h: libuv's handles, without the casts. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <uv.h>

static inline void sl_timer_init(uv_loop_t *loop, uv_timer_t *timer, void *data)
{
    uv_timer_init(loop, timer);
    timer->data = data;
}

/* Sets the timer to fire once, replacing any earlier setting. A delay of 0 or less means the loop's
 * next turn. */
static inline void sl_timer_in(uv_timer_t *timer, uv_timer_cb cb, int64_t ms)
{
    uv_timer_start(timer, cb, ms > 0 ? (uint64_t)ms : 0, 0);
}

static inline void sl_handle_closed(uv_handle_t *handle)
{
    free(handle);
}

/* Closes a handle that is the first member of an allocation, and frees the allocation on the loop's
 * next turn. */
static inline void sl_handle_free(void *handle)
{
    uv_close(handle, sl_handle_closed);
}
