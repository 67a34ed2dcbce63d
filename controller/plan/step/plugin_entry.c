#include "plan/step/plugin_entry.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/secret.h"

#define FIRST_BACKOFF_MS SL_SECOND
#define SECRET_BACKOFF_MS (30 * SL_SECOND)

static const char *const operations[] = {"Run", "Terminate", "Abort", NULL};
static const char *const phases[] = {"", "Running", "Successful", "Failed", "Error", NULL};
static const char *const wire_phases[] = {"", "PHASE_RUNNING", "PHASE_SUCCESSFUL", "PHASE_FAILED",
                                          NULL};

static int position(const char *text, const char *const *names, int fallback)
{
    for (int i = 0; names[i]; i++)
        if (sl_equal(text, names[i]))
            return i;
    return fallback;
}

const char *sl_plugin_operation_name(sl_plugin_operation operation)
{
    return operations[operation];
}

static sl_plugin_entry entry_from(const json_t *json)
{
    sl_plugin_entry entry = {
        .index = (size_t)sl_json_int(json, "index"),
        .plugin = sl_or(sl_json_str(json, "name"), ""),
        .message = sl_json_str(json, "message"),
        .operation = position(sl_json_str(json, "operation"), operations, SL_PLUGIN_RUN),
        .phase = position(sl_json_str(json, "phase"), phases, SL_PLUGIN_ERROR),
        .started_ms = sl_json_time(json, "startedAt"),
        .updated_ms = sl_json_time(json, "updatedAt"),
        .finished_ms = sl_json_time(json, "finishedAt"),
        .executions = sl_json_int(json, "executions"),
        .disabled = sl_json_bool(json, "disabled"),
        .status = sl_json_at(json, "status"),
    };
    if (sl_duration_parse(sl_or(sl_json_str(json, "backoff"), "0s"), &entry.backoff_ms, NULL) < 0)
        entry.backoff_ms = 0;
    return entry;
}

static json_t *entry_to_json(const sl_plugin_entry *entry)
{
    json_t *json = json_pack("{s:I, s:s, s:s}", "index", (json_int_t)entry->index, "name",
                             entry->plugin, "operation", operations[entry->operation]);
    sl_json_set_str(json, "phase", phases[entry->phase]);
    sl_json_set_str(json, "message", entry->message);
    sl_json_set_time(json, "startedAt", entry->started_ms);
    sl_json_set_time(json, "updatedAt", entry->updated_ms);
    sl_json_set_time(json, "finishedAt", entry->finished_ms);
    if (entry->backoff_ms)
        sl_json_set_str(json, "backoff", sl_duration_format(entry->backoff_ms).text);
    sl_json_set_int(json, "executions", entry->executions);
    sl_json_set_bool(json, "disabled", entry->disabled);
    if (entry->status)
        json_object_set(json, "status", entry->status);
    return json;
}

sl_plugin_entries sl_plugin_entries_read(const sl_step_runner *runner)
{
    sl_plugin_entries entries = {0};
    SL_JSON_EACH (json, runner->state.plugins)
        *SL_PUSH(runner->pass->arena, entries) = entry_from(json);
    return entries;
}

void sl_plugin_entries_write(sl_step_runner *runner, sl_plugin_entries entries)
{
    json_t *list = sl_pack(runner->pass, "[]");
    SL_EACH (entry, entries)
        json_array_append_new(list, entry_to_json(entry));
    runner->state.plugins = entries.count ? list : NULL;
}

sl_plugin_entry *sl_plugin_entry_find(sl_plugin_entries entries, size_t index,
                                      sl_plugin_operation operation)
{
    SL_EACH (entry, entries)
        if (entry->index == index && entry->operation == operation)
            return entry;
    return NULL;
}

bool sl_plugin_entry_finished(const sl_plugin_entry *entry)
{
    return entry->disabled || entry->phase == SL_PLUGIN_SUCCESSFUL ||
           entry->phase == SL_PLUGIN_FAILED;
}

/* The start is written once and never again, so this holds across restarts and changes on retry. */
static const char *execution_id(const sl_step_runner *runner, const sl_plugin_entry *run)
{
    return sl_sprintf(runner->pass, "%s-%" PRId64 "-%zu-%" PRId64, runner->pass->self->uid,
                      runner->wave_index, run->index, run->started_ms);
}

/* After the steps were edited, the one that ran may have moved or gone. */
static json_t *config_of(const sl_step_runner *runner, const sl_plugin_entry *entry)
{
    const sl_steps steps = runner->steps;
    if (entry->index < steps.count && sl_equal(steps.items[entry->index].plugin, entry->plugin))
        return steps.items[entry->index].config;
    SL_EACH (step, steps)
        if (sl_equal(step->plugin, entry->plugin))
            return step->config;
    return NULL;
}

