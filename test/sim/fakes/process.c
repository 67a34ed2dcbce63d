/* What the engine takes from its process: libuv's timers and idle handles, the clocks, and the log.
 */
#include <malloc.h>
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "fakes/fakes.h"
#include "promises.h"

#define CLOSING 1

/* Clocks and logs take no argument that could lead to it. */
static world *present;

void sim_loop_init(world *w, uv_loop_t *loop)
{
    loop->data = present = w;
}

world *sim_present_world(void)
{
    return present;
}

/* ---- libuv. */

int uv_timer_init(uv_loop_t *loop, uv_timer_t *handle)
{
    *handle = (uv_timer_t){.data = handle->data, .loop = loop};
    return 0;
}

static void ring(void *subject)
{
    uv_timer_t *timer = subject;
    timer->timer_cb(timer);
}

int uv_timer_start(uv_timer_t *handle, uv_timer_cb cb, uint64_t timeout, uint64_t repeat)
{
    if (handle->flags == CLOSING || repeat)
        return UV_EINVAL;
    handle->timer_cb = cb;
    sim_after(present, (int64_t)timeout, ring, handle);
    return 0;
}

int uv_timer_stop(uv_timer_t *handle)
{
    if (handle->flags != CLOSING)
        sim_cancel(present, handle);
    return 0;
}

int uv_idle_init(uv_loop_t *loop, uv_idle_t *idle)
{
    *idle = (uv_idle_t){.data = idle->data, .loop = loop};
    return 0;
}

static void run_idle(void *subject)
{
    uv_idle_t *idle = subject;
    sim_after(present, 1, run_idle, idle);
    idle->idle_cb(idle);
}

/* The delay stands for a busy loop, in which several changes meet in one pass. */
int uv_idle_start(uv_idle_t *idle, uv_idle_cb cb)
{
    if (!idle->idle_cb && idle->flags != CLOSING)
        sim_after(present, sim_pick(present, 10), run_idle, idle);
    idle->idle_cb = cb;
    return 0;
}

int uv_idle_stop(uv_idle_t *idle)
{
    idle->idle_cb = NULL;
    if (idle->flags != CLOSING)
        sim_cancel(present, idle);
    return 0;
}

static void finish_closing(void *subject)
{
    uv_handle_t *handle = subject;
    handle->close_cb(handle);
}

void uv_close(uv_handle_t *handle, uv_close_cb close_cb)
{
    handle->flags = CLOSING;
    handle->close_cb = close_cb;
    sim_after(present, 0, finish_closing, handle);
}

/* It is used only as a source of jitter. */
uint64_t uv_hrtime(void)
{
    return (uint64_t)sim_pick(present, INT64_MAX);
}

/* ---- The C library, by the linker's --wrap. */

int __wrap_clock_gettime(clockid_t clock, struct timespec *ret);
int __wrap_malloc_trim(size_t pad);

/* Every clock stands still while the engine runs, so a pass costs no processor time either. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *ret)
{
    (void)clock;
    *ret = (struct timespec){present->now_ms / SL_SECOND, present->now_ms % SL_SECOND * 1000000};
    return 0;
}

int __wrap_malloc_trim(size_t pad)
{
    (void)pad;
    return 0;
}

/* ---- base/log.h. */

void sl_log(sl_log_level level, const char *subject, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    SL_AUTO_FREE char *message = sl_vformat(format, args);
    va_end(args);
    sim_check_public_text(present, message, "the log");
    if (level > SL_LOG_DEBUG)
        sim_trace(present, "log: %s: %s", sl_or(subject, "-"), message);
}
