/* status.h: what the plugins tell their operator. */
#pragma once

#include "base/arena.h"

/* Its text is lent until the loop runs again. */
typedef struct sl_plugin_status {
    const char *name, *kind;
    const char *state;          /* docs/plugins.md lists them */
    const char *type, *version; /* of the version that serves; NULL until it has said */
    const char *last_error;     /* redacted; NULL if there has been none */
    int64_t last_error_ms;      /* when it first came; may be 0 */
} sl_plugin_status;

typedef SL_LIST(sl_plugin_status) sl_plugin_statuses;

/* Both are optional, and must not call the plugins. */
typedef struct sl_plugin_observer {
    /* A status may have changed. */
    void (*changed)(void *userdata);
    /* For an event on the ConfigMap. */
    void (*warn)(const char *reason, const char *message, void *userdata);
    void *userdata;
} sl_plugin_observer;
