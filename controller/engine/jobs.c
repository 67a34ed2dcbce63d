#include "engine/jobs.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/metrics.h"
#include "base/text.h"
#include "engine/job_table.h"
#include "io/handle.h"
#include "io/janitor.h"

#define NETWORK_SLOTS 12
#define NETWORK_SLOTS_PER_HOST 3
#define RENDER_SLOTS 4
#define URGENT_SLOTS 1 /* on top of each of the above */
#define BACKGROUND_SLOTS 2
#define LONGEST_HOLD_MS (15 * SL_MINUTE)

static const sl_metric jobs_total = {
    "sluice_jobs_total", "Registry, Git and Helm jobs that have ended, by type and outcome."};
static const sl_metric job_seconds = {"sluice_job_duration_seconds", "Time that jobs ran."};

typedef TAILQ_HEAD(, sl_job_run) run_queue;

typedef struct host {
    run_queue fetches, renders; /* the runs that have not started; urgent ones first */
    size_t runs;                /* in any stage */
    size_t slots_in_use;
    int64_t held_until_ms;
} host;

typedef enum stage {
    QUEUED,
    ON_NETWORK,
    AWAITING_RENDER_SLOT,
    RENDERING,
    IN_BACKGROUND, /* in place of the three above */
    STAGES,
} stage;

struct sl_job_run {
    uv_async_t signal; /* from the thread, after it has set one of the flags below */
    atomic_bool wants_render_slot, ended;
    sem_t render_slot;
    atomic_bool cancelled;

    uv_thread_t thread;
    sl_jobs *jobs;
    host *host;
    const sl_job_type *type;
    sl_janitor *janitor;
    sl_reply_cb *cb;
    void *userdata;
    uint64_t number; /* in the order of sl_jobs_start() */
    stage stage;
    bool urgent, has_thread;
    run_queue *queue; /* where it waits, or NULL */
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
    sl_process_limits limits;
    sl_janitor *janitor; /* NULL until the first job */
    sl_map hosts;
    run_queue awaiting_render_slot, background;
    size_t in_stage[STAGES];
    uint64_t started;
    bool closing;
};

static void dispatch(uv_timer_t *timer);

/* ---- On the job's thread. */

static int take_render_slot(void *userdata, sl_error *err)
{
    sl_job_run *run = userdata;
    if (atomic_exchange(&run->wants_render_slot, true))
        return 0;
    uv_async_send(&run->signal);

    /* The wait is not the job's fault, so it does not count against its deadline. */
    int64_t began_ms = sl_monotonic_ms();
    TEMP_FAILURE_RETRY(sem_wait(&run->render_slot));
    run->context.deadline.at_ms += sl_monotonic_ms() - began_ms;
    return sl_deadline_check(&run->context.deadline, err);
}

static void thread_main(void *userdata)
{
    sl_job_run *run = userdata;
    run->reply.code = run->type->run(&run->context, run->input, &run->reply.body, &run->err);
    run->ended = true;
    uv_async_send(&run->signal);
}

/* ---- A run's stages. */

static void enqueue(sl_job_run *run, run_queue *queue)
{
    sl_job_run *next = run->urgent ? TAILQ_FIRST(queue) : NULL;
    while (next && next->urgent)
        next = TAILQ_NEXT(next, link);
    if (next)
        TAILQ_INSERT_BEFORE(next, run, link);
    else
        TAILQ_INSERT_TAIL(queue, run, link);
    run->queue = queue;
}

static void leave_stage(sl_job_run *run)
{
    if (run->queue)
        TAILQ_REMOVE(run->queue, run, link);
    run->queue = NULL;
    run->jobs->in_stage[run->stage]--;
    run->host->slots_in_use -= run->stage == ON_NETWORK;
    sl_timer_in(&run->jobs->timer, dispatch, 0);
}

static void move_to(sl_job_run *run, stage next)
{
    leave_stage(run);
    run->stage = next;
    run->jobs->in_stage[next]++;
    run->host->slots_in_use += next == ON_NETWORK;
}

