/* server.h: a small HTTP server on the libuv loop. Handlers run on the loop's thread, so they may
 * read the cache, and must not block. */
#pragma once

#include <uv.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

typedef struct sl_server sl_server;

typedef struct sl_web_request {
    const char *method, *path;
    sl_buf body;
    sl_arena arena; /* lasts until the handler returns */
    struct MHD_Connection *connection;
} sl_web_request;

/* Both lend, and give NULL when absent. */
const char *sl_web_header(const sl_web_request *request, const char *name);
const char *sl_web_query(const sl_web_request *request, const char *name);

typedef struct sl_web_response {
    unsigned status;            /* 200 unless the handler changes it */
    const char *content_type;   /* text/plain unless the handler changes it */
    const char *const *headers; /* optional: names and values in turn, then NULL */
    sl_buf body;
} sl_web_response;

typedef void sl_web_handler(sl_web_request *request, sl_web_response *response, void *userdata);

typedef struct sl_web_route {
    const char *method, *path; /* GET also answers HEAD */
    sl_web_handler *handler;
    void *userdata;
    size_t max_body_bytes; /* a larger request gets 413 */
} sl_web_route;

/* Listens on "HOST:PORT". No host means every address, and port 0 any free one. */
int sl_server_new(uv_loop_t *loop, const char *address, sl_server **ret, sl_error *err);
/* Accepts NULL. */
void sl_server_close(sl_server *server);

/* The strings are borrowed. */
void sl_server_route(sl_server *server, sl_web_route route);
/* The "HOST:PORT" that it listens on. */
const char *sl_server_address(const sl_server *server);
