/* traffic_text.h: a canary's weights and routes, in words. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* The weight that stands for all of the Rollout's traffic. */
int64_t sl_traffic_max_weight(const json_t *rollout);
/* "2.5%" */
const char *sl_traffic_percent(sl_arena *arena, const json_t *rollout, int64_t weight);

/* The end of a status message from "router NAME: " on, or NULL. */
const char *sl_router_words_in(const char *message);
/* Whether those words tell of a fault. A router also speaks while it only waits for its proxies. */
bool sl_router_is_at_fault(const char *message);

/* Which requests a setHeaderRoute or setMirrorRoute step routes; NULL if it takes its route away.
 */
const char *sl_traffic_route_text(sl_arena *arena, const json_t *step);
