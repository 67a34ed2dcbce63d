#include "engine/scheduler.h"

#include <time.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/metrics.h"
#include "base/text.h"
#include "engine/queue.h"
#include "engine/topics.h"
#include "io/handle.h"
#include "kube/events.h"

/* How long passes may keep the loop from its sockets. */
#define SLICE_MS 10
/* After a costly pass an object rests this many times as long, so that a large one that changes all
 * the time takes a bounded share of the processor. */
#define REST_FACTOR 8
#define COSTLY_MS 2
#define LONGEST_REST_MS 150
#define BUSY_POLL_MS (2 * SL_SECOND)

static const sl_metric pass_seconds = {"sluice_pass_duration_seconds",
                                       "Processor time that planning passes took."};
static const sl_metric failed_writes = {"sluice_write_failures_total",
                                        "Passes that ended in a conflict or a refusal."};

/* A pass, for as long as its writes are under way. */
typedef struct active_pass {
    sl_arena arena;
    sl_pass pass;
    uint64_t planned_at;
    size_t written;
    sl_sending *sending;
    bool stalled;
} active_pass;

/* One object, as one planner's concern. */
typedef struct task {
    uv_timer_t timer;
    sl_scheduler *scheduler;
    const sl_planner *planner;
    char *key, *namespace, *name, *uid;
    sl_interest interest;
    sl_call_refs refs;
    json_t *memo;

    active_pass *active_pass;
    sl_queue_item queue_item;
    bool woken; /* it needs another pass, but cannot be queued yet */
    int64_t rest_until_ms;
    int64_t busy_until_ms;       /* the longest that it waits for its line to clear */
    int64_t conflicts, refusals; /* since it last had nothing to write */
    char *refusal;
} task;

struct sl_scheduler {
    uv_idle_t idle;
    sl_scheduler_options options;
    sl_map tasks;
    sl_topics topics;
    sl_async_calls calls;
    sl_queue queue;
};

static void run_queue(uv_idle_t *idle);
static void on_timer(uv_timer_t *timer);

static void wake(void *pointer)
{
    task *self = pointer;
    sl_scheduler *scheduler = self->scheduler;
    if (self->queue_item.waits_in)
        return;
    int64_t rest_ms = self->rest_until_ms - sl_monotonic_ms();
    self->woken = self->active_pass || rest_ms > 0;
    if (self->woken) {
        if (!self->active_pass)
            sl_timer_in(&self->timer, on_timer, rest_ms);
        return;
    }
    sl_queue_join(&scheduler->queue, &self->queue_item, sl_monotonic_ms());
    uv_idle_start(&scheduler->idle, run_queue);
}

static void on_timer(uv_timer_t *timer)
{
    wake(timer->data);
}

static void on_busy_poll(uv_timer_t *timer)
{
    task *self = timer->data;
    int64_t now_ms = sl_monotonic_ms(), left_ms = self->busy_until_ms - now_ms;
    if (left_ms > 0 && sl_queue_busy(&self->scheduler->queue, &self->queue_item, now_ms))
        sl_timer_in(timer, on_busy_poll, SL_MIN(left_ms, BUSY_POLL_MS));
    else
        wake(self);
}

static void active_pass_free(active_pass *done)
{
    sl_pass_done(&done->pass);
    sl_arena_done(&done->arena);
    free(done);
}

/* Forgets all that belonged to the object that had this name. */
static void forget_object(task *self)
{
    sl_async_calls_replace(&self->scheduler->calls, &self->refs, self, NULL, 0, 0);
    json_decref(SL_TAKE(self->memo));
    sl_replace(&self->refusal, NULL);
    self->conflicts = self->refusals = 0;
}