static void set_dumped(sl_pass *pass, json_t *request, const char *key, const json_t *value)
{
    if (value)
        sl_json_set_str(request, key, sl_arena_own(pass->arena, sl_json_dump(value)));
}

static json_t *request_for(const sl_step_runner *runner, const sl_plugin_entry *entry,
                           const sl_plugin_entry *run, const json_t *config)
{
    sl_pass *pass = runner->pass;
    const sl_object *self = pass->self;
    const json_t *closing = entry == run ? NULL : entry->status;
    json_t *request = sl_pack(pass, "{s:{s:s, s:s, s:s, s:s}, s:s, s:s}", "resource", "kind",
                              self->ref.kind->name, "namespace", self->ref.namespace, "name",
                              self->ref.name, "uid", self->uid, "plugin_name", entry->plugin,
                              "execution_id", execution_id(runner, run));
    set_dumped(pass, sl_json_at(request, "resource"), "json",
               runner->resource ? runner->resource : self->json);
    sl_json_set_int(request, "step_index", (int64_t)entry->index);
    set_dumped(pass, request, "config_json", config);
    set_dumped(pass, request, "status_json", run->status);
    sl_json_set_str(request, "stable_revision",
                    sl_or(sl_json_str(closing, "stableRevision"), runner->stable_revision));
    sl_json_set_str(request, "new_revision",
                    sl_or(sl_json_str(closing, "newRevision"), runner->new_revision));
    sl_json_set_int(request, "wave_index", runner->wave_index);
    sl_json_set(request, "targets", runner->targets);
    sl_json_set_str(request, "reason", sl_json_str(closing, "reason"));
    return request;
}

const sl_reply *sl_plugin_entry_call(sl_step_runner *runner, const sl_plugin_entry *entry,
                                     const sl_plugin_entry *run)
{
    sl_pass *pass = runner->pass;
    if (!sl_wait_until(pass, entry->updated_ms + entry->backoff_ms))
        return NULL;

    json_t *secrets = sl_pack(pass, "[]"), *config = NULL;
    sl_error why;
    int r = sl_secret_fill(pass, config_of(runner, entry), secrets, &config, &why);
    if (r == -EINPROGRESS)
        return NULL;
    if (r < 0) {
        sl_reply *failure = SL_NEW(pass->arena, sl_reply, 1);
        *failure = (sl_reply){-EINVAL, sl_sprintf(pass, "config: %s", why.text),
                              .backoff_ms = SECRET_BACKOFF_MS};
        return failure;
    }

    const char *method = sl_sprintf(pass, "StepPlugin/%s", operations[entry->operation]);
    const char *id =
        sl_sprintf(pass, "%s %s %" PRId64, method, execution_id(runner, run), entry->executions);
    return sl_call_plugin(
        pass, id,
        (sl_plugin_call){entry->plugin, method, request_for(runner, entry, run, config), secrets});
}

static sl_plugin_phase phase_of(const sl_plugin_entry *entry, const sl_reply *reply)
{
    if (reply->code < 0)
        return SL_PLUGIN_ERROR;
    int phase = position(sl_json_str(reply->body, "phase"), wire_phases, SL_PLUGIN_ERROR);
    if (phase != SL_PLUGIN_UNANSWERED)
        return phase;
    return entry->operation == SL_PLUGIN_RUN ? SL_PLUGIN_ERROR : SL_PLUGIN_SUCCESSFUL;
}

void sl_plugin_entry_update(sl_plugin_entry *entry, const sl_reply *reply, int64_t now_ms)
{
    entry->updated_ms = now_ms;
    if (reply->code == -SL_EDISABLED) {
        entry->disabled = true;
        entry->finished_ms = now_ms;
        return;
    }

    int64_t longer = entry->phase == SL_PLUGIN_ERROR ? 2 * entry->backoff_ms : 0;
    entry->executions++;
    entry->phase = phase_of(entry, reply);
    entry->message = reply->code < 0 ? reply->error : sl_json_str(reply->body, "message");
    entry->backoff_ms = 0;
    if (entry->phase == SL_PLUGIN_ERROR)
        entry->backoff_ms = SL_MIN(SL_MAX(longer, FIRST_BACKOFF_MS),
                                   reply->backoff_ms ? reply->backoff_ms : FIRST_BACKOFF_MS);
    else if (entry->phase == SL_PLUGIN_RUNNING)
        entry->backoff_ms = sl_json_int(reply->body, "requeue_after_ms");
    else
        entry->finished_ms = now_ms;
}
