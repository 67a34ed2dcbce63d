/* One thread drains the completion queue and owns every rpc. It lends an rpc to a handler's
 * thread between the request's arrival and the reply's departure. There is no pool, because any
 * bound on it would let hung calls starve the rest. */
#include "rpc.h"

#include <grpc/byte_buffer_reader.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "methods.h"

#define MAX_REQUEST_BYTES (64 << 20)

#ifdef __SANITIZE_THREAD__
/* An rpc comes back from its handler through gRPC's queue, where the sanitizer cannot follow. */
#include <sanitizer/tsan_interface.h>
#define RETURN_RPC __tsan_release
#define RECLAIM_RPC __tsan_acquire
#else
#define RETURN_RPC (void)
#define RECLAIM_RPC (void)
#endif

struct sluice__server {
    const sluice_plugin *plugin;
    grpc_server *grpc;
    grpc_completion_queue *queue;
    pthread_t thread;
    size_t n_rpcs; /* counting the one that waits for the next call */
};

typedef struct rpc rpc;

/* A completion queue tag. */
typedef struct event {
    rpc *rpc;
    void (*handle)(rpc *r, bool ok);
} event;

struct rpc {
    sluice__server *server;
    event progress; /* accepted, then received, then sent */
    event closed;
    int n_open; /* how many of those two have yet to end */

    grpc_call *grpc;
    grpc_call_details details;
    grpc_metadata_array metadata;
    grpc_byte_buffer *request;
    grpc_byte_buffer *response;
    int cancelled;

    const sluice__method *method;
    bool has_thread;
    pthread_t thread;
    sluice_call call;
};

static void rpc_free(rpc *r)
{
    if (r->grpc) {
        sluice__call_done(&r->call);
        grpc_call_unref(r->grpc);
    }
    grpc_byte_buffer_destroy(r->request);
    grpc_byte_buffer_destroy(r->response);
    grpc_call_details_destroy(&r->details);
    grpc_metadata_array_destroy(&r->metadata);
    r->server->n_rpcs--;
    free(r);
}

static void rpc_release(rpc *r)
{
    if (--r->n_open == 0)
        rpc_free(r);
}

/* gRPC refuses an operation only when it is misused. A failed one completes like any other. */
static void require_started(grpc_call_error error)
{
    if (error != GRPC_CALL_OK) {
        (void)fprintf(stderr, "gRPC: %s\n", grpc_call_error_to_string(error));
        abort();
    }
}

static void on_sent(rpc *r, bool ok)
{
    (void)ok;
    if (r->has_thread)
        pthread_join(r->thread, NULL);
    rpc_release(r);
}

/* The response is sent only with GRPC_STATUS_OK, and the call's message only without. */
static void send_reply(rpc *r, grpc_status_code code, grpc_slice response)
{
    bool ok = code == GRPC_STATUS_OK;
    /* The message travels as a header, and clients refuse more than 8 KiB of those. */
    grpc_slice message =
        grpc_slice_from_copied_buffer(r->call.message, ok ? 0 : strnlen(r->call.message, 2048));
    r->response = grpc_raw_byte_buffer_create(&response, 1);

    const grpc_op ops[] = {
        {.op = GRPC_OP_SEND_INITIAL_METADATA},
        {.op = GRPC_OP_SEND_STATUS_FROM_SERVER,
         .data.send_status_from_server = {.status = code, .status_details = &message}},
        {.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = r->response},
    };
    r->progress.handle = on_sent;
    RETURN_RPC(&r->progress);
    require_started(grpc_call_start_batch(r->grpc, ops, ok ? 3 : 2, &r->progress, NULL));
    grpc_slice_unref(message);
}

static void refuse(rpc *r, grpc_status_code code, const char *why)
{
    sluice_reply_error(&r->call, "%s", why);
    send_reply(r, code, grpc_empty_slice());
}

static void *run_handler(void *arg)
{
    rpc *r = arg;
    grpc_byte_buffer_reader reader;
    if (!grpc_byte_buffer_reader_init(&reader, r->request)) {
        refuse(r, GRPC_STATUS_INVALID_ARGUMENT, "cannot read the request");
        return NULL;
    }
    grpc_slice request = grpc_byte_buffer_reader_readall(&reader);
    grpc_byte_buffer_reader_destroy(&reader);

    grpc_slice response = grpc_empty_slice();
    grpc_status_code code = sluice__method_invoke(r->method, &r->call, request, &response);
    send_reply(r, code, response);
    grpc_slice_unref(response);
    grpc_slice_unref(request);
    return NULL;
}