static void task_free(void *pointer)
{
    task *self = pointer;
    if (self->active_pass) {
        if (self->active_pass->sending)
            sl_sending_cancel(self->active_pass->sending);
        active_pass_free(self->active_pass);
    }
    sl_queue_leave(&self->scheduler->queue, &self->queue_item);
    forget_object(self);
    sl_topics_subscribe(&self->scheduler->topics, &self->interest, self, NULL, 0);
    free(self->key);
    free(self->namespace);
    free(self->name);
    free(self->uid);
    sl_handle_free(&self->timer);
}

/* Ends the turn. The next comes when the object is woken, or at the latest in `again_ms`. */
static void end_pass(task *self, int64_t again_ms)
{
    bool polls = self->active_pass->pass.wake_when_not_busy;
    active_pass_free(SL_TAKE(self->active_pass));
    if (again_ms != INT64_MAX) {
        self->busy_until_ms = sl_monotonic_ms() + again_ms;
        sl_timer_in(&self->timer, polls ? on_busy_poll : on_timer,
                    polls ? SL_MIN(again_ms, BUSY_POLL_MS) : again_ms);
    }
    if (self->woken)
        wake(self);
}

static int64_t until_wanted(const sl_pass *pass)
{
    return pass->wake_ms ? SL_MAX(pass->wake_ms - sl_now_ms(), 1) : INT64_MAX;
}

static void finish_pass(task *self)
{
    sl_scheduler *scheduler = self->scheduler;
    const sl_pass *pass = &self->active_pass->pass;
    if (!scheduler->options.fence(scheduler->options.userdata)) {
        end_pass(self, SL_SECOND);
        return;
    }

    sl_async_calls_replace(&scheduler->calls, &self->refs, self, pass->calls.items,
                           pass->calls.count, self->active_pass->planned_at);
    SL_EACH (event, pass->events)
        sl_event_send(sl_cache_client(scheduler->options.cache, NULL), pass->self->json, event);
    if (pass->writes.count == 0)
        self->conflicts = self->refusals = 0;
    else
        self->conflicts = 0;
    sl_replace(&self->refusal, NULL);
    end_pass(self, until_wanted(pass));
}

static void report_refusal(task *self, const sl_request *write, const sl_reply *reply)
{
    sl_pass *pass = &self->active_pass->pass;
    const char *what = write->path ? write->path : sl_ref_text(pass->arena, write->ref);
    const char *verb = write->verb == SL_CREATE   ? "create"
                       : write->verb == SL_DELETE ? "delete"
                                                  : "update";
    const char *refusal = sl_sprintf(pass, "cannot %s %s: %s", verb, what, reply->error);
    if (sl_equal(self->refusal, refusal))
        return;
    sl_replace(&self->refusal, refusal);
    sl_event_send(sl_cache_client(self->scheduler->options.cache, NULL), pass->self->json,
                  &(sl_event){SL_WARNING, "ReconciliationError", refusal});
}

static void fail_pass(task *self, const sl_request *write, const sl_reply *reply)
{
    /* A conflict means that the cache is behind, and its catching up will wake us. */
    bool conflict = reply->code == -ESTALE || reply->code == -EEXIST || reply->code == -ECANCELED ||
                    (reply->code == -ENOENT && write->verb != SL_CREATE);
    sl_metric_count(&failed_writes, SL_STRINGS("planner", self->planner->name, "cause",
                                               conflict ? "conflict" : "refusal"));
    /* One that goes on for long is no race: perhaps someone else's object has the name. */
    if (!conflict || ++self->conflicts > 6)
        report_refusal(self, write, reply);

    int64_t again_ms = sl_backoff_ms(self->conflicts, 250, 30 * SL_SECOND);
    if (!conflict) {
        again_ms = sl_backoff_ms(++self->refusals, 250, 30 * SL_SECOND);
        self->rest_until_ms = sl_monotonic_ms() + SL_MIN(again_ms, 2 * SL_SECOND);
    }
    /* A pass that wanted the next one at once counted on its writes. */
    const sl_pass *pass = &self->active_pass->pass;
    end_pass(self, pass->wake_ms > pass->now_ms ? SL_MIN(again_ms, until_wanted(pass)) : again_ms);
}

