/* requests.h: the requests that `sluice plugin` makes up in place of a real release, for
 * each kind of plugin. Results live in the driver's arena. */
#pragma once

#include "cli/plugin/driver.h"

/* How one piece of work goes for a kind of plugin. */
typedef struct sl_driver_flow {
    const char *work;            /* for messages: "step", "measurement" */
    const char *resource_kind;   /* of the example object */
    const char *continue_method; /* follows a RUNNING reply */
    const char *abort_method;    /* NULL if the work cannot be undone */
    const char *reason_field;    /* says why the work is stopped; NULL if requests have none */
    void (*fill_first)(sl_driver *driver, json_t *request, const char *id);
    void (*fill_next)(sl_driver *driver, json_t *request, const sl_reply *reply);
    bool outlives_errors; /* the work is still under way after an error */
    bool fills_config;    /* its config may name outputs and Secrets */
} sl_driver_flow;

const sl_driver_flow *sl_driver_flow_of(const sl_plugin_kind *kind);

/* Asks Validate about a config, which may be NULL. *ret_refusal gets the problems that would hold a
 * release, in one line, or NULL. */
const sl_reply *sl_driver_validate(sl_driver *driver, const sl_plugin_kind *kind, json_t *config,
                                   const char **ret_refusal);

/* Fills in what the kind's config may name. Call it once before the kind's first request. */
int sl_driver_prepare(sl_driver *driver, const sl_plugin_kind *kind, sl_error *err);

/* The first request of a piece of work. Each has an id of its own. */
json_t *sl_driver_request(sl_driver *driver, const sl_plugin_kind *kind);
/* A copy of the request with the reply's state, as the controller would send it next. */
json_t *sl_driver_follow(sl_driver *driver, const sl_plugin_kind *kind, json_t *request,
                         const sl_reply *reply);
/* A copy of the request that says why the work is stopped, if the kind has a field for that. */
json_t *sl_driver_with_reason(sl_driver *driver, const sl_plugin_kind *kind, json_t *request,
                              const char *reason);