static void run_free(sl_job_run *run)
{
    leave_stage(run);
    run->host->runs--;
    sl_janitor_unref(run->janitor);
    sem_destroy(&run->render_slot);
    json_decref(run->input);
    json_decref(run->reply.body);
    sl_handle_free(&run->signal);
}

static void finish(sl_job_run *run)
{
    if (run->has_thread)
        uv_thread_join(&run->thread);
    if (run->context.hold_host_ms > 0)
        run->host->held_until_ms =
            sl_monotonic_ms() + SL_MIN(run->context.hold_host_ms, LONGEST_HOLD_MS);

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

static void on_signal(uv_async_t *signal)
{
    sl_job_run *run = signal->data;
    if (run->ended) {
        finish(run);
    } else if (run->wants_render_slot && run->stage == ON_NETWORK && !run->cancelled) {
        move_to(run, AWAITING_RENDER_SLOT);
        enqueue(run, &run->jobs->awaiting_render_slot);
    }
}

static int start_thread(sl_job_run *run)
{
    sl_jobs *jobs = run->jobs;
    if (!run->type)
        return sl_error_set(&run->err, -EAGAIN, "no such job");
    int r = sl_janitor_ensure(jobs->timer.loop, false, &jobs->janitor, &run->err);
    if (r < 0)
        return r;

    run->janitor = sl_janitor_ref(jobs->janitor);
    run->context = (sl_job_context){
        .deadline = {sl_monotonic_ms() + run->type->timeout_ms, sl_flag_is_set, &run->cancelled},
        .cache_folder = jobs->cache_folder,
        .limits = jobs->limits,
        .janitor_fd = sl_janitor_fd(run->janitor),
        .take_render_slot = take_render_slot,
        .userdata = run,
    };
    run->has_thread = uv_thread_create(&run->thread, thread_main, run) == 0;
    return run->has_thread ? 0 : sl_error_set(&run->err, -EAGAIN, "cannot start a thread");
}

static void launch(sl_job_run *run)
{
    move_to(run, run->queue == &run->jobs->background ? IN_BACKGROUND : ON_NETWORK);
    if (run->stage == IN_BACKGROUND)
        sem_post(&run->render_slot);
    run->reply.started_ms = sl_now_ms();
    int r = start_thread(run);
    if (r < 0) {
        run->reply.code = r;
        run->ended = true;
        uv_async_send(&run->signal);
    }
}

/* ---- Choosing what runs next. */

static bool has_room(const sl_job_run *run, size_t in_use, size_t slots)
{
    return in_use < slots + (run->urgent ? URGENT_SLOTS : 0);
}

/* No render starts while another waits for a render slot. That bounds the threads that wait. */
static bool may_start(const sl_job_run *run)
{
    const sl_jobs *jobs = run->jobs;
    const sl_job_run *waiting = TAILQ_FIRST(&jobs->awaiting_render_slot);
    if (run->queue == &run->host->renders && waiting && (waiting->urgent || !run->urgent))
        return false;
    return has_room(run, jobs->in_stage[ON_NETWORK], NETWORK_SLOTS) &&
           has_room(run, run->host->slots_in_use, NETWORK_SLOTS_PER_HOST);
}

/* Urgent runs go first, then those of the least busy host, then the oldest. Either may be NULL. */
static sl_job_run *better_of(sl_job_run *best, sl_job_run *candidate)
{
    if (!candidate || !may_start(candidate))
        return best;
    if (!best || best->urgent != candidate->urgent)
        return best && best->urgent ? best : candidate;
    if (best->host->slots_in_use != candidate->host->slots_in_use)
        return best->host->slots_in_use < candidate->host->slots_in_use ? best : candidate;
    return best->number < candidate->number ? best : candidate;
}

/* Also forgets idle hosts, and sets the timer for the end of the first hold. */
static sl_job_run *next_to_start(sl_jobs *jobs)
{
    int64_t now_ms = sl_monotonic_ms(), wake_ms = INT64_MAX;
    sl_job_run *best = NULL;
    SL_MAP_EACH (slot, &jobs->hosts) {
        host *each = slot->value;
        if (each->held_until_ms > now_ms) {
            wake_ms = SL_MIN(wake_ms, each->held_until_ms);
        } else if (each->runs == 0) {
            free(sl_map_remove(&jobs->hosts, slot->key));
        } else {
            best = better_of(best, TAILQ_FIRST(&each->fetches));
            best = better_of(best, TAILQ_FIRST(&each->renders));
        }
    }
    if (wake_ms != INT64_MAX)
        sl_timer_in(&jobs->timer, dispatch, wake_ms - now_ms);
    return best;
}

static sl_job_run *next_in_background(sl_jobs *jobs)
{
    sl_job_run *run;
    TAILQ_FOREACH (run, &jobs->background, link)
        if (run->host->held_until_ms <= sl_monotonic_ms())
            break;
    return jobs->in_stage[IN_BACKGROUND] < BACKGROUND_SLOTS ? run : NULL;
}

static void dispatch(uv_timer_t *timer)
{
    sl_jobs *jobs = timer->data;
    const size_t *count = jobs->in_stage;
    size_t threads =
        count[ON_NETWORK] + count[AWAITING_RENDER_SLOT] + count[RENDERING] + count[IN_BACKGROUND];
    if (jobs->closing && threads == 0) {
        sl_janitor_unref(jobs->janitor);
        sl_map_done(&jobs->hosts, free);
        sl_handle_free(timer);
        return;
    }
    sl_job_run *run;
    while ((run = TAILQ_FIRST(&jobs->awaiting_render_slot)) &&
           has_room(run, count[RENDERING], RENDER_SLOTS)) {
        move_to(run, RENDERING);
        sem_post(&run->render_slot);
    }
    while ((run = next_to_start(jobs)) || (run = next_in_background(jobs)))
        launch(run);
}

/* ---- The pool. */

sl_jobs *sl_jobs_new(uv_loop_t *loop, const char *cache_folder, sl_process_limits limits)
{
    sl_jobs *jobs = sl_alloc(sizeof *jobs);
    sl_timer_init(loop, &jobs->timer, jobs);
    jobs->cache_folder = cache_folder;
    jobs->limits = limits;
    TAILQ_INIT(&jobs->awaiting_render_slot);
    TAILQ_INIT(&jobs->background);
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
        TAILQ_INIT(&found->fetches);
        TAILQ_INIT(&found->renders);
        sl_map_put(&jobs->hosts, name, found);
    }
    return found;
}

