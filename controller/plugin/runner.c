#include "plugin/runner.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "io/handle.h"
#include "plugin/fetch.h"
#include "plugin/file_stamp.h"
#include "plugin/script_file.h"

#define FIRST_BACKOFF_MS 250
/* A short `timeout` is meant for calls, not for an interpreter's start on a busy node. */
#define LEAST_START_MS (10 * SL_SECOND)

static const sl_metric restarts_metric = {
    "sluice_plugin_restarts_total",
    "Starts of a plugin after it crashed, hung or failed to start."};

struct sl_runner {
    sl_host *host;
    const sl_runner_events *events;
    void *userdata;
    sl_arena arena; /* holds the next three members */
    sl_plugin_spec entry;
    json_t *access;
    const char *subject;

    sl_fetch *fetch;
    char *program;       /* NULL until it is fetched */
    sl_file_stamp stamp; /* of a local file, from just before it was verified */
    sl_instance *instance;
    bool ready;
    json_t *about; /* from this program; NULL if it has never been ready */

    uv_timer_t timer; /* for the back-off, or while it is ready for `idleTimeout` */
    int64_t failures; /* in a row */
    char *failure, *first_failure;
    int64_t first_failure_ms;
    bool begins_anew; /* the next failure is a first one, since the cause of the others is gone */
    bool ever_fetched, restarting;
};

static bool is_downloaded(const sl_runner *runner)
{
    return runner->entry.source == SL_PLUGIN_DOWNLOAD || runner->entry.source == SL_PLUGIN_OCI;
}

static bool is_local(const sl_runner *runner)
{
    return runner->entry.source == SL_PLUGIN_FILE || runner->entry.source == SL_PLUGIN_SCRIPT;
}

/* A local file may have been swapped for one that does not match its sha256. */
static bool has_changed(const sl_runner *runner)
{
    return is_local(runner) && !sl_file_stamp_holds(&runner->stamp, runner->entry.location);
}

/* The cache may have been pruned or emptied. */
static bool can_start(const sl_runner *runner)
{
    if (runner->entry.source == SL_PLUGIN_SIDECAR)
        return true;
    return runner->program && access(runner->program, X_OK) == 0 && !has_changed(runner);
}

static void retire_instance(sl_runner *runner)
{
    if (runner->ready)
        uv_timer_stop(&runner->timer);
    sl_instance_retire(SL_TAKE(runner->instance));
    runner->ready = false;
}

static void forget_program(sl_runner *runner)
{
    sl_fetch_cancel(SL_TAKE(runner->fetch));
    sl_replace(&runner->program, NULL);
    json_decref(SL_TAKE(runner->about));
}

static void on_backoff_over(uv_timer_t *timer)
{
    sl_runner *runner = timer->data;
    runner->events->changed(runner, NULL, runner->userdata);
}

int64_t sl_runner_pause_ms(const sl_runner *runner, int64_t longest_ms)
{
    return sl_backoff_ms(runner->failures, FIRST_BACKOFF_MS, longest_ms);
}

static void fail(sl_runner *runner, const char *why)
{
    runner->failures++;
    int64_t pause_ms = sl_runner_pause_ms(runner, runner->entry.timing.error_backoff_ms);
    sl_log(SL_LOG_ERROR, runner->subject, "%s (backing off for at least %s)", why,
           sl_duration_format(pause_ms).text);
    if (!runner->failure || runner->begins_anew) {
        sl_replace(&runner->first_failure, why);
        runner->first_failure_ms = sl_now_ms();
    }
    runner->begins_anew = false;
    sl_replace(&runner->failure, why);
    sl_timer_in(&runner->timer, on_backoff_over, pause_ms);
    runner->events->changed(runner, why, runner->userdata);
}

static void on_idle_check(uv_timer_t *timer)
{
    sl_runner *runner = timer->data;
    int64_t limit_ms = runner->entry.timing.idle_timeout_ms;
    int64_t idle_ms = sl_instance_idle_ms(runner->instance);
    if (idle_ms < limit_ms) {
        sl_timer_in(timer, on_idle_check, limit_ms - idle_ms);
        return;
    }
    sl_log(SL_LOG_INFO, runner->subject, "stopped after %s without a call",
           sl_duration_format(limit_ms).text);
    retire_instance(runner);
    runner->events->changed(runner, NULL, runner->userdata);
}

