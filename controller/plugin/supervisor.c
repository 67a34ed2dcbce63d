#include "plugin/supervisor.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "io/handle.h"
#include "plugin/fetch.h"

#define FIRST_BACKOFF_MS 250
/* A call waits for a back-off of up to this long. During a longer one it fails at once, with the
 * cause. */
#define PATIENCE_MS SL_SECOND
/* A short `timeout` is meant for calls, not for an interpreter's start on a busy node. */
#define LEAST_START_MS (10 * SL_SECOND)

static const sl_metric restarts_metric = {
    "sluice_plugin_restarts_total",
    "Starts of a plugin after it crashed, hung or failed to start."};

struct sl_supervisor {
    sl_host *host;
    sl_arena arena; /* holds the next three members */
    sl_plugin_spec entry;
    json_t *headers;
    const char *subject;

    sl_fetch *fetch;
    char *program; /* NULL until it is fetched */
    sl_instance *instance;
    bool ready;
    TAILQ_HEAD(, sl_waiter) waiters;

    uv_timer_t backoff;
    int64_t failures; /* in a row */
    char *last_failure;
    bool restarting;
};

static void advance(sl_supervisor *supervisor);

void sl_waiter_leave(sl_waiter *waiter)
{
    if (waiter->supervisor)
        TAILQ_REMOVE(&waiter->supervisor->waiters, waiter, link);
    waiter->supervisor = NULL;
}

static void release_waiters(sl_supervisor *supervisor, int code, const char *why)
{
    for (sl_waiter *waiter; (waiter = TAILQ_FIRST(&supervisor->waiters));) {
        sl_waiter_leave(waiter);
        waiter->cb(code < 0 ? NULL : supervisor->instance, code, why, waiter->userdata);
    }
}

static void retire_instance(sl_supervisor *supervisor)
{
    sl_instance_retire(SL_TAKE(supervisor->instance));
    supervisor->ready = false;
}

static void forget_program(sl_supervisor *supervisor)
{
    sl_fetch_cancel(SL_TAKE(supervisor->fetch));
    sl_replace(&supervisor->program, NULL);
}

static void on_backoff_over(uv_timer_t *timer)
{
    advance(timer->data);
}

static void fail(sl_supervisor *supervisor, const char *why)
{
    int64_t pause_ms = sl_backoff_ms(++supervisor->failures, FIRST_BACKOFF_MS,
                                     supervisor->entry.timing.error_backoff_ms);
    sl_log(SL_LOG_ERROR, supervisor->subject, "%s (backing off for %s)", why,
           sl_duration_format(pause_ms).text);
    sl_replace(&supervisor->last_failure, why);
    sl_timer_in(&supervisor->backoff, on_backoff_over, pause_ms);
    release_waiters(supervisor, -EHOSTDOWN, why);
}

static void on_ready(json_t *about, void *userdata)
{
    sl_supervisor *supervisor = userdata;
    pid_t pid = sl_instance_pid(supervisor->instance);
    SL_AUTO_FREE char *where = pid ? sl_format("started as process %d", pid) : NULL;
    sl_log(SL_LOG_INFO, supervisor->subject, "%s: %s %s", sl_or(where, "connected"),
           sl_or(sl_json_str(about, "type"), "unnamed"),
           sl_or(sl_json_str(about, "version"), "(no version)"));
    supervisor->ready = true;
    release_waiters(supervisor, 0, NULL);
}

static void on_down(int code, const char *why, void *userdata)
{
    (void)code;
    sl_supervisor *supervisor = userdata;
    /* Fetch the program again next time. One that never started may have been fixed at its source,
     * and a local file may have been swapped for one that does not match its sha256. */
    if (!supervisor->ready || supervisor->entry.source != SL_PLUGIN_DOWNLOAD)
        forget_program(supervisor);
    supervisor->instance = NULL;
    supervisor->ready = false;
    supervisor->restarting = true;
    fail(supervisor, why);
}

static void start_instance(sl_supervisor *supervisor)
{
    const sl_plugin_spec *entry = &supervisor->entry;
    if (supervisor->restarting)
        sl_metric_count(&restarts_metric, SL_STRINGS("plugin", entry->name));
    supervisor->restarting = false;
    supervisor->instance = sl_instance_start(
        supervisor->host,
        &(sl_instance_options){
            .program = {entry->name, entry->kind, supervisor->program, entry->args, entry->env},
            .socket = entry->source == SL_PLUGIN_SIDECAR ? entry->location : NULL,
            .script = entry->source == SL_PLUGIN_SCRIPT,
            .start_ms = SL_MAX(entry->timing.timeout_ms, LEAST_START_MS),
            .on_ready = on_ready,
            .on_down = on_down,
            .userdata = supervisor,
        });
}

static void on_fetched(const char *program, const char *why, void *userdata)
{
    sl_supervisor *supervisor = userdata;
    supervisor->fetch = NULL;
    /* A file could be swapped before the first call, so it is checked again then. */
    if (program && TAILQ_EMPTY(&supervisor->waiters) &&
        supervisor->entry.source != SL_PLUGIN_DOWNLOAD)
        return;
    sl_replace(&supervisor->program, program);
    if (!program)
        fail(supervisor, why);
    else if (!TAILQ_EMPTY(&supervisor->waiters))
        start_instance(supervisor);
}

