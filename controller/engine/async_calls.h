/* async_calls.h: the calls that planners hold, in flight or answered. pass/pass.h gives their
 * rules. A call starts with its first holder and ends with its last. Loop thread only. */
#pragma once

#include "base/map.h"
#include "engine/jobs.h"
#include "kube/cache.h"
#include "pass/pass.h"
#include "plugin/plugins.h"

typedef struct sl_async_calls {
    uv_loop_t *loop;
    sl_cache *cache;
    sl_plugins *plugins;
    sl_jobs *jobs;
    /* One of the holder's calls has a new answer. `more_to_come` is true of a request to a cluster
     * while others of that holder are unanswered. */
    void (*wake)(void *holder, bool more_to_come);

    sl_map by_id;
    uint64_t answers; /* how many have changed so far */
} sl_async_calls;

/* All the calls of one holder. Starts as {0}. */
typedef struct sl_call_refs {
    struct sl_call_ref *items;
    size_t count;
    size_t unanswered; /* requests to clusters, other than lookups */
} sl_call_refs;

/* Every holder must have released its calls. */
void sl_async_calls_done(sl_async_calls *calls);

/* Lent until the loop runs again; NULL if there is no answer yet. */
const sl_answer *sl_async_calls_answer(const sl_async_calls *calls, const void *holder,
                                       const sl_async_call *what);

/* Replaces the holder's calls; a count of 0 releases them. `planned_at` is calls->answers as it was
 * when these were planned: the holder is woken if one has been answered since. */
void sl_async_calls_replace(sl_async_calls *calls, sl_call_refs *refs, void *holder,
                            const sl_async_call *wanted, size_t count, uint64_t planned_at);

/* Repeats the lookups whose job has this topic, now and a second later. Returns how many. */
size_t sl_async_calls_refresh(sl_async_calls *calls, const char *topic);
