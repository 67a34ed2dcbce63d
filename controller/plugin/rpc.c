#include "plugin/rpc.h"

#include <grpc/byte_buffer_reader.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <pthread.h>
#include <sys/queue.h>

#include "base/alloc.h"

#ifdef __SANITIZE_THREAD__
/* libgrpc is not instrumented, so the sanitizer must be told that its queue orders memory. */
#include <sanitizer/tsan_interface.h>
#define HAND_OVER(call) __tsan_release(call)
#define TAKE_OVER(call) __tsan_acquire(call)
#else
#define HAND_OVER(call) (void)(call)
#define TAKE_OVER(call) (void)(call)
#endif

struct sl_rpc_call {
    grpc_call *call;
    sl_rpc_cb *cb; /* NULL once it is cancelled */
    void *userdata;
    STAILQ_ENTRY(sl_rpc_call) link;

    /* gRPC uses these until the call has finished. */
    grpc_byte_buffer *request, *reply;
    grpc_metadata_array headers, trailers;
    grpc_status_code status;
    grpc_slice details;
};

struct sl_rpc {
    grpc_completion_queue *queue;
    pthread_t drainer;
    uv_async_t wake;
    pthread_mutex_t lock; /* guards `finished` */
    STAILQ_HEAD(, sl_rpc_call) finished;
};

