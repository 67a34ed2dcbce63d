/* lanes.h: which of a client's requests may be sent next. Each lane keeps its order and a few
 * requests in flight. The requests for a kind that is paused are passed over. */
#pragma once

#include <sys/queue.h>

#include "base/map.h"
#include "kube/client.h"

typedef enum sl_lane_place {
    SL_PLACE_QUEUED,
    SL_PLACE_PAUSED, /* taken from the head of the queue while its kind waits */
    SL_PLACE_IN_FLIGHT,
    SL_PLACE_COUNT,
} sl_lane_place;

/* The caller sets the first two members. */
typedef struct sl_lane_item {
    sl_lane lane;
    const char *kind; /* what a 429 pauses: "apps/v1/replicasets", or else the request's path */
    sl_lane_place place;
    int64_t stalls_at_ms; /* monotonic */
    TAILQ_ENTRY(sl_lane_item) link;
} sl_lane_item;

typedef struct sl_lane_queue {
    TAILQ_HEAD(, sl_lane_item) at[SL_PLACE_COUNT];
    size_t load, in_flight;
} sl_lane_queue;

typedef struct sl_lanes {
    sl_lane_queue queues[SL_LANE_COUNT];
    sl_map pauses; /* by kind: the int64_t monotonic time until which it waits */
} sl_lanes;

void sl_lanes_init(sl_lanes *lanes);
/* Every item must have left. */
void sl_lanes_done(sl_lanes *lanes);

void sl_lanes_join(sl_lanes *lanes, sl_lane_item *item);
void sl_lanes_leave(sl_lanes *lanes, sl_lane_item *item);
void sl_lanes_sent(sl_lanes *lanes, sl_lane_item *item);
/* Puts an item that was in flight back at the head of its queue. */
void sl_lanes_landed(sl_lanes *lanes, sl_lane_item *item);
void sl_lanes_pause(sl_lanes *lanes, const char *kind, int64_t wait_ms);

/* The oldest item of the first lane that has any, or NULL. */
sl_lane_item *sl_lanes_first(const sl_lanes *lanes);

/* Sends the item or has it leave. It returns false if it can do neither yet. */
typedef bool sl_launch_fn(sl_lane_item *item);
/* Launches all that may go now. Returns how long until time alone lets more go, or INT64_MAX. */
int64_t sl_lanes_fill(sl_lanes *lanes, sl_launch_fn *launch);
