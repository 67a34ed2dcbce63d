/* queue.h: which object is planned next.
 *
 * Objects wait in lines that take turns, and a line waits while a few of its objects are writing.
 * More writes would only wait inside the server, growing stale, whereas an object that waits
 * unplanned folds all the changes that it meets meanwhile into one pass.
 *
 * Each planner has a line, so a set never waits behind its own thousand Applications. One more is
 * for the objects whose write has just stalled, as in a slow admission webhook: they hold up only
 * each other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "base/arena.h"

#define SL_WRITERS_PER_LINE 8

typedef struct sl_line sl_line;

/* Starts as {0}. */
typedef struct sl_queue {
    SL_LIST(sl_line *) lines;
    size_t served;  /* which line went last */
    size_t waiting; /* in all of them */
    sl_arena arena;
} sl_queue;

/* An object's standing in the queue. */
typedef struct sl_ticket {
    void *holder;
    const void *group; /* the objects of a group share a line */

    bool slow;
    int64_t written_ms;
    sl_line *waits_in, *writes_in;
    TAILQ_ENTRY(sl_ticket) link;
} sl_ticket;

void sl_queue_done(sl_queue *queue);

/* Both do nothing if it is so already. */
void sl_queue_join(sl_queue *queue, sl_ticket *ticket, int64_t now_ms);
void sl_queue_leave(sl_queue *queue, sl_ticket *ticket);
/* Takes the next ticket out and returns its holder, or NULL if none may go now. */
void *sl_queue_next(sl_queue *queue, int64_t now_ms);

/* A write leaves, perhaps takes too long, and is answered. */
void sl_queue_writing(sl_queue *queue, sl_ticket *ticket);
void sl_queue_stalled(sl_queue *queue, sl_ticket *ticket);
void sl_queue_written(sl_ticket *ticket, bool stalled, int64_t now_ms);

/* Whether the ticket's line has lately had to wait for its writers. */
bool sl_queue_busy(sl_queue *queue, const sl_ticket *ticket, int64_t now_ms);
