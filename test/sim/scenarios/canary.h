/* canary.h: what the people of the canary scenario and its checks share. */
#pragma once

#include <inttypes.h>

#include "api/meta.h"
#include "base/text.h"
#include "scenarios/parts.h"

#define NAME "cart"
#define PLUGIN "acme/check"
#define HASH_LABEL "rollouts-pod-template-hash"
#define UNSUPPORTED "trafficRouting"

typedef struct canary {
    int64_t surge_percent, unavailable; /* the latter is a count */
    int images;
    /* The versions that the controller may be acting on: the last that it wrote, and all since. */
    SL_LIST(const json_t *) current;

    bool aborted;       /* a person's last word was abort */
    bool abort_ordered; /* the abort that stands is a person's */
    bool promoted;      /* a person has promoted since the current step began, */
    bool resumed;       /* and at a moment when it was paused there */
    bool robbed;        /* a person has deleted a ReplicaSet, with its pods */
    int64_t attempt_ms; /* when the steps last started from the first */
    int64_t step_ms;    /* when the current step began */
    json_t *passes;     /* by "HASH STEP": when its plugin passed, or its analysis that did began */
} canary;

static inline json_t *rollout_of(world *w)
{
    return sim_get(w, &sl_kind_rollout, NAME);
}

static inline sl_objects owned(world *w, const sl_kind *kind)
{
    return sim_owned(w, rollout_of(w), kind);
}

static inline const json_t *set_with(world *w, const char *hash)
{
    sl_objects sets = owned(w, &sl_kind_replica_set);
    SL_EACH (set, sets)
        if (sl_equal(sl_label(set->json, HASH_LABEL), hash))
            return set->json;
    return NULL;
}

static inline const json_t *stable_set(world *w)
{
    return set_with(w, sl_json_str(rollout_of(w), "status", "stableRS"));
}

/* An image's name tells its fate: a "-bad" one fails its steps, and a "-stuck" one never starts. */
static inline bool is_bad(const json_t *holder)
{
    return sl_ends_with(sim_image_of(holder), "-bad");
}

static inline bool runs(const json_t *holder)
{
    return !sl_ends_with(sim_image_of(holder), "-stuck");
}

static inline bool is_invalid(const json_t *rollout)
{
    return sl_json_at(sim_canary_of(rollout), UNSUPPORTED);
}

static inline const char *pass_key(world *w, const char *hash, int64_t index)
{
    return sim_text(w, "%s %" PRId64, hash, index);
}

void canary_check(world *w, const sim_change *change);
void canary_check_hung(world *w);
void canary_check_end(world *w);
