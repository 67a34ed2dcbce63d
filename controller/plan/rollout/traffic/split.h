/* split.h: how a canary's traffic is divided, as its status stores it. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

typedef struct rollout_destination {
    const char *service, *hash;
    int64_t weight;
} rollout_destination;

typedef SL_LIST(rollout_destination) rollout_destinations;
