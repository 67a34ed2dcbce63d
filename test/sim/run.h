/* run.h: one simulated run: a first release, a storm of faults and meddling, the end, silence. */
#pragma once

#include "base/error.h"
#include "scenario.h"

typedef struct sim_options {
    const sim_scenario *scenario;
    uint64_t seed;
    bool faults;
    int64_t crash_at; /* the moment, from 1, at which the controller crashes; 0 for none */
    bool verbose;
    FILE *recording;             /* optional: gets each request that reaches the API server */
    struct sim_samples *samples; /* optional */
} sim_options;

/* Returns the number of moments at which it could have crashed, or fails with what went wrong. Adds
 * the faults that struck to `counts`. */
int64_t sim_run(const sim_options *options, int64_t counts[SIM_FAULT_COUNT], sl_error *err);
