/* app.h: what the stages of one pass over an Application share. A stage that needs an answer
 * from the destination makes the call, notes here that the answer is missing, and goes on without
 * it. One pass thus starts all the calls that it can, and only the stages that act or write check
 * for missing answers. */
#pragma once

#include "api/argo.h"
#include "base/json.h"
#include "plan/application/project.h"
#include "plan/application/settings.h"

typedef struct app_context {
    sl_pass *pass;
    json_t *next;         /* the Application as this pass will leave it */
    json_t *status;       /* of `next` */
    const char *instance; /* the Application's name in tracking ids */
    app_spec spec;
    app_settings settings;
    sl_project project;
    const sl_known_cluster *cluster;
    sl_map resources;                /* for resource.c */
    struct app_renders *renders;     /* for render/render.c */
    json_t *stored_entries;          /* for health/grace.c */
    struct app_script_pass *scripts; /* for health/script_runs.c */
    json_t *scaled;                  /* for ignore.c */
    json_t *repair_counts;           /* for repair.c */

    bool preview;            /* the pass is a diff's, and must store nothing */
    bool discovering;        /* what the destination serves is not yet known */
    bool busy;               /* a call to the destination is under way */
    const char *unreachable; /* why the destination cannot be read */
} app_context;

/* Makes the context of pass->self. The caller then reads the spec, the project and the
 * cluster. */
app_context *app_open(sl_pass *pass) SL_NONNULL;

/* Whether "not found" may be untrue in this pass, so that nothing may be concluded or done. */
bool app_view_incomplete(const app_context *app);

/* Sets a condition, or with NULL clears it. */
void app_condition(app_context *app, const char *type, const char *message);

typedef enum app_request {
    APP_REQUEST_REFRESH,
    APP_REQUEST_OPERATION,
    APP_REQUEST_DELETION,
    APP_REQUEST_REFUSED_APPLY,
    APP_REQUEST_KINDS,
} app_request;

/* When this process first saw that request with this value. A NULL value forgets the request,
 * and gives 0. */
int64_t app_first_seen(app_context *app, app_request request, const json_t *value);
/* The value of the refresh annotation, and when it was first seen. NULL and 0 if there is none. */
const json_t *app_refresh_request(const app_context *app);
int64_t app_refresh_since(app_context *app);

/* Calls the destination. Until the answer comes, returns NULL and sets `busy`. A call that met a
 * conflict is made again, so build the request from what the present pass sees. */
const sl_reply *app_call(app_context *app, const char *id, sl_request request);
/* Begins a new round at that time: the calls that passes still make are sent again. */
void app_call_again(app_context *app, int64_t at_ms);
/* When the present round of calls began; 0 for the first. */
int64_t app_round_began(const app_context *app);

/* Writes what differs between `next` and the Application, in one patch. */
void app_write(app_context *app);
