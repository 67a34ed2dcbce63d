/* rpc.h: unary gRPC calls, bytes in and bytes out, on a libuv loop. One thread waits on the
 * completion queue and hands what finishes to the loop. Loop thread only. */
#pragma once

#include <grpc/status.h>
#include <stdbool.h>
#include <uv.h>

#include "base/buf.h"

#define SL_RPC_MAX_REPLY_BYTES (4 * SL_MIB)

typedef struct sl_rpc sl_rpc;
typedef struct sl_rpc_call sl_rpc_call;
typedef struct grpc_channel sl_channel;

/* Starts gRPC and its threads. */
sl_rpc *sl_rpc_new(uv_loop_t *loop);
/* Every call must have ended or been cancelled, and every channel be freed. Accepts NULL. */
void sl_rpc_close(sl_rpc *rpc);

/* The target is "unix:PATH", "ipv4:ADDRESS:PORT" or "ipv6:...". A channel connects at its first
 * call, and shares nothing with other channels. It needs an open sl_rpc. */
sl_channel *sl_channel_new(const char *target);
/* Accepts NULL. */
void sl_channel_free(sl_channel *channel);
bool sl_channel_connected(sl_channel *channel);

typedef struct sl_rpc_result {
    grpc_status_code status;
    const char *details; /* as it came: maybe not UTF-8 */
    sl_buf reply;
} sl_rpc_result;

/* The result is lent. */
typedef void sl_rpc_cb(const sl_rpc_result *result, void *userdata);

/* path is "/package.Service/Method". cb runs exactly once, later, unless the call is cancelled
 * first; the handle is valid until then. */
sl_rpc_call *sl_rpc_start(sl_rpc *rpc, sl_channel *channel, const char *path, const sl_buf *request,
                          int64_t timeout_ms, sl_rpc_cb *cb, void *userdata);
/* The server sees the cancellation. Accepts NULL. */
void sl_rpc_cancel(sl_rpc_call *call);

/* "UNAVAILABLE" */
const char *sl_rpc_status_name(grpc_status_code status);
