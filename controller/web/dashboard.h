/* dashboard.h: the routes of `sluice dashboard`. The page's files are in web/dashboard/.
 *
 * They act with the caller's credentials, so all but those files demand a token that only the URL
 * printed in the caller's terminal has. Another site cannot read it, nor send its header. */
#pragma once

#include <jansson.h>

#include "web/server.h"

/* `object` is "KIND/NAME". */
typedef struct sl_dashboard {
    const char *token;
    /* Sets *ret to a new reference: the object's status tree, or with NULL the overview. */
    int (*fetch_tree)(const char *namespace, const char *object, json_t **ret, sl_error *err,
                      void *userdata);
    /* The query has `namespace`, `object` and `verb`: "promote", "abort" or "retry". A promotion
     * adds the members of its node's `promotion`. */
    int (*command)(sl_web_request *request, sl_error *err, void *userdata);
    void *userdata;
} sl_dashboard;

/* Borrows the dashboard for as long as the server runs. */
void sl_dashboard_serve(sl_dashboard *dashboard, sl_server *server, sl_arena *arena);
