/* health.h: whether an object does its job, in its controller's own words where it has any. */
#pragma once

#include "plan/application/resource.h"

/* From the best to the worst. */
typedef enum sl_health_status {
    SL_HEALTH_NONE, /* its kind has no such thing */
    SL_HEALTHY,
    SL_SUSPENDED,
    SL_PROGRESSING,
    SL_MISSING,
    SL_DEGRADED,
    SL_HEALTH_UNKNOWN,
} sl_health_status;

typedef struct sl_health {
    sl_health_status status;
    const char *message; /* may be NULL */
} sl_health;

/* "Healthy"; NULL for SL_HEALTH_NONE. */
const char *sl_health_name(sl_health_status status);

/* From the object alone. */
sl_health sl_health_of(sl_arena *arena, const json_t *object);

/* With what only the rest of the destination can tell. It may take a call. */
sl_health sl_resource_health(sl_app *app, const sl_resource *resource);
