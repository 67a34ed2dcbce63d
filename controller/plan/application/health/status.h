/* status.h: the health of one object, and the words that the checks share. */
#pragma once

#include "base/json.h"

/* From the best to the worst. */
typedef enum app_health_status {
    APP_HEALTH_NONE, /* the object has no health */
    APP_HEALTHY,
    APP_SUSPENDED,
    APP_PROGRESSING,
    APP_MISSING,
    APP_DEGRADED,
    APP_HEALTH_UNKNOWN,
} app_health_status;

/* How long a fault that usually passes must last before it counts. */
#define APP_GRACE_MS (3 * SL_MINUTE)

typedef struct app_health {
    app_health_status status;
    const char *message; /* may be NULL */

    /* Of a Degraded object; grace.h says what follows from them. */
    int64_t grace_ms;  /* its fault usually passes within this time */
    bool may_be_stale; /* its status need not be about its present spec */
    int64_t since_ms;  /* set by app_apply_grace(), to be stored with the status */
} app_health;

#define APP_UNSEEN_SPEC                                                                            \
    ((app_health){APP_PROGRESSING, "its controller has not seen the new spec yet"})

/* "Healthy"; NULL for APP_HEALTH_NONE. */
const char *app_health_name(app_health_status status);
/* The reverse; APP_HEALTH_NONE for any other text. */
app_health_status app_health_named(const char *name);

/* With the `message`, or else the `reason`, of a condition or status. */
app_health app_health_because(app_health_status status, const json_t *cause);
/* Degraded, if it lasts for APP_GRACE_MS. */
app_health app_passing_fault(const char *message);
/* Progressing: "1 of 3 pods are `what`". */
app_health app_pods_so_far(sl_arena *arena, int64_t count, int64_t total, const char *what);

/* Whether an observedGeneration, which may be a string, is less than the generation. A string
 * that is no number is not. */
bool app_generation_is_behind(const json_t *observed, int64_t generation);
/* Whether the object's status is about an earlier spec. */
bool app_is_unobserved(const json_t *object);
