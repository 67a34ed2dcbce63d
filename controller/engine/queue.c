#include "engine/queue.h"

#include "base/clock.h"

#define BUSY_FOR_MS (5 * SL_SECOND)
/* Longer than the back-off of a write that keeps failing. */
#define SLOW_FOR_MS SL_MINUTE

struct sl_line {
    const void *group; /* NULL for the slow ones */
    TAILQ_HEAD(, sl_ticket) tickets;
    size_t writers;
    int64_t busy_until_ms;
};

void sl_queue_done(sl_queue *queue)
{
    sl_arena_done(&queue->arena);
    *queue = (sl_queue){0};
}

static sl_line *line_for(sl_queue *queue, const sl_ticket *ticket)
{
    const void *group = ticket->slow ? NULL : ticket->group;
    SL_EACH (line, queue->lines)
        if ((*line)->group == group)
            return *line;
    sl_line *line = SL_NEW(&queue->arena, sl_line, 1);
    line->group = group;
    TAILQ_INIT(&line->tickets);
    return *SL_PUSH(&queue->arena, queue->lines) = line;
}

void sl_queue_join(sl_queue *queue, sl_ticket *ticket, int64_t now_ms)
{
    if (ticket->waits_in)
        return;
    ticket->slow &= now_ms - ticket->written_ms < SLOW_FOR_MS;
    ticket->waits_in = line_for(queue, ticket);
    TAILQ_INSERT_TAIL(&ticket->waits_in->tickets, ticket, link);
    queue->waiting++;
}

void sl_queue_leave(sl_queue *queue, sl_ticket *ticket)
{
    if (!ticket->waits_in)
        return;
    TAILQ_REMOVE(&ticket->waits_in->tickets, ticket, link);
    ticket->waits_in = NULL;
    queue->waiting--;
}

void *sl_queue_next(sl_queue *queue, int64_t now_ms)
{
    for (size_t i = 0; i < queue->lines.count; i++) {
        queue->served = (queue->served + 1) % queue->lines.count;
        sl_line *line = queue->lines.items[queue->served];
        sl_ticket *first = TAILQ_FIRST(&line->tickets);
        if (first && line->writers < SL_WRITERS_PER_LINE) {
            sl_queue_leave(queue, first);
            return first->holder;
        }
        if (first)
            line->busy_until_ms = now_ms + BUSY_FOR_MS;
    }
    return NULL;
}

void sl_queue_writing(sl_queue *queue, sl_ticket *ticket)
{
    ticket->writes_in = line_for(queue, ticket);
    ticket->writes_in->writers++;
}

void sl_queue_stalled(sl_queue *queue, sl_ticket *ticket)
{
    ticket->writes_in->writers--;
    ticket->slow = true;
    sl_queue_writing(queue, ticket);
}

void sl_queue_written(sl_ticket *ticket, bool stalled, int64_t now_ms)
{
    if (ticket->writes_in)
        ticket->writes_in->writers--;
    ticket->writes_in = NULL;
    ticket->slow = stalled;
    ticket->written_ms = now_ms;
}

bool sl_queue_busy(sl_queue *queue, const sl_ticket *ticket, int64_t now_ms)
{
    return now_ms < line_for(queue, ticket)->busy_until_ms;
}
