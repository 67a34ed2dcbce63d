/* app.h: what the steps of one pass over an Application share.
 *
 * A step that needs an answer from the destination asks for it, notes here that it is missing, and
 * goes on as if there were nothing. So one pass asks all that it can, and only the steps that act
 * or write need to check. */
#pragma once

#include "api/argo.h"
#include "base/json.h"
#include "plan/application/project.h"
#include "plan/application/spec.h"

typedef struct app_context {
    sl_pass *pass;
    json_t *next;         /* the Application as this pass will leave it */
    json_t *status;       /* of `next` */
    const char *instance; /* its name in tracking ids */
    app_spec spec;
    sl_project project;
    const sl_known_cluster *cluster;
    sl_map resources; /* for resource.c */

    bool discovering;        /* what the destination serves is not yet known */
    bool busy;               /* a call to it is under way */
    const char *unreachable; /* why it cannot be read */
} app_context;

/* Starts on pass->self, with the spec, the project and the cluster still to be read. */
app_context *app_open(sl_pass *pass) SL_NONNULL;

/* Whether "not found" may be untrue in this pass, so that nothing may be concluded or done. */
bool app_view_incomplete(const app_context *app);

/* Sets a condition, or with NULL clears it. */
void app_condition(app_context *app, const char *type, const char *message);

typedef enum app_request {
    APP_REQUEST_REFRESH,
    APP_REQUEST_OPERATION,
    APP_REQUEST_DELETION,
    APP_REQUEST_KINDS,
} app_request;

/* When this process first saw the request with this value; 0 for NULL, which forgets it. */
int64_t app_first_seen(app_context *app, app_request request, const json_t *value);

/* A call to the destination. NULL, and `busy`, until it is answered. One that met a conflict is
 * made again, so build each pass's request from what that pass sees. */
const sl_reply *app_call(app_context *app, const char *id, sl_request request);
/* Has the calls that are still asked for made again, at that time. */
void app_call_again(app_context *app, int64_t at_ms);
/* When they were last made again; 0 if never. */
int64_t app_round_began(const app_context *app);

/* Writes what differs between `next` and the Application, in one patch. */
void app_write(app_context *app);
