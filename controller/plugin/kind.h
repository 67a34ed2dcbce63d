/* kind.h: the kinds of plugin. A kind is a service of plugin.proto, with its own list in the
 * ConfigMap. Code outside the table never asks which kind it has.
 *
 * A new kind needs an id here, a row in kind.c, its methods in method.c, and a row in each of the
 * tables of cli/plugin/requests.c and cli/plugin/check.c. The build fails if a row is missing, and
 * test_descriptors.c fails if a service or a method is. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

typedef enum sl_plugin_kind_id {
    SL_STEP_PLUGINS,
    SL_METRIC_PLUGINS,
    SL_ROUTER_PLUGINS,
    SL_PLUGIN_KIND_COUNT,
} sl_plugin_kind_id;

typedef struct sl_plugin_kind {
    sl_plugin_kind_id id;
    const char *name;           /* for people, and for --kind: "step" */
    const char *service;        /* in plugin.proto: "StepPlugin" */
    const char *config_key;     /* of its list in the ConfigMap */
    const char *argo_cookie;    /* the value of ARGO_ROLLOUTS_RPC_PLUGIN */
    const char *serves_field;   /* the flag of InitPluginResponse that claims this kind */
    const char *requeue_field;  /* of a RUNNING reply: the time until the next call */
    const char *const *bundled; /* the plugins that need no entry; ends with NULL */
    bool no_scripts;            /* its calls have no form for script:// */
    /* Checks a decoded reply that should hold an outcome, and may fill one in. Returns -ENODATA if
     * it holds none, and -EBADMSG if it holds one that this kind may not give. */
    int (*check_outcome)(json_t *reply, sl_error *err);
} sl_plugin_kind;

/* By id. */
extern const sl_plugin_kind *const sl_plugin_kinds;

#define SL_EACH_PLUGIN_KIND(kind)                                                                  \
    for (const sl_plugin_kind *(kind) = sl_plugin_kinds;                                           \
         (kind) < sl_plugin_kinds + SL_PLUGIN_KIND_COUNT; (kind)++)

/* The file name of a bundled plugin. It is the plugin's own name, unless that cannot be a file's.
 */
const char *sl_bundled_program(const char *name);

/* NULL if no kind has that service. */
const sl_plugin_kind *sl_plugin_kind_of_service(const char *service);
