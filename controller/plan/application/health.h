/* health.h: whether an object does its job, in its controller's own words where it has any. */
#pragma once

#include "plan/application/resource.h"

/* From the best to the worst. */
typedef enum app_health_status {
    APP_HEALTH_NONE, /* the object's kind has no health */
    APP_HEALTHY,
    APP_SUSPENDED,
    APP_PROGRESSING,
    APP_MISSING,
    APP_DEGRADED,
    APP_HEALTH_UNKNOWN,
} app_health_status;

typedef struct app_health {
    app_health_status status;
    const char *message; /* may be NULL */
} app_health;

/* "Healthy"; NULL for APP_HEALTH_NONE. */
const char *app_health_name(app_health_status status);

/* The health that the object itself shows. */
app_health app_health_of(sl_arena *arena, const json_t *object);

/* The same, but it also reads related objects, such as a Rollout's workload. It may make a
 * call. */
app_health app_resource_health(app_context *app, const app_resource *resource);
