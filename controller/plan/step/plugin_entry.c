#include "plan/step/plugin_entry.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"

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

const char *sl_plugin_phase_name(sl_plugin_phase phase)
{
    return phases[phase];
}

static sl_plugin_entry entry_from(const json_t *json)
{
    sl_plugin_entry entry = {
        .index = (size_t)sl_clamp(sl_json_int(json, "index"), 0, INT32_MAX),
        .plugin = sl_or(sl_json_str(json, "name"), ""),
        .message = sl_json_str(json, "message"),
        .operation = position(sl_json_str(json, "operation"), operations, SL_PLUGIN_RUN),
        .phase = position(sl_json_str(json, "phase"), phases, SL_PLUGIN_ERROR),
        .started_ms = sl_json_time(json, "startedAt"),
        .finished_ms = sl_json_time(json, "finishedAt"),
        .disabled = sl_json_bool(json, "disabled"),
        .status = sl_json_at(json, "status"),
    };
    entry.pacing = sl_call_pacing_read(json, entry.phase == SL_PLUGIN_ERROR);
    return entry;
}

static json_t *entry_to_json(const sl_plugin_entry *entry)
{
    json_t *json = json_pack("{s:I, s:s, s:s}", "index", (json_int_t)entry->index, "name",
                             entry->plugin, "operation", operations[entry->operation]);
    sl_json_set_str(json, "phase", phases[entry->phase]);
    sl_json_set_str(json, "message", entry->message);
    sl_json_set_time(json, "startedAt", entry->started_ms);
    sl_json_set_time(json, "finishedAt", entry->finished_ms);
    sl_call_pacing_write(json, &entry->pacing);
    sl_json_set_bool(json, "disabled", entry->disabled);
    if (entry->status)
        json_object_set(json, "status", entry->status);
    return json;
}

sl_plugin_entries sl_plugin_entries_parse(sl_arena *arena, const json_t *list)
{
    sl_plugin_entries entries = {0};
    SL_JSON_EACH (json, list)
        *SL_PUSH(arena, entries) = entry_from(json);
    return entries;
}

sl_plugin_entries sl_plugin_entries_read(const sl_step_runner *runner)
{
    return sl_plugin_entries_parse(runner->pass->arena, runner->state.plugins);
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

bool sl_plugin_entries_superseded(sl_plugin_entries entries)
{
    SL_EACH (entry, entries)
        if (entry->operation != SL_PLUGIN_RUN && sl_json_bool(entry->status, "superseded"))
            return true;
    return false;
}

bool sl_plugin_entry_finished(const sl_plugin_entry *entry)
{
    return entry->disabled || entry->phase == SL_PLUGIN_SUCCESSFUL ||
           entry->phase == SL_PLUGIN_FAILED;
}

/* The start time is written only once, so the id survives a restart and changes with a retry. */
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
                           const sl_plugin_entry *run)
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
    if (!sl_plugin_call_is_due(pass, &entry->pacing))
        return NULL;
    sl_plugin_call call = {entry->plugin,
                           sl_sprintf(pass, "StepPlugin/%s", operations[entry->operation]),
                           request_for(runner, entry, run)};
    return sl_plugin_call_next(pass, &entry->pacing, execution_id(runner, run), call,
                               config_of(runner, entry));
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

void sl_plugin_entry_update(sl_plugin_entry *entry, const sl_pass *pass, const sl_reply *reply)
{
    if (reply->code == -SL_EDISABLED) {
        entry->disabled = true;
        entry->finished_ms = entry->pacing.updated_ms = pass->now_ms;
        return;
    }

    entry->phase = phase_of(entry, reply);
    entry->message = reply->code < 0 ? reply->error : sl_json_str(reply->body, "message");
    sl_call_outcome outcome = entry->phase == SL_PLUGIN_ERROR     ? SL_CALL_ERRED
                              : entry->phase == SL_PLUGIN_RUNNING ? SL_CALL_AGAIN
                                                                  : SL_CALL_FINAL;
    sl_call_pacing_update(&entry->pacing, pass, reply, outcome);
    if (outcome == SL_CALL_FINAL)
        entry->finished_ms = pass->now_ms;
}
