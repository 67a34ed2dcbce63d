#include "io/background.h"

#include "base/alloc.h"
#include "io/handle.h"

typedef struct task {
    uv_async_t ended;
    uv_thread_t thread;
    int status;
    sl_background_fn *fn;
    sl_background_cb *cb;
    void *userdata;
} task;

static void run(void *userdata)
{
    task *self = userdata;
    self->fn(self->userdata);
    uv_async_send(&self->ended);
}

static void on_ended(uv_async_t *ended)
{
    task *self = (task *)ended;
    if (self->status == 0)
        uv_thread_join(&self->thread);
    self->cb(self->status, self->userdata);
    sl_handle_free(self);
}

void sl_background(uv_loop_t *loop, sl_background_fn *fn, sl_background_cb *cb, void *userdata)
{
    task *self = sl_alloc(sizeof *self);
    *self = (task){.fn = fn, .cb = cb, .userdata = userdata};
    uv_async_init(loop, &self->ended, on_ended);
    self->status = uv_thread_create(&self->thread, run, self);
    if (self->status < 0)
        uv_async_send(&self->ended);
}
