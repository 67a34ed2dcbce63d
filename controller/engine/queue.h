/* queue.h: which object is planned next.
 *
 * Objects wait in subqueues that take turns, and a subqueue waits while a few of its objects are
 * writing. More writes would only wait inside the server, growing stale, whereas an object that
 * waits unplanned folds all the changes that it meets meanwhile into one pass.
 *
 * Each planner has a subqueue, so a set never waits behind its own thousand Applications. One more
 * is for the objects whose write has just stalled, as in a slow admission webhook: they hold up
 * only each other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "base/arena.h"

#define SL_WRITERS_PER_SUBQUEUE 8

typedef struct sl_subqueue sl_subqueue;

/* Starts as {0}. */
typedef struct sl_queue {
    SL_LIST(sl_subqueue *) subqueues;
    size_t served;  /* which subqueue went last */
    size_t waiting; /* in all of them */
    sl_arena arena;
} sl_queue;

/* An object's standing in the queue. */
typedef struct sl_queue_item {
    void *holder;
    const void *group; /* the objects of a group share a subqueue */

    bool slow;
    int64_t written_ms;
    sl_subqueue *waits_in, *writes_in;
    TAILQ_ENTRY(sl_queue_item) link;
} sl_queue_item;

void sl_queue_done(sl_queue *queue);

/* Joining twice, or leaving twice, does nothing. */
void sl_queue_join(sl_queue *queue, sl_queue_item *item, int64_t now_ms);
void sl_queue_leave(sl_queue *queue, sl_queue_item *item);
/* Takes the next item out and returns its holder, or NULL if none may go now. */
void *sl_queue_next(sl_queue *queue);

/* Call these when a write is sent, when it has taken too long, and when it is answered. */
void sl_queue_writing(sl_queue *queue, sl_queue_item *item);
void sl_queue_stalled(sl_queue *queue, sl_queue_item *item);
void sl_queue_written(sl_queue_item *item, bool stalled, int64_t now_ms);
