/* dashboard.h: how `sluice dashboard` is served. The page's files are in web/dashboard/.
 *
 * Its calls act with the caller's credentials, so all but those files demand a token that only the
 * URL printed in the caller's terminal has. Another site cannot read it, nor send its header. */
#pragma once

#include <jansson.h>

#include "web/server.h"

/* Takes its arguments from the query. It may set *ret to a new reference, which is the answer. */
typedef int sl_dashboard_fn(sl_web_request *request, json_t **ret, sl_error *err, void *userdata);

typedef struct sl_dashboard_call {
    const char *method, *path;
    sl_dashboard_fn *fn;
} sl_dashboard_call;

typedef struct sl_dashboard {
    const char *token;
    const sl_dashboard_call *calls; /* up to one with no method */
    void *userdata;
} sl_dashboard;

/* Borrows the dashboard and the arena for as long as the server runs. */
void sl_dashboard_serve(const sl_dashboard *dashboard, sl_server *server, sl_arena *arena);
