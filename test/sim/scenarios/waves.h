/* waves.h: what the people of the waves and story scenarios and their checks share. */
#pragma once

#include <inttypes.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "scenarios/parts.h"

#define NAME "web"
#define GATE "acme/gate"
#define WAVES 3
#define MAX_VARIANTS 16
#define SOAK_MS (3 * SL_SECOND)

static const struct {
    const char *name;
    int wave;
} apps[] = {{"a", 0}, {"b1", 1}, {"b2", 1}, {"c", 2}};
#define APPS SL_COUNT(apps)

/* A commit or a version of the chart. Its number is the image that it renders. */
typedef struct variant {
    enum {
        GOOD,
        FAILS_CANARY,
        FAILS_GATE,
        FAILS_TO_RENDER,
    } fate;
    size_t victim;            /* the app, or the wave, where it fails */
    int64_t healthy_ms[APPS]; /* when each was first Healthy on it */
    bool gate_passed[WAVES];
    bool excused; /* from its gates: it is a set's first, or a person has promoted it */
    bool untried; /* its victim was first deployed with it, which runs no canary */
    bool aborted; /* and neither promoted nor retried since */
} variant;

typedef struct waves {
    bool from_chart, stages_specs, rolls_back;
    int64_t head;
    variant variants[MAX_VARIANTS];
    bool paused;
    struct {
        int64_t last, newest; /* variants that it has been given */
        bool in_flight;       /* it has not been Healthy since it was given the last */
        bool recreated;       /* so it began again with a first revision, which has no steps */
    } rollouts[APPS];
} waves;

static inline size_t index_of(const char *name)
{
    size_t app = 0;
    while (app < APPS && !sl_equal(apps[app].name, name))
        app++;
    return app;
}

static inline json_t *rollout_of(world *w, size_t app)
{
    return sim_get(w, &sl_kind_rollout, apps[app].name);
}

static inline int64_t variant_of(const json_t *rollout)
{
    return sim_variant(sim_image_of(rollout));
}

static inline json_t *release_in(const json_t *set)
{
    return sl_json_at(set, "status", "release");
}

static inline json_t *set_of(world *w)
{
    return sim_get(w, &sl_kind_application_set, NAME);
}

static inline int64_t released_variant(const json_t *release)
{
    return sim_variant(sl_json_str(json_array_get(sl_json_at(release, "versions"), 0), "revision"));
}

void waves_check(world *w, const sim_change *change);
void waves_check_end(world *w);
