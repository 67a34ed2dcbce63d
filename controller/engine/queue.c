#include "engine/queue.h"

#include "base/clock.h"

/* How long an object stays in the slow subqueue. It is longer than the back-off of a write that
 * keeps failing. */
#define SLOW_FOR_MS SL_MINUTE

struct sl_subqueue {
    const void *group; /* NULL for the slow ones */
    TAILQ_HEAD(, sl_queue_item) items;
    size_t writers;
};

void sl_queue_done(sl_queue *queue)
{
    sl_arena_done(&queue->arena);
    *queue = (sl_queue){0};
}

static sl_subqueue *subqueue_for(sl_queue *queue, const sl_queue_item *item)
{
    const void *group = item->slow ? NULL : item->group;
    SL_EACH (subqueue, queue->subqueues)
        if ((*subqueue)->group == group)
            return *subqueue;
    sl_subqueue *subqueue = SL_NEW(&queue->arena, sl_subqueue, 1);
    subqueue->group = group;
    TAILQ_INIT(&subqueue->items);
    return *SL_PUSH(&queue->arena, queue->subqueues) = subqueue;
}

void sl_queue_join(sl_queue *queue, sl_queue_item *item, int64_t now_ms)
{
    if (item->waits_in)
        return;
    item->slow &= now_ms - item->written_ms < SLOW_FOR_MS;
    item->waits_in = subqueue_for(queue, item);
    TAILQ_INSERT_TAIL(&item->waits_in->items, item, link);
    queue->waiting++;
}

void sl_queue_leave(sl_queue *queue, sl_queue_item *item)
{
    if (!item->waits_in)
        return;
    TAILQ_REMOVE(&item->waits_in->items, item, link);
    item->waits_in = NULL;
    queue->waiting--;
}

void *sl_queue_next(sl_queue *queue)
{
    for (size_t i = 0; i < queue->subqueues.count; i++) {
        queue->served = (queue->served + 1) % queue->subqueues.count;
        sl_subqueue *subqueue = queue->subqueues.items[queue->served];
        sl_queue_item *first = TAILQ_FIRST(&subqueue->items);
        if (first && subqueue->writers < SL_WRITERS_PER_SUBQUEUE) {
            sl_queue_leave(queue, first);
            return first->holder;
        }
    }
    return NULL;
}

void sl_queue_writing(sl_queue *queue, sl_queue_item *item)
{
    item->writes_in = subqueue_for(queue, item);
    item->writes_in->writers++;
}

void sl_queue_stalled(sl_queue *queue, sl_queue_item *item)
{
    item->writes_in->writers--;
    item->slow = true;
    sl_queue_writing(queue, item);
}

void sl_queue_written(sl_queue_item *item, bool stalled, int64_t now_ms)
{
    if (item->writes_in)
        item->writes_in->writers--;
    item->writes_in = NULL;
    item->slow = stalled;
    item->written_ms = now_ms;
}
