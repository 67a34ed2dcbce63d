#include "engine/jobs.h"

#include <stdatomic.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/metrics.h"
#include "base/text.h"
#include "engine/job_table.h"
#include "io/handle.h"

#define MAX_THREADS 12
#define MAX_THREADS_PER_HOST 3
#define LONGEST_HOLD_MS (15 * SL_MINUTE)

static const sl_metric jobs_total = {
    "sluice_jobs_total", "Registry, Git and Helm jobs that have ended, by type and outcome."};
static const sl_metric job_seconds = {"sluice_job_duration_seconds", "Time that jobs ran."};

typedef struct host {
    TAILQ_HEAD(, sl_job_run) queued;
    size_t running;
    int64_t held_until_ms;
} host;

struct sl_job_run {
    uv_async_t ended;
    uv_thread_t thread;
    sl_jobs *jobs;
    host *host;
    const sl_job_type *type;
    sl_reply_cb *cb;
    void *userdata;
    bool started, has_thread;
    atomic_bool cancelled;
    TAILQ_ENTRY(sl_job_run) link;

    /* The thread's own until it has been joined. */
    sl_job_context context;
    json_t *input;
    sl_reply reply;
    sl_error err;
};

struct sl_jobs {
    uv_timer_t timer;
    const char *cache_folder;
    sl_map hosts;
    size_t running;
    bool closing;
};

static void dispatch(uv_timer_t *timer);

static void thread_main(void *userdata)
{
    sl_job_run *run = userdata;
    run->reply.code = run->type->run(&run->context, run->input, &run->reply.body, &run->err);
    uv_async_send(&run->ended);
}

static void run_free(sl_job_run *run)
{
    json_decref(run->input);
    json_decref(run->reply.body);
    sl_handle_free(&run->ended);
}

static void on_ended(uv_async_t *async)
{
    sl_job_run *run = async->data;
    sl_jobs *jobs = run->jobs;
    if (run->has_thread)
        uv_thread_join(&run->thread);
    jobs->running--;
    run->host->running--;
    if (run->context.hold_host_ms > 0)
        run->host->held_until_ms =
            sl_monotonic_ms() + SL_MIN(run->context.hold_host_ms, LONGEST_HOLD_MS);
    sl_timer_in(&jobs->timer, dispatch, 0);

    if (!run->cancelled) {
        const char *name = run->type ? run->type->name : "unknown";
        sl_metric_count(&jobs_total,
                        SL_STRINGS("type", name, "outcome", run->reply.code < 0 ? "error" : "ok"));
        sl_metric_observe(&job_seconds, SL_STRINGS("type", name),
                          (double)(sl_now_ms() - run->reply.started_ms) / SL_SECOND);
        run->reply.code = SL_MIN(run->reply.code, 0);
        run->reply.error = run->reply.code < 0 ? run->err.text : NULL;
        run->cb(&run->reply, run->userdata);
    }
    run_free(run);
}

static void launch(sl_job_run *run)
{
    TAILQ_REMOVE(&run->host->queued, run, link);
    run->host->running++;
    run->jobs->running++;
    run->started = true;
    run->reply.started_ms = sl_now_ms();

    if (run->type) {
        sl_deadline deadline = {sl_monotonic_ms() + run->type->timeout_ms, sl_flag_is_set,
                                &run->cancelled};
        run->context = (sl_job_context){deadline, run->jobs->cache_folder};
        run->has_thread = uv_thread_create(&run->thread, thread_main, run) == 0;
    }
    if (!run->has_thread) {
        run->reply.code = sl_error_set(&run->err, -EAGAIN, "%s",
                                       run->type ? "cannot start a thread" : "no such job");
        uv_async_send(&run->ended);
    }
}

/* Of the hosts that may start a job now, the one with the fewest running. */
static host *next_host(sl_jobs *jobs)
{
    int64_t now_ms = sl_monotonic_ms(), wake_ms = INT64_MAX;
    host *best = NULL;
    SL_MAP_EACH (slot, &jobs->hosts) {
        host *each = slot->value;
        bool held = each->held_until_ms > now_ms, waiting = !TAILQ_EMPTY(&each->queued);
        if (held)
            wake_ms = SL_MIN(wake_ms, each->held_until_ms);
        else if (!waiting && each->running == 0)
            free(sl_map_remove(&jobs->hosts, slot->key));
        else if (waiting && each->running < (best ? best->running : MAX_THREADS_PER_HOST))
            best = each;
    }
    if (wake_ms != INT64_MAX)
        sl_timer_in(&jobs->timer, dispatch, wake_ms - now_ms);
    return best;
}

static void dispatch(uv_timer_t *timer)
{
    sl_jobs *jobs = timer->data;
    if (jobs->closing && jobs->running == 0) {
        sl_map_done(&jobs->hosts, free);
        sl_handle_free(timer);
        return;
    }
    for (host *next; jobs->running < MAX_THREADS && (next = next_host(jobs));)
        launch(TAILQ_FIRST(&next->queued));
}

sl_jobs *sl_jobs_new(uv_loop_t *loop, const char *cache_folder)
{
    sl_jobs *jobs = sl_alloc(sizeof *jobs);
    sl_timer_init(loop, &jobs->timer, jobs);
    jobs->cache_folder = cache_folder;
    return jobs;
}

void sl_jobs_close(sl_jobs *jobs)
{
    jobs->closing = true;
    dispatch(&jobs->timer);
}

static const sl_job_type *type_named(const char *name)
{
    for (const sl_job_type *type = sl_job_types; type->name; type++)
        if (sl_equal(type->name, name))
            return type;
    return NULL;
}

static host *host_named(sl_jobs *jobs, const char *name)
{
    host *found = sl_map_get(&jobs->hosts, name);
    if (!found) {
        found = sl_alloc(sizeof *found);
        TAILQ_INIT(&found->queued);
        sl_map_put(&jobs->hosts, name, found);
    }
    return found;
}

sl_job_run *sl_jobs_start(sl_jobs *jobs, const sl_job *job, sl_reply_cb *cb, void *userdata)
{
    sl_job_run *run = sl_alloc(sizeof *run);
    uv_async_init(jobs->timer.loop, &run->ended, on_ended);
    run->ended.data = run;
    run->jobs = jobs;
    run->host = host_named(jobs, sl_or(job->host, ""));
    run->type = type_named(job->name);
    run->input = json_deep_copy(job->input);
    run->cb = cb;
    run->userdata = userdata;
    TAILQ_INSERT_TAIL(&run->host->queued, run, link);
    sl_timer_in(&jobs->timer, dispatch, 0);
    return run;
}

void sl_job_cancel(sl_job_run *run)
{
    run->cancelled = true;
    if (run->started)
        return;
    TAILQ_REMOVE(&run->host->queued, run, link);
    run_free(run);
}