static void on_written(const sl_reply *reply, void *userdata);

static void on_stall(uv_timer_t *timer)
{
    task *self = timer->data;
    self->active_pass->stalled = true;
    sl_queue_stalled(&self->scheduler->queue, &self->queue_item);
    uv_idle_start(&self->scheduler->idle, run_queue);
}

static void write_next(task *self)
{
    active_pass *current = self->active_pass;
    const sl_request *write = &current->pass.writes.items[current->written];
    /* Another cluster has its own client, and may be silent for long. */
    if (sl_empty(write->ref.cluster)) {
        sl_queue_writing(&self->scheduler->queue, &self->queue_item);
        sl_timer_in(&self->timer, on_stall, SL_STALL_MS);
    }
    current->sending =
        sl_cache_send(self->scheduler->options.cache, SL_LANE_WRITES, write, on_written, self);
}

static void on_written(const sl_reply *reply, void *userdata)
{
    task *self = userdata;
    sl_scheduler *scheduler = self->scheduler;
    active_pass *current = self->active_pass;
    const sl_request *write = &current->pass.writes.items[current->written];
    bool done = reply->code == 0 || (reply->code == -ENOENT && write->verb == SL_DELETE);
    current->sending = NULL;
    uv_timer_stop(&self->timer);
    sl_queue_written(&self->queue_item, current->stalled, sl_monotonic_ms());
    uv_idle_start(&scheduler->idle, run_queue);

    if (!done) {
        fail_pass(self, write, reply);
        return;
    }
    sl_pass_wrote(&current->pass, current->written, reply->body);
    if (++current->written < current->pass.writes.count)
        write_next(self);
    else
        finish_pass(self);
}

static const sl_answer *answer_for(const sl_async_call *async_call, void *userdata)
{
    const task *self = userdata;
    return sl_async_calls_answer(&self->scheduler->calls, self, async_call);
}

static double thread_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void plan(task *self, sl_pass *pass)
{
    if (!sl_equal(self->uid, pass->self->uid)) {
        forget_object(self);
        sl_replace(&self->uid, pass->self->uid);
    }
    if (!self->planner->any_instance &&
        !sl_equal(sl_label(pass->self->json, SL_INSTANCE_ID_LABEL), pass->settings->instance_id))
        return;

    pass->memo = self->memo ? SL_TAKE(self->memo) : json_object();
    pass->refusal = sl_arena_strdup(pass->arena, self->refusal);
    pass->busy = sl_queue_busy(&self->scheduler->queue, &self->queue_item, sl_monotonic_ms());
    double started = thread_seconds();
    self->planner->plan(pass);
    double seconds = thread_seconds() - started;

    sl_metric_observe(&pass_seconds, SL_STRINGS("planner", self->planner->name), seconds);
    int64_t cost_ms = (int64_t)(seconds * SL_SECOND);
    if (cost_ms >= COSTLY_MS)
        self->rest_until_ms = sl_monotonic_ms() + SL_MIN(cost_ms * REST_FACTOR, LONGEST_REST_MS);
    if (json_object_size(pass->memo) > 0)
        self->memo = json_incref(pass->memo);
    sl_keep(pass, pass->memo);
}

