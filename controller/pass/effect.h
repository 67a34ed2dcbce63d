/* effect.h: what a planner can have done, as plain data. pass/pass.h says when it is done. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "api/kind.h"

typedef enum sl_verb {
    SL_GET,
    SL_CREATE, /* ref.name is not part of the path, unless there is a subresource */
    SL_REPLACE,
    SL_MERGE,      /* a JSON merge patch */
    SL_JSON_PATCH, /* RFC 6902; a failed `test` counts as a conflict */
    SL_APPLY,      /* server-side and forced */
    SL_DELETE,     /* the body is DeleteOptions */
} sl_verb;

/* A request to a cluster. The reply to one that changes an object also reaches the cache. */
typedef struct sl_request {
    sl_verb verb;
    sl_ref ref;
    const char *subresource; /* "status", "scale", "eviction" */
    const char *path;        /* instead of ref's own, as for discovery; ref.kind may then be NULL */
    json_t *query;           /* an object of strings, not yet escaped */
    json_t *body;
    const char *manager; /* fieldManager; "sluice" unless it is given */
    bool dry_run;
    bool managed_fields; /* the reply keeps them; only for a read or a dry run */
    size_t
        group; /* of a write, set by sl_write(): 0 if it is required, else its independent group */
} sl_request;

/* A call to a plugin. Both messages are plugin.proto's, in the JSON form that plugin/message.h
 * describes: fields named as in the protocol, enums by name, and defaults left out.
 *
 * The reply has been checked: its phase is known, its text is UTF-8, its JSON parses and its sizes
 * are within the limits. requeue_after_ms and resume_after_ms have had the plugin's default and
 * minimum applied, and UNIMPLEMENTED from an optional method has become success. A call fails with
 * -SL_EDISABLED if the plugin is disabled, -ENOENT if none of that name is configured, -EPERM if
 * the resource's namespace may not use it, and another code for everything else;
 * sl_reply.backoff_ms is then its errorBackoff. */
typedef struct sl_plugin_call {
    const char *plugin;
    const char *method; /* "StepPlugin/Run", "MetricPlugin/Resume" */
    json_t *request;
    /* An array of strings, redacted from the reply and from the plugin's output. Give them in the
     * same order with each call, and state that held one comes back whole (plugin/state.h). An
     * output that holds one is also in the reply's `masked_outputs`, as base/mask.h has it. */
    json_t *secrets;
    const char *service; /* only with SL_INIT_PLUGIN: the kind of plugin, such as "StepPlugin" */
} sl_plugin_call;

#define SL_INIT_PLUGIN "Plugin/InitPlugin"
#define SL_STEP_SERVICE "StepPlugin"
#define SL_METRIC_SERVICE "MetricPlugin"
#define SL_ROUTER_SERVICE "RouterPlugin"
/* The member that planners add to a step's state when they store it. A reply cannot have it. */
#define SL_STEP_RECORD "sluice.dev/step"
/* Of a step's log, in a reply and in the status. */
#define SL_STEP_LOG_LINES 20

/* What a plugin's entry in the ConfigMap tells planners. */
typedef struct sl_plugin_policy {
    int64_t cleanup_timeout_ms;
    bool cleanup_on_delete;
    int code; /* 0, or how a call would fail: -ENOENT, -EPERM or -SL_EDISABLED */
    const char *error;
    bool bundled; /* it is the program that comes with Sluice */
} sl_plugin_policy;

#define SL_DEFAULT_CLEANUP_TIMEOUT_MS (INT64_C(60) * 60 * 1000)

/* Blocking work for the pool; source/job.h is the other side. */
typedef struct sl_job {
    const char *name;  /* its row in engine/job_table.c */
    const char *host;  /* the jobs of one host share a cap and a back-off */
    const char *topic; /* optional: a webhook that names it makes the result stale at once */
    json_t *input;     /* may hold credentials: it is never logged */
    bool urgent;       /* set for a pass that has called sl_hurry_jobs() */
    bool background;   /* as its call has it */
} sl_job;

typedef struct sl_reply {
    /* 0, or a negative errno. From a cluster: -ENOENT (404), -EEXIST, -ESTALE (a conflict),
     * -EACCES (401, 403), -EINVAL (400, 422), -EAGAIN (429), -ETIMEDOUT, or -EIO. */
    int code;
    const char *error;   /* when code is negative: why, in the other side's words */
    json_t *body;        /* when it is 0 */
    int64_t started_ms;  /* the reply reflects everything that happened before this */
    int64_t answered_ms; /* when it came, which may be long before a pass can store it */
    int64_t backoff_ms;  /* from a plugin: the longest wait between calls that err */
    /* From a lookup that failed: its last reply that succeeded, or NULL. */
    const struct sl_reply *last_good;
    bool unauthenticated; /* -EACCES is for the login, and says nothing of rights */
} sl_reply;

/* Something that takes time, and outlives the pass that asks for it. */
typedef struct sl_async_call {
    const char *id;
    bool shared;        /* a lookup rather than a call */
    int64_t max_age_ms; /* of a lookup's result; 0 for ever */
    enum {
        SL_CALL_CLUSTER,
        SL_CALL_PLUGIN,
        SL_CALL_JOB
    } target;
    union {
        sl_request request;
        sl_plugin_call plugin_call;
        sl_job job;
    };
    bool background; /* no release waits for it; set by the scheduler */
} sl_async_call;

typedef enum sl_severity {
    SL_NORMAL,
    SL_WARNING,
} sl_severity;

typedef struct sl_event {
    sl_severity severity;
    const char *reason, *message;
    /* The independent write that it reports, counted from 1; 0 if it follows the required ones. */
    size_t after_write;
} sl_event;
