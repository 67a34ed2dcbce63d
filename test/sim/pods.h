/* pods.h: the pods of ReplicaSets, which are only counts here. They start, stop, and may fail after
 * they were ready. */
#pragma once

#include "world.h"

#define SIM_NEVER INT64_MAX

/* Takes the status of a ReplicaSet one step nearer to its spec. Returns how long its pods still
 * need before the next step, or 0. */
int64_t sim_pods_run(world *w, const json_t *set);

/* Some or all pods of one ReplicaSet, if any has pods, stop being ready for that long. */
void sim_pods_fail(world *w, int64_t ms);
/* Whether that has ever happened to this ReplicaSet. */
bool sim_pods_have_failed(const world *w, const json_t *set);
/* When the ReplicaSet lost the pods that it still lacks to such a failure, or 0. */
int64_t sim_pods_down_since(const world *w, const json_t *set);

/* The pods that are available, and that the ReplicaSet has not been told to remove. */
int64_t sim_serving(const json_t *set);
/* The same, with those whose failure had not reached the controller when it planned. */
int64_t sim_serving_as_known(const world *w, const json_t *set, int64_t planned_ms);