static void start_fetch(sl_supervisor *supervisor)
{
    if (json_is_string(supervisor->headers))
        fail(supervisor, json_string_value(supervisor->headers));
    else
        supervisor->fetch = sl_fetch_start(supervisor->host, &supervisor->entry,
                                           supervisor->headers, on_fetched, supervisor);
}

/* Takes the next step towards an instance, if a call is waiting for one. */
static void advance(sl_supervisor *supervisor)
{
    if (TAILQ_EMPTY(&supervisor->waiters))
        return;
    if (supervisor->ready && !sl_instance_current(supervisor->instance)) {
        retire_instance(supervisor);
        forget_program(supervisor);
    }

    if (supervisor->entry.disabled) {
        release_waiters(supervisor, -SL_EDISABLED, "it is disabled in the ConfigMap");
    } else if (supervisor->ready) {
        release_waiters(supervisor, 0, NULL);
    } else if (uv_is_active((uv_handle_t *)&supervisor->backoff)) {
        if (uv_timer_get_due_in(&supervisor->backoff) > PATIENCE_MS)
            release_waiters(supervisor, -EHOSTDOWN, supervisor->last_failure);
    } else if (!supervisor->instance && !supervisor->fetch) {
        /* The cache may have been pruned or emptied. */
        bool at_hand = supervisor->program && access(supervisor->program, X_OK) == 0;
        if (at_hand || supervisor->entry.source == SL_PLUGIN_SIDECAR)
            start_instance(supervisor);
        else
            start_fetch(supervisor);
    }
}

sl_supervisor *sl_supervisor_new(sl_host *host)
{
    sl_supervisor *supervisor = sl_alloc(sizeof *supervisor);
    supervisor->host = host;
    TAILQ_INIT(&supervisor->waiters);
    sl_timer_init(host->loop, &supervisor->backoff, supervisor);
    return supervisor;
}

static void store_entry(sl_supervisor *supervisor, const sl_plugin_spec *entry, json_t *headers)
{
    sl_arena *arena = &supervisor->arena;
    sl_arena_done(arena);
    supervisor->entry = sl_plugin_spec_copy(arena, entry);
    supervisor->headers = sl_arena_json(arena, json_incref(headers));
    supervisor->subject = sl_arena_format(arena, "plugin %s", entry->name);
}

/* A program that is listed is fetched at once, so that a mistake shows before a release needs it.
 */
static void begin_anew(sl_supervisor *supervisor)
{
    const sl_plugin_spec *entry = &supervisor->entry;
    retire_instance(supervisor);
    forget_program(supervisor);
    uv_timer_stop(&supervisor->backoff);
    supervisor->failures = 0;
    supervisor->restarting = false;
    if (!entry->disabled && entry->source != SL_PLUGIN_BUNDLED &&
        entry->source != SL_PLUGIN_SIDECAR)
        start_fetch(supervisor);
}

void sl_supervisor_configure(sl_supervisor *supervisor, const sl_plugin_spec *entry,
                             json_t *headers)
{
    bool first = !supervisor->entry.name;
    bool changed = !first && !sl_plugin_spec_same_process(&supervisor->entry, entry);
    bool new_credentials = !supervisor->program && !sl_json_equal(supervisor->headers, headers);
    store_entry(supervisor, entry, headers);
    if (changed)
        sl_log(SL_LOG_INFO, supervisor->subject, "%s; calls in flight finish as they were",
               entry->disabled ? "disabled" : "its entry has changed");
    if (first || changed || new_credentials)
        begin_anew(supervisor);
    advance(supervisor);
}

const sl_plugin_spec *sl_supervisor_entry(const sl_supervisor *supervisor)
{
    return &supervisor->entry;
}

void sl_supervisor_wait(sl_supervisor *supervisor, sl_waiter *waiter)
{
    waiter->supervisor = supervisor;
    TAILQ_INSERT_TAIL(&supervisor->waiters, waiter, link);
    advance(supervisor);
}

const char *sl_supervisor_activity(const sl_supervisor *supervisor)
{
    if (supervisor->fetch)
        return supervisor->entry.source == SL_PLUGIN_DOWNLOAD ? "still being downloaded"
                                                              : "still being read";
    if (!supervisor->instance)
        return "about to be restarted";
    return sl_instance_announced(supervisor->instance) ? "yet to answer InitPlugin"
                                                       : "yet to print its handshake";
}

void sl_supervisor_note_success(sl_supervisor *supervisor)
{
    supervisor->failures = 0;
}

static void on_closed(uv_handle_t *timer)
{
    sl_supervisor *supervisor = timer->data;
    sl_arena_done(&supervisor->arena);
    free(supervisor->last_failure);
    free(supervisor);
}

void sl_supervisor_free(sl_supervisor *supervisor)
{
    release_waiters(supervisor, -ENOENT, "it has been removed from the ConfigMap");
    retire_instance(supervisor);
    forget_program(supervisor);
    uv_close((uv_handle_t *)&supervisor->backoff, on_closed);
}
