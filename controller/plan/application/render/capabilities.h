/* capabilities.h: the version and the kinds of an Application's destination, for Helm's
 * .Capabilities. The list is whole or it is not given, since a chart leaves out the objects whose
 * kind it does not find, and a sync would prune them. */
#pragma once

#include "plan/application/app.h"

typedef struct app_capabilities {
    json_t *json;      /* {kubeVersion, apiVersions}: the last whole list, or NULL if none yet */
    bool current;      /* it is as new as was asked for */
    const char *error; /* why it is not, if a request has failed */
} app_capabilities;

/* Lists the kinds again when the server's groups or version change, and when the last list is from
 * before `not_before_ms`. */
app_capabilities app_capabilities_get(app_context *app, int64_t not_before_ms);
