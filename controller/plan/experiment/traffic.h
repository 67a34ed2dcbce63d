/* traffic.h: what the status of an Experiment's Rollout says about the traffic of its templates. */
#pragma once

#include "plan/experiment/context.h"

/* Whether the routers send requests to the template. */
bool experiment_traffic_has_come(const experiment_context *ex, const experiment_template *template);
/* Whether the Rollout wants them to. */
bool experiment_traffic_is_wanted(const experiment_context *ex,
                                  const experiment_template *template);
/* Whether it is certain that they do not. */
bool experiment_traffic_has_left(const experiment_context *ex, const experiment_template *template);

/* Held while a route may name one of the Services, which the garbage collector would delete at
 * once. */
#define EXPERIMENT_FINALIZER "sluice.dev/experiment-traffic"

/* Adds the finalizer. Call it before the status write, which lets the Rollout route to a Service.
 */
void experiment_guard_deletion(const experiment_context *ex);
/* Takes it away once the Services are gone, as an independent write. */
void experiment_allow_deletion(const experiment_context *ex);
