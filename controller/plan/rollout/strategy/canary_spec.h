/* canary_spec.h: spec.strategy.canary. Only the canary's own files read it. */
#pragma once

#include "plan/rollout/observed.h"

typedef struct rollout_canary_spec {
    sl_int_or_percent max_surge, max_unavailable;
    sl_int_or_percent threshold; /* of canary pods that must be available to move on */
    bool has_threshold;
    sl_field *analysis; /* in the background; NULL if there is none */
    size_t starting_step;
    const char *canary_service, *stable_service;
    json_t *canary_metadata, *stable_metadata;
    bool dynamic_stable_scale;
    int64_t min_pods; /* of a ReplicaSet that has any */
} rollout_canary_spec;

static inline const rollout_canary_spec *rollout_canary_of(const rollout_observed *seen)
{
    return seen->spec.strategy_spec;
}

/* Leaves a rollout_canary_spec in spec->strategy_spec. */
void rollout_canary_parse(sl_field *canary, rollout_spec *spec);
