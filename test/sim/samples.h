/* samples.h: states that runs pass through, saved as seeds for test/fuzz/targets/planners.c, which
 * describes the format. So the fuzzer always starts from what today's planners store. */
#pragma once

#include "world.h"

/* The caller sets the folder, which must exist, and releases `seen`. */
typedef struct sim_samples {
    const char *folder;
    sl_map seen;
} sim_samples;

/* Saves the changed object and those around it, unless one like it has been saved. */
void sim_sample(world *w, const sim_change *change);
