/* marks.h: writing a routing object. Each write also sets the router's mark on it
 * (domain/routed.h), so the way back is stored by the very write that takes the way out. A mark
 * has:
 *
 *     rollout       "namespace/name", for people
 *     sequence      the split that the object has. A new one makes a late write of the last fail.
 *     destinations  that split's Services and hashes
 *     experiments   its experiments, and `routes` the names of its routes, for a later removal
 *     edits         all that the router has changed
 *     back          the edits that return all traffic to the stable destination */
#pragma once

#include "plan/rollout/traffic/routing_objects.h"

typedef struct rollout_route_write {
    sl_ref ref;
    const sl_object *object; /* NULL to create it */
    json_t *body;            /* the patch or the new object; NULL to delete */
} rollout_route_write;

typedef SL_LIST(rollout_route_write) rollout_route_writes;

/* The writes of one router. */
typedef struct rollout_marker {
    sl_pass *pass;
    const char *router;
    rollout_route_writes *writes;
} rollout_marker;

/* NULL if the object is missing or has none. */
json_t *rollout_mark_of(const rollout_marker *marker, const rollout_routing_object *object);

/* What a router may change of an object: its labels, its annotations less all marks, and its
 * members other than metadata and status. */
json_t *rollout_routed_content(sl_pass *pass, const json_t *object);

/* A sentence if `wanted` would take another Rollout's hash out of the object; else NULL. */
const char *rollout_mark_rival(const rollout_marker *marker, const rollout_routing_object *object,
                               json_t *wanted);

/* Gives the object the content `wanted`. `back` is its content after an abort, or NULL if that is
 * the same. `stamp` has the mark's members that tell of the split. Returns whether it takes a
 * write. */
bool rollout_mark_route(const rollout_marker *marker, const rollout_routing_object *object,
                        json_t *wanted, json_t *back, const json_t *stamp);
/* The same for an object that has a mark, by its way back. */
bool rollout_mark_go_back(const rollout_marker *marker, const rollout_routing_object *object,
                          const json_t *stamp);
/* Hands the object back with all traffic on the stable destination, and no hash or mark. One that
 * the Rollout owns is deleted. Returns whether it takes a write. */
bool rollout_mark_release(const rollout_marker *marker, const rollout_routing_object *object);

void rollout_route_writes_list(sl_pass *pass, rollout_route_writes writes);
