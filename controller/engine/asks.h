/* asks.h: the asks that planners hold, in flight or answered. model/pass.h gives their rules. An
 * ask starts with its first holder and ends with its last. Loop thread only. */
#pragma once

#include "base/map.h"
#include "engine/jobs.h"
#include "kube/cache.h"
#include "model/pass.h"
#include "plugin/plugins.h"

typedef struct sl_asks {
    uv_loop_t *loop;
    sl_cache *cache;
    sl_plugins *plugins;
    sl_jobs *jobs;
    void (*wake)(void *holder); /* one of its asks has a new answer */

    sl_map by_id;
    uint64_t answers; /* how many have changed so far */
} sl_asks;

/* All the asks of one holder. Starts as {0}. */
typedef struct sl_holds {
    struct sl_hold *items;
    size_t count;
} sl_holds;

/* All holds must have been released. */
void sl_asks_done(sl_asks *asks);

/* Lent until the loop runs again; NULL if there is no answer yet. */
const sl_answer *sl_asks_answer(const sl_asks *asks, const void *holder, const sl_ask *what);

/* Replaces the holder's asks; a count of 0 releases them. `planned_at` is asks->answers as it was
 * when these were planned: the holder is woken if one has been answered since. */
void sl_asks_hold(sl_asks *asks, sl_holds *holds, void *holder, const sl_ask *wanted, size_t count,
                  uint64_t planned_at);

/* Repeats the lookups whose job has this topic, now and a second later. Returns how many. */
size_t sl_asks_refresh(sl_asks *asks, const char *topic);