static void *drain_queue(void *userdata)
{
    sl_rpc *rpc = userdata;
    for (;;) {
        grpc_event event =
            grpc_completion_queue_next(rpc->queue, gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
        if (event.type == GRPC_QUEUE_SHUTDOWN)
            return NULL;
        sl_rpc_call *call = event.tag;
        TAKE_OVER(call);
        pthread_mutex_lock(&rpc->lock);
        STAILQ_INSERT_TAIL(&rpc->finished, call, link);
        pthread_mutex_unlock(&rpc->lock);
        uv_async_send(&rpc->wake);
    }
}

static void read_reply(grpc_byte_buffer *reply, sl_buf *out)
{
    grpc_byte_buffer_reader reader;
    if (!grpc_byte_buffer_reader_init(&reader, reply))
        return;
    for (grpc_slice *slice; grpc_byte_buffer_reader_peek(&reader, &slice);)
        sl_buf_append(out, GRPC_SLICE_START_PTR(*slice), GRPC_SLICE_LENGTH(*slice));
    grpc_byte_buffer_reader_destroy(&reader);
}

static void report(const sl_rpc_call *call)
{
    SL_AUTO_FREE char *details = sl_strndup((const char *)GRPC_SLICE_START_PTR(call->details),
                                            GRPC_SLICE_LENGTH(call->details));
    sl_rpc_result result = {call->status, details};
    if (call->reply)
        read_reply(call->reply, &result.reply);
    else if (call->status == GRPC_STATUS_OK)
        result = (sl_rpc_result){GRPC_STATUS_INTERNAL, "the call ended without a reply"};
    call->cb(&result, call->userdata);
    sl_buf_done(&result.reply);
}

static void call_free(sl_rpc_call *call)
{
    grpc_byte_buffer_destroy(call->request);
    grpc_byte_buffer_destroy(call->reply);
    grpc_metadata_array_destroy(&call->headers);
    grpc_metadata_array_destroy(&call->trailers);
    grpc_slice_unref(call->details);
    grpc_call_unref(call->call);
    free(call);
}

static sl_rpc_call *take_finished(sl_rpc *rpc)
{
    pthread_mutex_lock(&rpc->lock);
    sl_rpc_call *call = STAILQ_FIRST(&rpc->finished);
    if (call)
        STAILQ_REMOVE_HEAD(&rpc->finished, link);
    pthread_mutex_unlock(&rpc->lock);
    return call;
}

static void on_finished(uv_async_t *wake)
{
    for (sl_rpc_call *call; (call = take_finished(wake->data));) {
        if (call->cb)
            report(call);
        call_free(call);
    }
}

sl_rpc *sl_rpc_new(uv_loop_t *loop)
{
    grpc_init();
    sl_rpc *rpc = sl_alloc(sizeof *rpc);
    rpc->queue = grpc_completion_queue_create_for_next(NULL);
    STAILQ_INIT(&rpc->finished);
    pthread_mutex_init(&rpc->lock, NULL);
    uv_async_init(loop, &rpc->wake, on_finished);
    rpc->wake.data = rpc;
    if (pthread_create(&rpc->drainer, NULL, drain_queue, rpc) != 0)
        abort(); /* as when memory runs out, and as gRPC does for its own threads */
    return rpc;
}

static void on_closed(uv_handle_t *wake)
{
    sl_rpc *rpc = wake->data;
    on_finished(&rpc->wake);
    grpc_completion_queue_destroy(rpc->queue);
    pthread_mutex_destroy(&rpc->lock);
    free(rpc);
    grpc_shutdown_blocking();
}

void sl_rpc_close(sl_rpc *rpc)
{
    if (!rpc)
        return;
    /* A cancelled call finishes without the server's help, so this does not wait for one. */
    grpc_completion_queue_shutdown(rpc->queue);
    pthread_join(rpc->drainer, NULL);
    uv_close((uv_handle_t *)&rpc->wake, on_closed);
}

sl_channel *sl_channel_new(const char *target)
{
    grpc_arg options[] = {
        /* In the shared pool, a new channel would inherit an old one's reconnect back-off. */
        {GRPC_ARG_INTEGER, GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, .value.integer = 1},
        {GRPC_ARG_INTEGER, GRPC_ARG_ENABLE_HTTP_PROXY, .value.integer = 0},
        {GRPC_ARG_INTEGER, GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH,
         .value.integer = SL_RPC_MAX_REPLY_BYTES},
        /* Some servers refuse a socket's path as the :authority. */
        {GRPC_ARG_STRING, GRPC_ARG_DEFAULT_AUTHORITY, .value.string = "localhost"},
    };
    grpc_channel_credentials *none = grpc_insecure_credentials_create();
    sl_channel *channel =
        grpc_channel_create(target, none, &(grpc_channel_args){SL_COUNT(options), options});
    grpc_channel_credentials_release(none);
    return channel;
}

void sl_channel_free(sl_channel *channel)
{
    if (channel)
        grpc_channel_destroy(channel);
}

bool sl_channel_connected(sl_channel *channel)
{
    return grpc_channel_check_connectivity_state(channel, false) == GRPC_CHANNEL_READY;
}

sl_rpc_call *sl_rpc_start(sl_rpc *rpc, sl_channel *channel, const char *path, const sl_buf *request,
                          int64_t timeout_ms, sl_rpc_cb *cb, void *userdata)
{
    gpr_timespec deadline =
        gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_millis(timeout_ms, GPR_TIMESPAN));
    grpc_slice method = grpc_slice_from_copied_string(path);
    grpc_slice bytes = grpc_slice_from_copied_buffer(sl_buf_text(request), request->length);

    sl_rpc_call *call = sl_alloc(sizeof *call);
    *call = (sl_rpc_call){
        .call = grpc_channel_create_call(channel, NULL, GRPC_PROPAGATE_DEFAULTS, rpc->queue, method,
                                         NULL, deadline, NULL),
        .cb = cb,
        .userdata = userdata,
        .request = grpc_raw_byte_buffer_create(&bytes, 1),
    };
    grpc_slice_unref(method);
    grpc_slice_unref(bytes);

    const grpc_op batch[] = {
        {GRPC_OP_SEND_INITIAL_METADATA},
        {GRPC_OP_SEND_MESSAGE, .data.send_message = {call->request}},
        {GRPC_OP_SEND_CLOSE_FROM_CLIENT},
        {GRPC_OP_RECV_INITIAL_METADATA, .data.recv_initial_metadata = {&call->headers}},
        {GRPC_OP_RECV_MESSAGE, .data.recv_message = {&call->reply}},
        {GRPC_OP_RECV_STATUS_ON_CLIENT,
         .data.recv_status_on_client = {&call->trailers, &call->status, &call->details}},
    };
    HAND_OVER(call);
    if (grpc_call_start_batch(call->call, batch, SL_COUNT(batch), call, NULL) != GRPC_CALL_OK)
        abort(); /* only a malformed batch is refused */
    return call;
}

void sl_rpc_cancel(sl_rpc_call *call)
{
    if (!call)
        return;
    call->cb = NULL;
    grpc_call_cancel(call->call, NULL);
}

const char *sl_rpc_status_name(grpc_status_code status)
{
    static const char *const names[] = {
        "OK",
        "CANCELLED",
        "UNKNOWN",
        "INVALID_ARGUMENT",
        "DEADLINE_EXCEEDED",
        "NOT_FOUND",
        "ALREADY_EXISTS",
        "PERMISSION_DENIED",
        "RESOURCE_EXHAUSTED",
        "FAILED_PRECONDITION",
        "ABORTED",
        "OUT_OF_RANGE",
        "UNIMPLEMENTED",
        "INTERNAL",
        "UNAVAILABLE",
        "DATA_LOSS",
        "UNAUTHENTICATED",
    };
    return names[(size_t)status < SL_COUNT(names) ? status : GRPC_STATUS_UNKNOWN];
}
