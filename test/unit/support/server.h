/* server.h: a small HTTP server on loopback, for what a real one cannot be made to answer. */
#pragma once

#include "base/buf.h"

typedef struct server server;

/* Runs on the server's thread, with the request as it came. It writes the response with
 * server_respond(), or nothing to leave the request unanswered. */
typedef void server_fn(const char *request, sl_buf *response);

server *server_start(server_fn *answer);
void server_stop(server **pointer);
#define SERVER(name, answer) SL_CLEANUP(server_stop) server *(name) = server_start(answer)

/* "http://127.0.0.1:PORT" */
const char *server_url(const server *s);
/* `headers` is "", or lines that each end in CRLF. */
void server_respond(sl_buf *response, int status, const char *headers, const char *body);
