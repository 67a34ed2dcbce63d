/* kinds.h: the kinds that the simulated API server serves. */
#pragma once

#include <jansson.h>

#include "api/kind.h"

typedef struct sim_kind {
    const sl_kind *kind;
    bool has_generation;
    bool has_status; /* as a subresource, whatever a planner's sl_kind says */
} sim_kind;

extern const sl_kind sim_kind_job;
/* What the traffic scenario's router changes. */
extern const sl_kind sim_kind_route;

/* By its name, as in "ReplicaSet"; NULL if it is not served. */
const sim_kind *sim_kind_named(const char *name);

/* The answer to /version, /apis, or the path of a group's version. */
json_t *sim_discovery(sl_arena *arena, const char *path);