static void start_pass(task *self)
{
    sl_scheduler *scheduler = self->scheduler;
    sl_cache *cache = scheduler->options.cache;
    uv_timer_stop(&self->timer);
    self->active_pass = sl_alloc(sizeof *self->active_pass);
    self->active_pass->planned_at = scheduler->calls.answers;

    sl_pass *pass = &self->active_pass->pass;
    *pass = (sl_pass){.arena = &self->active_pass->arena,
                      .settings = scheduler->options.settings,
                      .now_ms = sl_now_ms(),
                      .store = sl_cache_store(cache),
                      .answer = answer_for,
                      .userdata = self};
    pass->self = sl_get(pass, (sl_ref){NULL, self->planner->kind, self->namespace, self->name});
    if (!pass->self && !pass->missing) {
        task_free(sl_map_remove(&scheduler->tasks, self->key));
        return;
    }
    if (pass->self)
        plan(self, pass);

    sl_topics_subscribe(&scheduler->topics, &self->interest, self, pass->topics.items,
                        pass->topics.count);
    SL_EACH (table, pass->tables)
        sl_cache_watch(cache, *table);

    if (pass->missing)
        end_pass(self, INT64_MAX);
    else if (pass->writes.count == 0)
        finish_pass(self);
    else
        write_next(self);
}

static void run_queue(uv_idle_t *idle)
{
    sl_scheduler *scheduler = idle->data;
    int64_t until_ms = sl_monotonic_ms() + SLICE_MS;
    do {
        task *next = sl_queue_next(&scheduler->queue, sl_monotonic_ms());
        if (!next) {
            uv_idle_stop(idle);
            return;
        }
        start_pass(next);
    } while (sl_monotonic_ms() < until_ms);
}

/* A task that exists is woken by its own subscription to its object. */
static void adopt(sl_scheduler *scheduler, const sl_planner *planner, const sl_entry *entry)
{
    SL_AUTO_FREE char *key = sl_format("%s %s %s/%s", planner->name, planner->kind->plural,
                                       entry->namespace, entry->name);
    if (!entry->text || sl_map_get(&scheduler->tasks, key))
        return;

    task *self = sl_alloc(sizeof *self);
    sl_timer_init(scheduler->idle.loop, &self->timer, self);
    self->scheduler = scheduler;
    self->planner = planner;
    self->queue_item = (sl_queue_item){.holder = self, .group = planner};
    self->key = sl_strdup(key);
    self->namespace = sl_strdup(entry->namespace);
    self->name = sl_strdup(entry->name);
    sl_map_put(&scheduler->tasks, key, self);
    wake(self);
}

void sl_scheduler_notice(sl_scheduler *scheduler, const sl_table *table, const sl_entry *before,
                         const sl_entry *after)
{
    sl_topics_publish(&scheduler->topics, table, before, after, wake);
    SL_EACH (registration, scheduler->options.registrations)
        if (registration->table == table && after && !before)
            adopt(scheduler, registration->planner, after);
}

sl_scheduler *sl_scheduler_new(uv_loop_t *loop, const sl_scheduler_options *options)
{
    sl_scheduler *scheduler = sl_alloc(sizeof *scheduler);
    uv_idle_init(loop, &scheduler->idle);
    scheduler->idle.data = scheduler;
    scheduler->options = *options;
    scheduler->calls =
        (sl_async_calls){loop, options->cache, options->plugins, options->jobs, wake};

    SL_EACH (registration, options->registrations) {
        SL_MAP_EACH (slot, &registration->table->entries)
            adopt(scheduler, registration->planner, slot->value);
    }
    return scheduler;
}

void sl_scheduler_close(sl_scheduler *scheduler)
{
    if (!scheduler)
        return;
    sl_map_done(&scheduler->tasks, task_free);
    sl_queue_done(&scheduler->queue);
    sl_topics_done(&scheduler->topics);
    sl_async_calls_done(&scheduler->calls);
    sl_handle_free(&scheduler->idle);
}

size_t sl_scheduler_refresh(sl_scheduler *scheduler, const char *topic)
{
    return sl_async_calls_refresh(&scheduler->calls, topic);
}

bool sl_scheduler_reads(const sl_scheduler *scheduler, const sl_table *table)
{
    return sl_topics_has_readers(&scheduler->topics, table);
}

size_t sl_scheduler_backlog(const sl_scheduler *scheduler)
{
    return scheduler->queue.waiting;
}