static void on_received(rpc *r, bool ok)
{
    static const char serving[] = {0x08, 0x01}; /* HealthCheckResponse{status: SERVING} */

    r->method = sluice__method_find(r->server->plugin, r->details.method);
    if (!ok || !r->request) {
        refuse(r, GRPC_STATUS_INVALID_ARGUMENT, "the call has no request");
    } else if (grpc_slice_str_cmp(r->details.method, "/grpc.health.v1.Health/Check") == 0) {
        send_reply(r, GRPC_STATUS_OK, grpc_slice_from_static_buffer(serving, sizeof serving));
    } else if (!r->method) {
        refuse(r, GRPC_STATUS_UNIMPLEMENTED, "the plugin has no handler for this call");
    } else {
        r->has_thread = pthread_create(&r->thread, NULL, run_handler, r) == 0;
        if (!r->has_thread)
            refuse(r, GRPC_STATUS_RESOURCE_EXHAUSTED, "the plugin cannot start another thread");
    }
}

static void on_closed(rpc *r, bool ok)
{
    if (!ok || r->cancelled)
        sluice__call_cancel(&r->call);
    rpc_release(r);
}

static int32_t ms_until(gpr_timespec deadline)
{
    return gpr_time_to_millis(gpr_time_sub(deadline, gpr_now(deadline.clock_type)));
}

static void await_call(sluice__server *server);

static void on_accepted(rpc *r, bool ok)
{
    if (!ok) { /* the server is stopping */
        rpc_free(r);
        return;
    }
    await_call(r->server);
    sluice__call_init(&r->call, r->server->plugin, ms_until(r->details.deadline));

    const grpc_op watch = {.op = GRPC_OP_RECV_CLOSE_ON_SERVER,
                           .data.recv_close_on_server.cancelled = &r->cancelled};
    const grpc_op receive = {.op = GRPC_OP_RECV_MESSAGE,
                             .data.recv_message.recv_message = &r->request};
    r->n_open = 2;
    r->progress.handle = on_received;
    require_started(grpc_call_start_batch(r->grpc, &watch, 1, &r->closed, NULL));
    require_started(grpc_call_start_batch(r->grpc, &receive, 1, &r->progress, NULL));
}

static void await_call(sluice__server *server)
{
    rpc *r = sluice__calloc(1, sizeof *r);
    r->server = server;
    r->progress = (event){r, on_accepted};
    r->closed = (event){r, on_closed};
    grpc_call_details_init(&r->details);
    grpc_metadata_array_init(&r->metadata);
    server->n_rpcs++;
    require_started(grpc_server_request_call(server->grpc, &r->grpc, &r->details, &r->metadata,
                                             server->queue, server->queue, &r->progress));
}

static grpc_event next_event(sluice__server *server)
{
    return grpc_completion_queue_next(server->queue, gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
}

static void *drain_queue(void *arg)
{
    sluice__server *server = arg;
    bool stopped = false;

    await_call(server);
    while (!stopped || server->n_rpcs > 0) {
        grpc_event completion = next_event(server);
        if (completion.tag == server) {
            stopped = true;
        } else {
            RECLAIM_RPC(completion.tag);
            const event *e = completion.tag;
            e->handle(e->rpc, completion.success);
        }
    }
    return NULL;
}

static void server_free(sluice__server *server)
{
    grpc_server_destroy(server->grpc);
    grpc_completion_queue_shutdown(server->queue);
    while (next_event(server).type != GRPC_QUEUE_SHUTDOWN)
        continue;
    grpc_completion_queue_destroy(server->queue);
    grpc_shutdown();
    free(server);
}

static bool listen_on(sluice__server *server, const char *socket_path)
{
    char *address = NULL;
    if (asprintf(&address, "unix:%s", socket_path) < 0)
        return false;
    grpc_server_credentials *credentials = grpc_insecure_server_credentials_create();
    bool listening = grpc_server_add_http2_port(server->grpc, address, credentials) != 0;
    grpc_server_credentials_release(credentials);
    free(address);
    return listening;
}

sluice__server *sluice__server_start(const sluice_plugin *plugin, const char *socket_path)
{
    grpc_arg limit = {.type = GRPC_ARG_INTEGER,
                      .key = (char *)GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH,
                      .value.integer = MAX_REQUEST_BYTES};

    grpc_init();
    sluice__server *server = sluice__calloc(1, sizeof *server);
    server->plugin = plugin;
    server->queue = grpc_completion_queue_create_for_next(NULL);
    server->grpc = grpc_server_create(&(grpc_channel_args){.num_args = 1, .args = &limit}, NULL);
    grpc_server_register_completion_queue(server->grpc, server->queue, NULL);
    if (!listen_on(server, socket_path)) {
        server_free(server);
        return NULL;
    }

    grpc_server_start(server->grpc);
    if (pthread_create(&server->thread, NULL, drain_queue, server) != 0)
        sluice__must(NULL);
    return server;
}

bool sluice__server_stop(sluice__server *server, int grace_seconds)
{
    grpc_server_shutdown_and_notify(server->grpc, server->queue, server);
    grpc_server_cancel_all_calls(server->grpc);

    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += grace_seconds;
    if (pthread_timedjoin_np(server->thread, NULL, &limit) != 0)
        return false;
    server_free(server);
    return true;
}
