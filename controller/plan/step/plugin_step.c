/* The calls that the entries of stepPluginStatuses stand for. */
#include "plan/step/plugin_step.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"

sl_plugin_entries sl_plugin_entries_read(const sl_step_runner *runner)
{
    return sl_plugin_entries_parse(runner->pass->arena, runner->state.plugins);
}

void sl_plugin_entries_write(sl_step_runner *runner, sl_plugin_entries entries)
{
    runner->state.plugins = sl_plugin_entries_json(runner->pass->arena, entries);
}

/* ---- The request. */

/* The start time is written only once, so the id survives a restart and changes with a retry. */
static const char *execution_id(const sl_step_runner *runner, const sl_plugin_entry *entry)
{
    return sl_sprintf(runner->pass, "%s-%" PRId64 "-%zu-%" PRId64, runner->pass->self->uid,
                      runner->wave_index, entry->index, entry->run.started_ms);
}

json_t *sl_plugin_entry_config(const sl_step_runner *runner, const sl_plugin_entry *entry)
{
    const sl_steps steps = runner->steps;
    if (entry->run.recorded)
        return entry->run.config;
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

static json_t *request_for(const sl_step_runner *runner, const sl_plugin_entry *entry)
{
    sl_pass *pass = runner->pass;
    const sl_object *self = pass->self;
    const sl_plugin_cleanup *cleanup = &entry->cleanup;
    json_t *request = sl_pack(pass, "{s:{s:s, s:s, s:s, s:s}, s:s, s:s}", "resource", "kind",
                              self->ref.kind->name, "namespace", self->ref.namespace, "name",
                              self->ref.name, "uid", self->uid, "plugin_name", entry->plugin,
                              "execution_id", execution_id(runner, entry));
    set_dumped(pass, sl_json_at(request, "resource"), "json",
               runner->resource ? runner->resource : self->json);
    sl_json_set_int(request, "step_index", (int64_t)entry->index);
    set_dumped(pass, request, "status_json", cleanup->state ? cleanup->state : entry->run.state);
    sl_json_set_str(request, "stable_revision",
                    sl_or(cleanup->stable_revision, runner->stable_revision));
    sl_json_set_str(request, "new_revision", sl_or(cleanup->new_revision, runner->new_revision));
    sl_json_set_int(request, "wave_index", runner->wave_index);
    sl_json_set(request, "targets", runner->targets);
    sl_json_set_str(request, "reason", cleanup->reason);
    return request;
}

const sl_reply *sl_plugin_entry_call(sl_step_runner *runner, const sl_plugin_entry *entry)
{
    sl_pass *pass = runner->pass;
    if (!sl_plugin_call_is_due(pass, &entry->pacing))
        return NULL;
    const char *method =
        sl_sprintf(pass, SL_STEP_SERVICE "/%s", sl_plugin_operation_name(entry->operation));
    sl_plugin_call call = {entry->plugin, method, request_for(runner, entry)};
    return sl_plugin_call_next(pass, &entry->pacing, execution_id(runner, entry), call,
                               sl_plugin_entry_config(runner, entry));
}

/* ---- The reply. */

static sl_plugin_phase phase_of(const sl_plugin_entry *entry, const sl_reply *reply)
{
    const char *phase = sl_json_str(reply->body, "phase");
    if (reply->code < 0)
        return SL_PLUGIN_ERROR;
    if (sl_equal(phase, "PHASE_SUCCESSFUL") || (!phase && entry->operation != SL_PLUGIN_RUN))
        return SL_PLUGIN_SUCCESSFUL;
    if (sl_equal(phase, "PHASE_RUNNING"))
        return SL_PLUGIN_RUNNING;
    return sl_equal(phase, "PHASE_FAILED") ? SL_PLUGIN_FAILED : SL_PLUGIN_ERROR;
}

bool sl_plugin_reply_is_fatal(const sl_reply *reply)
{
    return sl_equal(sl_json_str(reply->body, "phase"), "PHASE_FATAL");
}

json_t *sl_plugin_reply_state(sl_pass *pass, const sl_plugin_entry *entry, const sl_reply *reply)
{
    const char *kept = sl_json_str(reply->body, "status_json");
    return sl_empty(kept) || entry->phase == SL_PLUGIN_ERROR ? NULL
                                                             : sl_keep(pass, sl_json_load(kept));
}

static json_t *extend_log(sl_pass *pass, json_t *log, const json_t *lines)
{
    json_t *longer = sl_pack(pass, "[]");
    json_array_extend(longer, log);
    SL_JSON_EACH (line, lines)
        json_array_append_new(longer, json_sprintf("%.19sZ %s", sl_time_format(pass->now_ms).text,
                                                   sl_or(json_string_value(line), "")));
    while (json_array_size(longer) > SL_STEP_LOG_LINES)
        json_array_remove(longer, 0);
    return longer;
}

void sl_plugin_entry_update(sl_plugin_entry *entry, sl_pass *pass, const sl_reply *reply)
{
    if (reply->code == -SL_EDISABLED) {
        entry->disabled = true;
        entry->finished_ms = entry->pacing.updated_ms = pass->now_ms;
        return;
    }

    entry->phase = phase_of(entry, reply);
    entry->message = reply->code < 0 ? reply->error : sl_json_str(reply->body, "message");
    entry->log = extend_log(pass, entry->log, sl_json_at(reply->body, "log"));
    sl_call_outcome outcome = sl_plugin_reply_is_fatal(reply)     ? SL_CALL_FINAL
                              : entry->phase == SL_PLUGIN_ERROR   ? SL_CALL_ERRED
                              : entry->phase == SL_PLUGIN_RUNNING ? SL_CALL_AGAIN
                                                                  : SL_CALL_FINAL;
    sl_call_pacing_update(&entry->pacing, pass, reply, outcome);
    if (sl_plugin_entry_has_verdict(entry))
        entry->finished_ms = pass->now_ms;
}
