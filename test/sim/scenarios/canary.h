/* canary.h: what the people of the canary scenario and its checks share. */
#pragma once

#include <inttypes.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "pods.h"
#include "scenarios/parts.h"

#define NAME "cart"
#define PLUGIN "acme/check"
#define STABLE_SERVICE "cart-stable"
#define CANARY_SERVICE "cart-canary"
#define ARGO_LEASE "argo-rollouts-controller-lock"
#define BACKGROUND_METRIC "latency"
#define BACKGROUND_INTERVAL_MS (2 * SL_SECOND)
#define UNSUPPORTED "trafficRouting"

typedef struct canary {
    int64_t surge_percent, unavailable; /* the latter is a count */
    bool has_background, has_services, has_workload;
    int images;
    const char *image;     /* of the workload, while a person has deleted it */
    int64_t turns_bad_ms;  /* when the background metric does so for a "-sour" image */
    int64_t argo_since_ms; /* when Argo took its Lease */
    /* The versions that the controller may be acting on: the last that it wrote, and all since. */
    SL_LIST(const json_t *) current;

    json_t *left;        /* the images that a person has rolled back from, and not retried since */
    const char *back_to; /* the image of a person's rollback, until it is the stable one */

    bool aborted;       /* a person's last word was abort */
    bool abort_ordered; /* the abort that stands is a person's */
    bool promoted;      /* a person has promoted since the current step began, */
    bool resumed;       /* and at a moment when it was paused there */
    bool robbed;        /* a person has deleted a ReplicaSet, with its pods */
    int64_t attempt_ms; /* when the steps last started from the first */
    int64_t step_ms;    /* when the current step began */
    int64_t watched_ms; /* when the background analysis was first due, or last found all well */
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
        if (sl_equal(sl_label(set->json, SL_HASH_LABEL), hash))
            return set->json;
    return NULL;
}

static inline const json_t *stable_set(world *w)
{
    return set_with(w, sl_json_str(rollout_of(w), "status", "stableRS"));
}

static inline const json_t *current_set(world *w)
{
    return set_with(w, sl_json_str(rollout_of(w), "status", "currentPodHash"));
}

/* What has the pod template. NULL while the workload is deleted. */
static inline const json_t *holder_of(world *w)
{
    return sim_template_holder(w, rollout_of(w));
}

static inline const json_t *current_step(const json_t *rollout)
{
    return json_array_get(sl_json_at(sim_canary_of(rollout), "steps"),
                          (size_t)sl_json_int(rollout, "status", "currentStepIndex"));
}

/* The length of a timed pause; 0 for any other step. */
static inline int64_t pause_ms_of(const json_t *step)
{
    int64_t ms = 0;
    sl_duration_parse(sl_or(sl_json_str(step, "pause", "duration"), "0s"), &ms, NULL);
    return ms;
}

/* An image's name tells its fate: a "-bad" one fails its steps, a "-stuck" one never starts, and a
 * "-sour" one passes its steps while its background metric turns bad at some time. */
static inline bool is_bad(const json_t *holder)
{
    return sl_ends_with(sim_image_of(holder), "-bad");
}

static inline bool has_turned_bad(world *w, const json_t *holder)
{
    return sl_ends_with(sim_image_of(holder), "-sour") &&
           w->now_ms >= ((const canary *)w->state)->turns_bad_ms;
}

static inline bool runs(const json_t *holder)
{
    return !sl_ends_with(sim_image_of(holder), "-stuck");
}

static inline bool is_left(world *w, const json_t *holder)
{
    return sl_json_at(((const canary *)w->state)->left, sl_or(sim_image_of(holder), ""));
}

static inline bool is_invalid(const json_t *rollout)
{
    return sl_json_at(sim_canary_of(rollout), UNSUPPORTED);
}

static inline const char *pass_key(world *w, const char *hash, int64_t index)
{
    return sim_text(w, "%s %" PRId64, hash, index);
}

void canary_check_services(world *w, const sim_change *change);
void canary_check_services_at_rest(world *w);
void canary_check(world *w, const sim_change *change);
void canary_check_abort(world *w);
void canary_check_end(world *w);
