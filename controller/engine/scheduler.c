#include "engine/scheduler.h"

#include <time.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/metrics.h"
#include "base/text.h"
#include "engine/queue.h"
#include "engine/topics.h"
#include "engine/write_failures.h"
#include "io/handle.h"
#include "kube/events.h"

/* How long passes may keep the loop from its sockets. */
#define SLICE_MS 10
/* After a costly pass an object rests this many times as long, so that a large one that changes all
 * the time takes a bounded share of the processor. */
#define REST_FACTOR 8
#define COSTLY_MS 2
#define LONGEST_REST_MS 150
/* The object of a background planner rests at least this many times as long, without a limit. */
#define BACKGROUND_REST_FACTOR 2
/* A paced object takes that rest in full before a change to another object or a timer wakes it, and
 * a longer one while its requests are being answered. A change to itself, the last of those answers
 * and a lookup's wake it after LONGEST_REST_MS, like any other. */
#define REQUESTS_REST_FACTOR 256
#define LONGEST_PACED_REST_MS (30 * SL_SECOND)
/* After a refusal an object rests for its back-off, but a command waits no longer than this. */
#define LONGEST_REFUSAL_REST_MS (2 * SL_SECOND)

static const sl_metric pass_seconds = {"sluice_pass_duration_seconds",
                                       "Processor time that planning passes took."};

/* A pass, for as long as its writes are under way. */
typedef struct active_pass {
    sl_arena arena;
    sl_pass pass;
    uint64_t planned_at;
    size_t next_write;
    uint64_t self_version; /* as read, or as the pass's own writes have left it */
    sl_sending *sending;
    bool stalled;
    bool committed;  /* the required writes have succeeded */
    bool progressed; /* an independent write has succeeded */
} active_pass;

/* One object, as one planner's concern. */
typedef struct task {
    uv_timer_t timer;
    sl_scheduler *scheduler;
    const sl_planner *planner;
    char *key, *namespace, *name, *uid;
    sl_interest interest;
    sl_call_refs refs;
    sl_memo memo;

    active_pass *active_pass;
    sl_queue_item queue_item;
    bool woken;  /* it needs another pass, but cannot be queued yet */
    bool nudged; /* the same for nudge(), while a pass is under way */
    int64_t rest_until_ms;
    int64_t planned_ms, cost_ms; /* of the last pass, if the planner is paced */
    sl_write_failures failures;
} task;