sl_job_run *sl_jobs_start(sl_jobs *jobs, const sl_job *job, sl_reply_cb *cb, void *userdata)
{
    sl_job_run *run = sl_alloc(sizeof *run);
    uv_async_init(jobs->timer.loop, &run->signal, on_signal);
    run->signal.data = run;
    sem_init(&run->render_slot, false, 0);
    run->jobs = jobs;
    run->number = ++jobs->started;
    run->host = host_named(jobs, sl_or(job->host, ""));
    run->type = type_named(job->name);
    run->urgent = job->urgent;
    run->input = json_deep_copy(job->input);
    run->cb = cb;
    run->userdata = userdata;

    run->host->runs++;
    jobs->in_stage[QUEUED]++;
    enqueue(run, job->background                   ? &jobs->background
                 : run->type && run->type->renders ? &run->host->renders
                                                   : &run->host->fetches);
    sl_timer_in(&jobs->timer, dispatch, 0);
    return run;
}

void sl_job_hurry(sl_job_run *run)
{
    if (run->urgent)
        return;
    run->urgent = true;
    if (!run->queue)
        return;
    TAILQ_REMOVE(run->queue, run, link);
    enqueue(run, run->queue);
    sl_timer_in(&run->jobs->timer, dispatch, 0);
}

void sl_job_cancel(sl_job_run *run)
{
    run->cancelled = true;
    if (run->stage == QUEUED)
        run_free(run);
    else
        sem_post(&run->render_slot); /* if the thread waits there, now or later, it gives up */
}
