/* random_values.h: the part of a chart that is not the same from one render to the next, and the
 * checks of promise 10. */
#pragma once

#include "pass/effect.h"
#include "world.h"

typedef struct sim_random_values {
    int64_t variant; /* that the controller last wrote to the ConfigMap `token` */
    const char *token;
    bool released; /* another variant's sync, or another Application, has begun since */
    bool lost;     /* a person has deleted a stored render */
    bool synced;   /* a sync has succeeded since `token` got its variant */
    bool replaced; /* the controller has yet to report on an Application that was made again */
    const char *password; /* of the ConfigMap `login`, once a sync has succeeded with it */
} sim_random_values;

/* Adds two ConfigMaps to a render's result. `token` has a random value. `login` has the value that
 * it looks up, or else a random one. The run fails if the chart is not told of every kind. */
void sim_random_values_render(world *w, const sl_job *job, json_t *result);

/* A person deletes one of the Application's stored renders. */
void sim_random_values_lose(world *w, sim_random_values *self);

/* Call it for every change, in a scenario with one Application. */
void sim_random_values_check(world *w, sim_random_values *self, const sim_change *change);
