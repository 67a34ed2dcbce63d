/* canary_spec.h: spec.strategy.canary. Only the canary's own files read it. */
#pragma once

#include "plan/rollout/spec.h"

typedef struct rollout_canary_spec {
    sl_int_or_percent max_surge, max_unavailable;
    sl_int_or_percent threshold; /* of canary pods that must be available to move on */
    bool has_threshold;
    sl_field *analysis; /* in the background; NULL if there is none */
    size_t starting_step;
    const char *canary_service, *stable_service;
    json_t *canary_metadata, *stable_metadata;
} rollout_canary_spec;

extern const sl_step_type rollout_set_weight_step;

/* Leaves a rollout_canary_spec in spec->strategy_spec. */
void rollout_canary_parse(sl_field *canary, rollout_spec *spec);
