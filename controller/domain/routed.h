/* routed.h: what Rollouts note on the objects that route their traffic.
 *
 * Each router of each Rollout has one annotation there, its mark, which is a JSON object. Its
 * member `edits` holds all that the router has changed (lang/edits.h). plan/rollout/traffic/marks.h
 * has the other members. */
#pragma once

#include "base/json.h"

#define SL_ROUTED_PREFIX "sluice.dev/routed-"
/* On a Rollout: the objects that it may have marked. */
#define SL_ROUTING_ANNOTATION "sluice.dev/routing"
/* On a Rollout, while its deletion would leave one of them to be put back. */
#define SL_TRAFFIC_FINALIZER "sluice.dev/traffic"

/* Whether a router may have objects of that kind: Ingresses, Gateway API's kinds, and custom
 * resources other than Argo's and Sluice's. The controller reads and writes with its own rights, so
 * a router must not reach Secrets, roles, workloads or releases. */
bool sl_is_routing_kind(const char *api_version, const char *kind);

bool sl_is_routed(const json_t *live);

/* A copy of the manifest with the edits of every Rollout that routes `live`. */
json_t *sl_routed_overlay(sl_arena *arena, const json_t *live, const json_t *manifest);
