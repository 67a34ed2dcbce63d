/* waves.h: what the people of the waves and story scenarios and their checks share. */
#pragma once

#include <inttypes.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "scenarios/parts.h"

#define NAME "web"
#define GATE "acme/gate"
#define MAX_WAVES 3
#define MAX_APPS 7
#define MAX_VARIANTS 16
#define SOAK_MS (3 * SL_SECOND)

/* A commit or a version of the chart. Its number is the image that it renders. */
typedef struct variant {
    enum {
        GOOD,
        FAILS_CANARY,
        FAILS_GATE,
        FAILS_TO_RENDER,
    } fate;
    size_t victim;                /* the app, or the wave, where it fails */
    int64_t startup_ms;           /* of its pods */
    int64_t healthy_ms[MAX_APPS]; /* when each was first Healthy on it */
    bool gate_passed[MAX_WAVES];
    bool nothing_behind[MAX_WAVES]; /* that gate, at some time since it was pushed */
    bool promoted;                  /* by a person, past some gate */
    bool untried; /* its victim was first deployed with it, which runs no canary */
    bool aborted; /* and neither promoted nor retried since */
    enum {
        NOT_LEFT,
        BEING_LEFT, /* a person's rollback from it has begun */
        LEFT,       /* and has ended; until a retry, or a rollback to it */
    } left;
    bool edit_left; /* a person went back from an edit beside it, to the variant itself */
} variant;

typedef struct wave {
    size_t size, cap;
    const char *max_update; /* the YAML that gives that cap */
} wave;

/* An Application, and the Rollout that it deploys under the same name. */
typedef struct member {
    const char *name;
    size_t wave;
    int64_t last, newest; /* variants that it has been given */
    bool in_flight;       /* it has not been Healthy since its last update or repair */
    bool deleted;         /* its Application has been, since its last update */
    bool recreated;       /* so it began again with a first revision, which has no steps */
} member;

typedef struct waves {
    bool from_chart, stages_specs, rolls_back, preserves_resources;
    enum {
        LAST_WAVE_WORKS,
        LAST_WAVE_IS_MANUAL, /* its maxUpdate is 0, and nobody syncs it */
        LAST_WAVE_IS_BROKEN, /* its pods never start */
    } last_wave;
    size_t wave_count, app_count;
    wave wave[MAX_WAVES];
    member apps[MAX_APPS];

    int64_t head;
    variant variants[MAX_VARIANTS];
    bool paused;
    const char *rollback_to; /* the id that a person has asked for, until that rollback begins */
} waves;

/* app_count if there is none of that name. */
static inline size_t index_of(const waves *self, const char *name)
{
    size_t app = 0;
    while (app < self->app_count && !sl_equal(self->apps[app].name, name))
        app++;
    return app;
}

static inline size_t count_in_flight(const waves *self, size_t index)
{
    size_t count = 0;
    for (size_t app = 0; app < self->app_count; app++)
        count += self->apps[app].wave == index && self->apps[app].in_flight;
    return count;
}

static inline bool may_skip_gate(const variant *subject, size_t index)
{
    return subject->promoted || subject->nothing_behind[index];
}

static inline json_t *rollout_of(world *w, size_t app)
{
    return sim_get(w, &sl_kind_rollout, ((const waves *)w->state)->apps[app].name);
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

/* Call it when a variant is pushed. */
void waves_note_unprotected(world *w);
void waves_check(world *w, const sim_change *change);
void waves_check_end(world *w);