struct sl_scheduler {
    uv_idle_t idle;
    sl_scheduler_options options;
    int64_t watching_since_ms; /* as in sl_pass */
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

/* Wakes the object for something that can wait until a paced object has rested. */
static void nudge(void *pointer)
{
    task *self = pointer;
    int64_t factor = self->refs.unanswered > 0 ? REQUESTS_REST_FACTOR : REST_FACTOR;
    int64_t rest_ms = self->planned_ms + SL_MIN(self->cost_ms * factor, LONGEST_PACED_REST_MS) -
                      sl_monotonic_ms();
    if (rest_ms <= 0 || self->woken || self->queue_item.waits_in)
        wake(self);
    else if (self->active_pass)
        self->nudged = true;
    else
        sl_timer_in(&self->timer, on_timer, rest_ms);
}

static void on_timer(uv_timer_t *timer)
{
    nudge(timer->data);
}

static void on_answer(void *holder, bool more_to_come)
{
    if (more_to_come)
        nudge(holder);
    else
        wake(holder);
}

static void active_pass_free(active_pass *done)
{
    sl_pass_done(&done->pass);
    sl_arena_done(&done->arena);
    free(done);
}

/* Forgets the memo and the calls of an earlier object of this name. */
static void forget_object(task *self)
{
    sl_async_calls_replace(&self->scheduler->calls, &self->refs, self, NULL, 0, 0);
    sl_memo_done(&self->memo);
    sl_write_failures_done(&self->failures);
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

/* The next pass comes when the object is woken, or at the latest in `again_ms`. */
static void end_pass(task *self, int64_t again_ms)
{
    active_pass_free(SL_TAKE(self->active_pass));
    if (again_ms != INT64_MAX)
        sl_timer_in(&self->timer, on_timer, again_ms);
    if (self->woken || self->nudged)
        nudge(self);
    self->nudged = false;
}

/* Ends a pass that has no more writes to send. */
static void finish_pass(task *self, bool tried_all)
{
    const active_pass *active = self->active_pass;
    const sl_pass *pass = &active->pass;
    sl_write_retry retry = sl_write_failures_end_pass(&self->failures, pass, tried_all);
    if (retry.refused && !active->progressed)
        self->rest_until_ms = sl_monotonic_ms() + SL_MIN(retry.after_ms, LONGEST_REFUSAL_REST_MS);

    /* A pass that asked for the next one at once assumed that its writes would succeed. */
    bool wakes = retry.after_ms == INT64_MAX ? pass->wake_ms != 0 : pass->wake_ms > pass->now_ms;
    int64_t wanted_ms = wakes ? SL_MAX(pass->wake_ms - sl_now_ms(), 1) : INT64_MAX;
    end_pass(self, SL_MIN(retry.after_ms, wanted_ms));
}

static void send_event(const task *self, const sl_event *event)
{
    sl_event_send(sl_cache_client(self->scheduler->options.cache, NULL),
                  self->active_pass->pass.self->json, event);
}

static void send_events(const task *self, size_t after_write)
{
    SL_EACH (event, self->active_pass->pass.events)
        if (event->after_write == after_write)
            send_event(self, event);
}

/* Releases the calls and events that waited for the required writes. False if the Lease is lost. */
static bool commit(task *self)
{
    sl_scheduler *scheduler = self->scheduler;
    active_pass *active = self->active_pass;
    if (!scheduler->options.fence(scheduler->options.userdata))
        return false;
    active->committed = true;
    SL_EACH (call, active->pass.calls)
        call->background = self->planner->background;
    sl_async_calls_replace(&scheduler->calls, &self->refs, self, active->pass.calls.items,
                           active->pass.calls.count, active->planned_at);
    send_events(self, 0);
    return true;
}

/* Whether the next write begins an independent group other than the first, and someone else has
 * changed the object since the pass read it. */
static bool is_overtaken(const active_pass *active)
{
    const sl_pass *pass = &active->pass;
    const sl_request *next = &pass->writes.items[active->next_write];
    if (active->next_write == 0 || !next[-1].group || next[-1].group == next->group)
        return false;
    sl_ref ref = pass->self->ref;
    const sl_entry *entry = sl_table_get(sl_store_table(pass->store, ref), ref.namespace, ref.name);
    return !entry || entry->version != active->self_version;
}

static void on_written(const sl_reply *reply, void *userdata);

static void on_stall(uv_timer_t *timer)
{
    task *self = timer->data;
    self->active_pass->stalled = true;
    sl_queue_stalled(&self->scheduler->queue, &self->queue_item);
    uv_idle_start(&self->scheduler->idle, run_queue);
}

static void send_write(task *self, const sl_request *write)
{
    /* A remote cluster has its own client and may be silent for long, so its writes do not count
     * in the queue. */
    if (sl_empty(write->ref.cluster)) {
        sl_queue_writing(&self->scheduler->queue, &self->queue_item);
        sl_timer_in(&self->timer, on_stall, SL_STALL_MS);
    }
    self->active_pass->sending =
        sl_cache_send(self->scheduler->options.cache, SL_LANE_WRITES, write, on_written, self);
}

/* Sends the next write, or ends the pass. */
static void proceed(task *self)
{
    const active_pass *active = self->active_pass;
    const sl_request *next = active->next_write < active->pass.writes.count
                                 ? &active->pass.writes.items[active->next_write]
                                 : NULL;
    bool required = next && !next->group;
    if (!required && !active->committed && !commit(self))
        end_pass(self, SL_SECOND);
    else if (!next || is_overtaken(active))
        finish_pass(self, !next);
    else
        send_write(self, next);
}

static void write_succeeded(task *self, const sl_request *write, const json_t *object)
{
    active_pass *active = self->active_pass;
    sl_pass_wrote(&active->pass, active->next_write++, object);
    if (sl_equal(sl_uid(object), active->pass.self->uid))
        active->self_version = sl_version(object);
    active->progressed |= write->group != 0;
    send_events(self, active->next_write);
    proceed(self);
}

static void write_failed(task *self, const sl_request *write, const sl_reply *reply)
{
    active_pass *active = self->active_pass;
    sl_pass *pass = &active->pass;
    const char *refusal =
        sl_write_failures_add(&self->failures, self->planner->name, pass, write, reply);
    if (refusal)
        send_event(self, &(sl_event){SL_WARNING, "ReconciliationError", refusal});
    if (!write->group) {
        finish_pass(self, false);
        return;
    }
    while (active->next_write < pass->writes.count &&
           pass->writes.items[active->next_write].group == write->group)
        active->next_write++;
    proceed(self);
}

static void on_written(const sl_reply *reply, void *userdata)
{
    task *self = userdata;
    active_pass *active = self->active_pass;
    const sl_request *write = &active->pass.writes.items[active->next_write];
    active->sending = NULL;
    uv_timer_stop(&self->timer);
    sl_queue_written(&self->queue_item, active->stalled, sl_monotonic_ms());
    uv_idle_start(&self->scheduler->idle, run_queue);

    if (reply->code == 0 || (reply->code == -ENOENT && write->verb == SL_DELETE))
        write_succeeded(self, write, reply->body);
    else
        write_failed(self, write, reply);
}

static const sl_answer *answer_for(const sl_async_call *async_call, void *userdata)
{
    const task *self = userdata;
    return sl_async_calls_answer(&self->scheduler->calls, self, async_call);
}

static sl_plugin_policy policy_for(sl_arena *arena, const char *service, const char *plugin,
                                   const char *namespace, void *userdata)
{
    const sl_scheduler_options *options = &((const task *)userdata)->scheduler->options;
    return options->plugin_policy(arena, service, plugin, namespace, options->userdata);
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

    pass->memo = &self->memo;
    pass->refusals = &self->failures.refusals;
    pass->refusal = sl_arena_strdup(pass->arena, pass->refusals->first);
    double started = thread_seconds();
    self->planner->plan(pass);
    double seconds = thread_seconds() - started;

    sl_metric_observe(&pass_seconds, SL_STRINGS("planner", self->planner->name), seconds);
    int64_t cost_ms = (int64_t)(seconds * SL_SECOND);
    self->planned_ms = sl_monotonic_ms();
    self->cost_ms = self->planner->paced ? cost_ms : 0;
    if (cost_ms >= COSTLY_MS)
        self->rest_until_ms =
            sl_monotonic_ms() +
            SL_MAX(SL_MIN(cost_ms * REST_FACTOR, LONGEST_REST_MS),
                   self->planner->background ? cost_ms * BACKGROUND_REST_FACTOR : 0);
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
                      .watching_since_ms = scheduler->watching_since_ms,
                      .store = sl_cache_store(cache),
                      .answer = answer_for,
                      .plugin_policy = policy_for,
                      .userdata = self};
    pass->self = sl_get(pass, (sl_ref){NULL, self->planner->kind, self->namespace, self->name});
    if (!pass->self && !pass->missing) {
        task_free(sl_map_remove(&scheduler->tasks, self->key));
        return;
    }
    if (pass->self) {
        self->active_pass->self_version = pass->self->version;
        plan(self, pass);
    }

    sl_topics_subscribe(&scheduler->topics, &self->interest, self, pass->topics.items,
                        pass->topics.count);
    SL_EACH (table, pass->tables)
        sl_cache_watch(cache, *table);

    int64_t limit_in_ms = pass->loading_limit_ms - pass->now_ms;
    if (pass->missing)
        end_pass(self, limit_in_ms > 0 ? limit_in_ms : INT64_MAX);
    else
        proceed(self);
}

static void run_queue(uv_idle_t *idle)
{
    sl_scheduler *scheduler = idle->data;
    int64_t until_ms = sl_monotonic_ms() + SLICE_MS;
    do {
        task *next = sl_queue_next(&scheduler->queue);
        if (!next) {
            uv_idle_stop(idle);
            return;
        }
        start_pass(next);
    } while (sl_monotonic_ms() < until_ms);
}

/* Wakes the object's task, which it makes if the object is new. */
static void adopt(sl_scheduler *scheduler, const sl_planner *planner, const sl_entry *entry)
{
    SL_AUTO_FREE char *key = sl_format("%s %s %s/%s", planner->name, planner->kind->plural,
                                       entry->namespace, entry->name);
    task *self = sl_map_get(&scheduler->tasks, key);
    if (self)
        wake(self);
    if (self || !entry->text)
        return;

    self = sl_alloc(sizeof *self);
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
    sl_topics_publish(&scheduler->topics, table, before, after, before || after ? nudge : wake);
    SL_EACH (registration, scheduler->options.registrations) {
        if (registration->table != table || (before && !registration->planner->paced))
            continue;
        if (after)
            adopt(scheduler, registration->planner, after);
        else if (!before && table->state == SL_TABLE_READY && !registration->planner->optional)
            scheduler->watching_since_ms = sl_now_ms();
    }
}

sl_scheduler *sl_scheduler_new(uv_loop_t *loop, const sl_scheduler_options *options)
{
    sl_scheduler *scheduler = sl_alloc(sizeof *scheduler);
    uv_idle_init(loop, &scheduler->idle);
    scheduler->idle.data = scheduler;
    scheduler->options = *options;
    scheduler->watching_since_ms = sl_now_ms();
    scheduler->calls =
        (sl_async_calls){loop, options->cache, options->plugins, options->jobs, on_answer};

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
