/* rest.h: how a request is written in HTTP, and what the server's answer means. */
#pragma once

#include "base/buf.h"
#include "pass/effect.h"

typedef struct sl_rest_request {
    const char *method;
    const char *target; /* the path and the query */
    const char *content_type, *accept;
    const char *body;
    bool changes; /* it is neither a read nor a dry run */
    bool json_patch, managed_fields;
    const json_t *secrets; /* optional: the credentials that were sent, to keep out of errors */
} sl_rest_request;

/* The result lives in the arena, and shares nothing with the request. */
sl_rest_request sl_rest_encode(sl_arena *arena, const sl_request *request);

/* The reply lives in the arena. */
sl_reply sl_rest_decode(sl_arena *arena, const sl_rest_request *request, long status,
                        const sl_buf *body);