static void watch_for_idleness(sl_runner *runner)
{
    int64_t limit_ms = runner->entry.timing.idle_timeout_ms;
    if (limit_ms > 0 && sl_instance_pid(runner->instance))
        sl_timer_in(&runner->timer, on_idle_check,
                    limit_ms - sl_instance_idle_ms(runner->instance));
    else
        uv_timer_stop(&runner->timer);
}

static void on_ready(json_t *about, void *userdata)
{
    sl_runner *runner = userdata;
    pid_t pid = sl_instance_pid(runner->instance);
    SL_AUTO_FREE char *where = pid ? sl_format("started as process %d", pid) : NULL;
    sl_log(SL_LOG_INFO, runner->subject, "%s: %s %s",
           sl_or(where, runner->entry.source == SL_PLUGIN_SIDECAR ? "connected" : "ready"),
           sl_or(sl_json_str(about, "type"), "unnamed"),
           sl_or(sl_json_str(about, "version"), "(no version)"));
    runner->ready = true;
    json_decref(runner->about);
    runner->about = json_incref(about);
    sl_replace(&runner->failure, NULL);
    watch_for_idleness(runner);
    runner->events->changed(runner, NULL, runner->userdata);
}

static void on_down(int code, const char *why, void *userdata)
{
    (void)code;
    sl_runner *runner = userdata;
    /* A program that did not start may have been fixed at its source. */
    if (!runner->ready)
        forget_program(runner);
    runner->instance = NULL;
    runner->ready = false;
    runner->restarting = true;
    fail(runner, why);
}

static void start_instance(sl_runner *runner)
{
    const sl_plugin_spec *entry = &runner->entry;
    if (runner->restarting)
        sl_metric_count(&restarts_metric, SL_STRINGS("plugin", entry->name));
    runner->restarting = false;
    sl_instance_options options = {
        .program = {entry->name, entry->kind, runner->program, entry->args, entry->env, entry},
        .socket = entry->source == SL_PLUGIN_SIDECAR ? entry->location : NULL,
        .script = entry->source == SL_PLUGIN_SCRIPT,
        .start_ms = SL_MAX(entry->timing.timeout_ms, LEAST_START_MS),
        .on_ready = on_ready,
        .on_down = on_down,
        .userdata = runner,
    };
    runner->instance = sl_instance_start(runner->host, &options);
}

static void start_fetch(sl_runner *runner);

static void wait_to_be_needed(sl_runner *runner)
{
    sl_error why;
    if (runner->entry.source == SL_PLUGIN_SCRIPT && sl_script_check(runner->program, &why) < 0) {
        forget_program(runner);
        fail(runner, why.text);
        return;
    }
    sl_replace(&runner->failure, NULL);
    runner->events->changed(runner, NULL, runner->userdata);
}

static void on_fetched(const char *program, const char *why, void *userdata)
{
    sl_runner *runner = userdata;
    runner->fetch = NULL;
    if (!program) {
        fail(runner, why);
        return;
    }
    sl_replace(&runner->program, program);
    runner->begins_anew |= !runner->ever_fetched;
    runner->ever_fetched = true;
    if (!runner->events->is_needed(runner, runner->userdata))
        wait_to_be_needed(runner);
    else if (has_changed(runner))
        start_fetch(runner);
    else
        start_instance(runner);
}

static void start_fetch(sl_runner *runner)
{
    forget_program(runner);
    if (is_local(runner))
        runner->stamp = sl_file_stamp_of(runner->entry.location);
    runner->fetch =
        sl_fetch_start(runner->host, &runner->entry, runner->access, on_fetched, runner);
}

sl_instance *sl_runner_advance(sl_runner *runner)
{
    if (runner->ready && !sl_instance_current(runner->instance))
        retire_instance(runner);
    if (runner->ready)
        return runner->instance;
    if (runner->instance || runner->fetch || uv_is_active((uv_handle_t *)&runner->timer))
        return NULL;
    if (can_start(runner))
        start_instance(runner);
    else
        start_fetch(runner);
    return NULL;
}

