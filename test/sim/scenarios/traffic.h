/* traffic.h: what the people, the router and the proxy of the traffic scenario share. */
#pragma once

#include <inttypes.h>

#include "api/argo.h"
#include "api/kinds.h"
#include "api/meta.h"
#include "base/text.h"
#include "pods.h"
#include "scenarios/parts.h"

#define NAME "cart"
#define ROUTER "acme/router"
#define STABLE_SERVICE "cart-stable" /* also ping, and a blue-green's active one */
#define CANARY_SERVICE "cart-canary" /* also pong, and the preview */

typedef enum traffic_mode {
    BY_SERVICES,
    BY_HASH,
    PING_PONG,
    EXTERNAL, /* by Services, with a router that changes the Route by itself */
    BLUE_GREEN,
    TRAFFIC_MODES,
} traffic_mode;

/* A version of the Route or of a Service. The proxy may use it until a while after `until_ms`. */
typedef struct sighted {
    const char *name;     /* NULL for the Route */
    const json_t *object; /* NULL for a Service that has been deleted */
    int64_t until_ms;
} sighted;

typedef struct traffic {
    traffic_mode mode;
    bool dynamic;
    int64_t total;
    int images;
    int64_t least_replicas; /* that the spec has had since the Rollout was last at rest */
    bool scaled_by_hand;    /* some step has been a setCanaryScale */
    bool forced;            /* a person has skipped steps, or gone back */
    bool aborted;           /* a person's last word was abort */
    bool routing;           /* the external router is writing */
    bool recreating;        /* a person has deleted the Rollout, and its pods go with it */
    int64_t sequence;       /* the highest that the external router has seen */
    SL_LIST(sighted) versions;
} traffic;

static inline json_t *rollout_of(world *w)
{
    return sim_get(w, &sl_kind_rollout, NAME);
}

static inline json_t *route_of(world *w)
{
    return sim_get(w, &sim_kind_route, NAME);
}

/* Of the Rollout or of one of its Experiments. */
static inline const json_t *set_with(world *w, const char *hash)
{
    sl_objects sets = sim_owned(w, NULL, &sl_kind_replica_set);
    SL_EACH (set, sets)
        if (hash && sl_equal(sl_label(set->json, SL_HASH_LABEL), hash))
            return set->json;
    return NULL;
}

static inline const json_t *stable_set(world *w)
{
    return set_with(w, sl_json_str(rollout_of(w), "status", "stableRS"));
}

/* A "-bad" image fails its analyses, and a "-stuck" one never starts. */
static inline bool has_fate(const json_t *holder, const char *fate)
{
    return sl_ends_with(sim_image_of(holder), fate);
}

/* The Route at first: {backends: [{name, weight, hash}], rules: [{name, to}]}. */
json_t *traffic_route_new(world *w);
sl_reply traffic_router_serve(world *w, const sl_plugin_call *call);

/* Promise 11, for a proxy that sees the Route and each Service up to 2 s late, and each by itself.
 */
void traffic_check_proxy(world *w, const sim_change *change);
/* Fails unless every request now goes to the stable pods. */
void traffic_check_home(world *w, const char *when);
