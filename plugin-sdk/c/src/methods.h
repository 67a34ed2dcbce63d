/* methods.h: turns the bytes of a request into a handler's arguments, and its reply into bytes. */
#pragma once

#include <grpc/slice.h>
#include <grpc/status.h>

#include "call.h"

typedef struct sluice__method sluice__method;

/* The method with this gRPC path, or NULL if the plugin does not serve it. */
const sluice__method *sluice__method_find(const sluice_plugin *plugin, grpc_slice path);

/* Runs the handler, and so may block. With GRPC_STATUS_OK the caller owns *ret_response.
 * With any other status, the call's message says why. */
grpc_status_code sluice__method_invoke(const sluice__method *method, sluice_call *call,
                                       grpc_slice request, grpc_slice *ret_response);