bool sl_runner_is_proven(const sl_runner *runner)
{
    return runner->about &&
           ((runner->ready && sl_instance_current(runner->instance)) || can_start(runner));
}

static void store_entry(sl_runner *runner, const sl_plugin_spec *entry, json_t *access)
{
    sl_arena *arena = &runner->arena;
    sl_arena_done(arena);
    runner->entry = sl_plugin_spec_copy(arena, entry);
    runner->access = sl_arena_json(arena, json_incref(access));
    runner->subject = sl_arena_format(arena, "plugin %s", entry->name);
}

/* A program that is listed is fetched at once, so that a mistake shows before a release needs it.
 */
static void fetch_early(sl_runner *runner)
{
    uv_timer_stop(&runner->timer);
    runner->failures = 0;
    runner->begins_anew = true;
    if (!runner->entry.disabled && (is_local(runner) || is_downloaded(runner)))
        start_fetch(runner);
}

sl_runner *sl_runner_new(sl_host *host, const sl_plugin_spec *entry, json_t *access,
                         const sl_runner_events *events, void *userdata)
{
    sl_runner *runner = sl_alloc(sizeof *runner);
    *runner = (sl_runner){host, events, userdata};
    sl_timer_init(host->loop, &runner->timer, runner);
    store_entry(runner, entry, access);
    fetch_early(runner);
    return runner;
}

/* An error in place of a registry's access may hide a key, as when its field is misspelt. */
static bool brings_new_keys(const sl_runner *runner, json_t *access)
{
    if (runner->entry.source == SL_PLUGIN_OCI && json_is_string(access))
        return !sl_json_equal(runner->access, access);
    const char *keys = sl_fetch_signing_keys(access);
    return keys && !sl_equal(keys, sl_fetch_signing_keys(runner->access));
}

void sl_runner_update(sl_runner *runner, const sl_plugin_spec *entry, json_t *access)
{
    bool new_credentials = !runner->program && !sl_json_equal(runner->access, access);
    bool new_keys = brings_new_keys(runner, access);
    store_entry(runner, entry, access);
    /* A process that runs serves on. The next one comes from a program that the keys have signed.
     */
    if (new_keys && runner->instance)
        sl_replace(&runner->program, NULL);
    if (runner->ready)
        watch_for_idleness(runner);
    else if (!runner->instance && (new_credentials || new_keys))
        fetch_early(runner);
}

const sl_plugin_spec *sl_runner_entry(const sl_runner *runner)
{
    return &runner->entry;
}

static const char *activity_of(const sl_runner *runner)
{
    if (runner->fetch)
        return is_downloaded(runner) ? "still being downloaded" : "still being read";
    if (!runner->instance || runner->ready)
        return NULL;
    return sl_instance_announced(runner->instance) ? "yet to answer InitPlugin"
                                                   : "yet to print its handshake";
}

sl_runner_status sl_runner_status_of(const sl_runner *runner)
{
    bool backing_off = !runner->ready && uv_is_active((const uv_handle_t *)&runner->timer);
    return (sl_runner_status){
        .ready = runner->ready ? runner->instance : NULL,
        .activity = activity_of(runner),
        .about = runner->about,
        .failure = runner->failure,
        .first_failure = runner->failure ? runner->first_failure : NULL,
        .first_failure_ms = runner->failure ? runner->first_failure_ms : 0,
        .backoff_ms = backing_off ? (int64_t)uv_timer_get_due_in(&runner->timer) : 0,
    };
}

void sl_runner_note_success(sl_runner *runner)
{
    runner->failures = 0;
}

static void on_closed(uv_handle_t *timer)
{
    sl_runner *runner = timer->data;
    sl_arena_done(&runner->arena);
    free(runner->failure);
    free(runner->first_failure);
    free(runner);
}

void sl_runner_free(sl_runner *runner)
{
    if (!runner)
        return;
    retire_instance(runner);
    forget_program(runner);
    uv_close((uv_handle_t *)&runner->timer, on_closed);
}
