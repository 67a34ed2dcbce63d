/* plugin/plugins.h and engine/jobs.h. The scenario gives the answers, if they get through. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "cleanups.h"
#include "controller.h"
#include "domain/secret.h"
#include "engine/jobs.h"
#include "fakes/fakes.h"
#include "plugin/plugins.h"
#include "scenario.h"

#define DEADLINE_MS (30 * SL_SECOND)
#define ERROR_BACKOFF_MS (30 * SL_SECOND)

typedef struct flight {
    world *world;
    sl_reply_cb *cb;
    void *userdata;
    sl_arena arena;
    sl_async_call call;
    sl_reply reply;
    int64_t started_ms;
    bool arrived;
} flight;

static void flight_free(flight *self)
{
    sim_cancel(self->world, self);
    sl_arena_done(&self->arena);
    free(self);
}

static void land(void *subject)
{
    flight *self = subject;
    self->reply.started_ms = self->started_ms;
    self->reply.backoff_ms = self->call.target == SL_CALL_PLUGIN ? ERROR_BACKOFF_MS : 0;
    self->cb(&self->reply, self->userdata);
    flight_free(self);
}

/* As the plugins' host does, it redacts the secrets that it was told of, and no others. */
static sl_reply serve(flight *self)
{
    const char *method = self->call.target == SL_CALL_PLUGIN ? self->call.plugin_call.method : "";
    if (sl_ends_with(method, "/Validate"))
        return (sl_reply){.body = sl_arena_pack(&self->arena, "{}")};
    sl_reply reply = self->world->scenario->serve(self->world, &self->call);
    if (sl_skip_prefix(method, SL_STEP_SERVICE))
        sim_cleanups_serve(self->world, &self->call.plugin_call, reply);
    const char *message = sl_json_str(reply.body, "message");
    if (message && self->call.target == SL_CALL_PLUGIN)
        sl_json_set_str(reply.body, "message",
                        sl_redact(&self->arena, message, self->call.plugin_call.secrets));
    return reply;
}

static void arrive(void *subject)
{
    flight *self = subject;
    world *w = self->world;
    bool to_plugin = self->call.target == SL_CALL_PLUGIN;
    if (to_plugin && w->faults.plugins_hang) {
        sim_after(w, 10 * SL_SECOND, arrive, self);
        return;
    }

    /* A crash cancels the flight, which frees it. */
    self->arrived = true;
    if (to_plugin && sim_crashes(w, SIM_CRASH_BEFORE_CALL))
        return;
    bool unreadable = !to_plugin && sim_read_result(w, self->call.job.name) < 0;
    if (unreadable)
        sim_note(w, SIM_JOB_FAILS_FOR_LONG);
    self->reply = unreadable || sim_strikes(w, SIM_CALL_FAILS)
                      ? (sl_reply){-EIO, "it has died" SIM_INJECTED}
                      : serve(self);
    if (to_plugin && sim_crashes(w, SIM_CRASH_AFTER_CALL))
        return;

    bool lost = sim_strikes(w, SIM_CALL_REPLY_LOST);
    if (lost)
        self->reply = (sl_reply){-ETIMEDOUT, "no answer in time" SIM_INJECTED};
    sim_after(w, lost ? DEADLINE_MS : sim_latency_ms(w), land, self);
}

static flight *take_off(world *w, sl_reply_cb *cb, void *userdata)
{
    flight *self = sl_alloc(sizeof *self);
    *self = (flight){w, cb, userdata, .started_ms = w->now_ms};
    sim_after(w, sim_latency_ms(w), arrive, self);
    return self;
}

static json_t *copy_json(flight *self, const json_t *value)
{
    return sl_arena_json(&self->arena, json_deep_copy(value));
}

/* ---- Plugins. The handle of all of them is the world. */

int sl_plugins_new(uv_loop_t *loop, const sl_plugins_options *options, sl_plugins **ret,
                   sl_error *err)
{
    (void)options, (void)err;
    *ret = loop->data;
    return 0;
}

void sl_plugins_close(sl_plugins *plugins)
{
    (void)plugins;
}

int sl_plugins_configure(sl_plugins *plugins, json_t *data, sl_find_secret_fn *secret,
                         void *userdata, sl_error *err)
{
    (void)plugins, (void)data, (void)secret, (void)userdata, (void)err;
    return 0;
}

void sl_plugins_list(const sl_plugins *plugins, sl_arena *arena, sl_plugin_statuses *statuses)
{
    (void)plugins, (void)arena, (void)statuses;
}

sl_plugin_policy sl_plugins_policy(const sl_plugins *plugins, sl_arena *arena, const char *service,
                                   const char *name, const char *namespace)
{
    (void)arena, (void)service, (void)name, (void)namespace;
    return ((const world *)plugins)->plugin_policy;
}

sl_plugins_call *sl_plugins_start(sl_plugins *plugins, const sl_plugin_call *wanted,
                                  sl_plugins_cb *cb, void *userdata)
{
    flight *self = take_off((world *)plugins, cb, userdata);
    self->call = (sl_async_call){.target = SL_CALL_PLUGIN,
                                 .plugin_call = {sl_arena_strdup(&self->arena, wanted->plugin),
                                                 sl_arena_strdup(&self->arena, wanted->method),
                                                 copy_json(self, wanted->request),
                                                 copy_json(self, wanted->secrets)}};
    return (sl_plugins_call *)self;
}

/* The plugin may get the call all the same. */
void sl_plugins_cancel(sl_plugins_call *call)
{
    flight *self = (flight *)call;
    if (!self->arrived && sim_chance(self->world, 50))
        serve(self);
    flight_free(self);
}

/* ---- Jobs. */

sl_jobs *sl_jobs_new(uv_loop_t *loop, const char *cache_folder, sl_process_limits limits)
{
    (void)cache_folder, (void)limits;
    return loop->data;
}

void sl_jobs_close(sl_jobs *jobs)
{
    (void)jobs;
}

sl_job_run *sl_jobs_start(sl_jobs *jobs, const sl_job *job, sl_reply_cb *cb, void *userdata)
{
    flight *self = take_off((world *)jobs, cb, userdata);
    self->call = (sl_async_call){
        .target = SL_CALL_JOB,
        .job = {sl_arena_strdup(&self->arena, job->name), .input = copy_json(self, job->input)}};
    return (sl_job_run *)self;
}

void sl_job_hurry(sl_job_run *run)
{
    (void)run;
}

void sl_job_cancel(sl_job_run *run)
{
    flight_free((flight *)run);
}
