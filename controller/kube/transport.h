/* transport.h: curl transfers on the libuv loop. The transfers of one transport share a connection.
 * Loop thread only. */
#pragma once

#include <curl/curl.h>
#include <uv.h>

#include "base/buf.h"

typedef struct sl_transport sl_transport;
typedef struct sl_transfer sl_transfer;

/* Callbacks run from the loop, never from inside curl, so they may start and cancel transfers. */
typedef struct sl_transfer_handler {
    /* Optional. More of the body has come; it may consume some. */
    void (*data)(CURL *curl, sl_buf *body, void *userdata);
    /* Exactly once, unless the transfer is cancelled. code is 0 if the server answered in full;
     * else -ECONNRESET if the connection or the stream was closed under the request, -ETIMEDOUT,
     * -E2BIG or -EIO, with the reason in `why`. */
    void (*done)(CURL *curl, int code, const char *why, const sl_buf *body, void *userdata);
} sl_transfer_handler;

sl_transport *sl_transport_new(uv_loop_t *loop);
/* Cancel its transfers first. */
void sl_transport_close(sl_transport *transport);

size_t sl_transport_load(const sl_transport *transport);

/* Fails every transfer and drops the connection. Otherwise curl would go on using a connection that
 * has died silently. A timeout also does this. */
void sl_transport_reset(sl_transport *transport);

/* Takes over curl and headers. */
sl_transfer *sl_transfer_start(sl_transport *transport, CURL *curl, struct curl_slist *headers,
                               int64_t timeout_ms, const sl_transfer_handler *handler,
                               void *userdata);
void sl_transfer_cancel(sl_transfer *transfer);
