#include "kube/lanes.h"

#include "base/alloc.h"
#include "base/clock.h"

/* A stalled request does not count against its lane's width, until the lane has this many times its
 * width in flight. */
#define OVERBOOKING 4

static const size_t lane_width[SL_LANE_COUNT] = {
    [SL_LANE_WRITES] = 32, [SL_LANE_CALLS] = 8,          [SL_LANE_LISTS] = 4,
    [SL_LANE_EVENTS] = 1,  [SL_LANE_WATCHES] = SIZE_MAX, [SL_LANE_BACKGROUND] = 4,
};

void sl_lanes_init(sl_lanes *lanes)
{
    *lanes = (sl_lanes){0};
    for (size_t lane = 0; lane < SL_LANE_COUNT; lane++)
        for (size_t place = 0; place < SL_PLACE_COUNT; place++)
            TAILQ_INIT(&lanes->queues[lane].at[place]);
}

void sl_lanes_done(sl_lanes *lanes)
{
    sl_map_done(&lanes->pauses, free);
}

static void put_last(sl_lanes *lanes, sl_lane_item *item, sl_lane_place place)
{
    sl_lane_queue *queue = &lanes->queues[item->lane];
    item->place = place;
    TAILQ_INSERT_TAIL(&queue->at[place], item, link);
    queue->load++;
    queue->in_flight += place == SL_PLACE_IN_FLIGHT;
}

void sl_lanes_join(sl_lanes *lanes, sl_lane_item *item)
{
    put_last(lanes, item, SL_PLACE_QUEUED);
}

void sl_lanes_leave(sl_lanes *lanes, sl_lane_item *item)
{
    sl_lane_queue *queue = &lanes->queues[item->lane];
    TAILQ_REMOVE(&queue->at[item->place], item, link);
    queue->load--;
    queue->in_flight -= item->place == SL_PLACE_IN_FLIGHT;
}

void sl_lanes_sent(sl_lanes *lanes, sl_lane_item *item)
{
    sl_lanes_leave(lanes, item);
    put_last(lanes, item, SL_PLACE_IN_FLIGHT);
    item->stalls_at_ms = sl_monotonic_ms() + SL_STALL_MS;
}

void sl_lanes_landed(sl_lanes *lanes, sl_lane_item *item)
{
    sl_lane_queue *queue = &lanes->queues[item->lane];
    sl_lanes_leave(lanes, item);
    item->place = SL_PLACE_QUEUED;
    TAILQ_INSERT_HEAD(&queue->at[SL_PLACE_QUEUED], item, link);
    queue->load++;
}

sl_lane_item *sl_lanes_first(const sl_lanes *lanes)
{
    for (size_t lane = 0; lane < SL_LANE_COUNT; lane++)
        for (size_t place = SL_PLACE_COUNT; place-- > 0;)
            if (!TAILQ_EMPTY(&lanes->queues[lane].at[place]))
                return TAILQ_FIRST(&lanes->queues[lane].at[place]);
    return NULL;
}

/* ---- Pauses. */

void sl_lanes_pause(sl_lanes *lanes, const char *kind, int64_t wait_ms)
{
    int64_t *until_ms = sl_map_get(&lanes->pauses, kind);
    if (!until_ms) {
        until_ms = sl_alloc(sizeof *until_ms);
        sl_map_put(&lanes->pauses, kind, until_ms);
    }
    *until_ms = SL_MAX(*until_ms, sl_monotonic_ms() + wait_ms);
}

/* Puts the paused items back at the head of their queue. fill_lane() sorts them again. */
static void requeue_paused(sl_lane_queue *queue)
{
    sl_lane_item *item;
    TAILQ_FOREACH (item, &queue->at[SL_PLACE_PAUSED], link)
        item->place = SL_PLACE_QUEUED;
    TAILQ_CONCAT(&queue->at[SL_PLACE_PAUSED], &queue->at[SL_PLACE_QUEUED], link);
    TAILQ_CONCAT(&queue->at[SL_PLACE_QUEUED], &queue->at[SL_PLACE_PAUSED], link);
}

/* Ends the pauses that are over. Returns how long until the next one is, or INT64_MAX. */
static int64_t end_pauses(sl_lanes *lanes)
{
    int64_t next_ms = INT64_MAX;
    bool any_ended = false;
    SL_MAP_EACH (pause, &lanes->pauses) {
        int64_t left_ms = *(int64_t *)pause->value - sl_monotonic_ms();
        if (left_ms > 0) {
            next_ms = SL_MIN(next_ms, left_ms);
        } else {
            free(sl_map_remove(&lanes->pauses, pause->key));
            any_ended = true;
        }
    }
    for (size_t lane = 0; any_ended && lane < SL_LANE_COUNT; lane++)
        requeue_paused(&lanes->queues[lane]);
    return next_ms;
}

/* ---- Launching. */

/* How long until the lane may send another request, if none of those in flight ends sooner. */
static int64_t wait_for_place_ms(const sl_lane_queue *queue, size_t width)
{
    if (queue->in_flight < width)
        return 0;
    if (queue->in_flight / OVERBOOKING >= width)
        return INT64_MAX;
    const sl_lane_item *oldest_placed = TAILQ_FIRST(&queue->at[SL_PLACE_IN_FLIGHT]);
    for (size_t i = width; i < queue->in_flight; i++)
        oldest_placed = TAILQ_NEXT(oldest_placed, link);
    return oldest_placed->stalls_at_ms - sl_monotonic_ms();
}

static int64_t fill_lane(sl_lanes *lanes, size_t lane, sl_launch_fn *launch)
{
    sl_lane_queue *queue = &lanes->queues[lane];
    for (sl_lane_item *next; (next = TAILQ_FIRST(&queue->at[SL_PLACE_QUEUED]));) {
        if (sl_map_get(&lanes->pauses, next->kind)) {
            sl_lanes_leave(lanes, next);
            put_last(lanes, next, SL_PLACE_PAUSED);
            continue;
        }
        int64_t wait_ms = wait_for_place_ms(queue, lane_width[lane]);
        if (wait_ms > 0)
            return wait_ms;
        if (!launch(next))
            break;
    }
    return INT64_MAX;
}

int64_t sl_lanes_fill(sl_lanes *lanes, sl_launch_fn *launch)
{
    int64_t again_ms = end_pauses(lanes);
    for (size_t lane = 0; lane < SL_LANE_COUNT; lane++) {
        int64_t wait_ms = fill_lane(lanes, lane, launch);
        again_ms = SL_MIN(again_ms, wait_ms);
    }
    return again_ms;
}
