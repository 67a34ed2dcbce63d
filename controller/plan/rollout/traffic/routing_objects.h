/* routing_objects.h: finding the objects that a router has named. */
#pragma once

#include "base/error.h"
#include "pass/pass.h"

#define ROLLOUT_MAX_ROUTING_OBJECTS 64

typedef struct rollout_routing_object {
    sl_ref ref;
    const sl_object *object; /* NULL if it does not exist */
    bool created;            /* by the router */
} rollout_routing_object;

typedef SL_LIST(rollout_routing_object) rollout_routing_objects;

/* From a list of plugin.proto's ObjectRef. Fails with -EINPROGRESS during discovery, -EAGAIN if a
 * kind cannot be read, and otherwise if an object is missing or is not for routers. */
int rollout_routing_objects_find(sl_pass *pass, const json_t *refs, rollout_routing_objects *ret,
                                 sl_error *err);

/* To and from a list that a Rollout stores, which needs neither the router nor discovery. Reading
 * fails with -EAGAIN, and then gives the objects of the kinds that can be read. */
json_t *rollout_routing_objects_store(sl_pass *pass, rollout_routing_objects objects);
int rollout_routing_objects_load(sl_pass *pass, const json_t *stored, rollout_routing_objects *out,
                                 sl_error *err);

/* The one of that kind, namespace and name, in whatever version. */
const rollout_routing_object *rollout_routing_object_named(rollout_routing_objects objects,
                                                           const char *kind, const char *namespace,
                                                           const char *name);
