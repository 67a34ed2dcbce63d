/* The step that calls a plugin's Run until it gives a verdict. */
#include "api/meta.h"
#include "base/json.h"
#include "base/text.h"
#include "plan/step/outputs.h"
#include "plan/step/plugin_command.h"
#include "plan/step/plugin_step.h"

#define MAX_OUTPUTS_BYTES (32 * SL_KIB)

static sl_step_result waits(const char *message)
{
    return (sl_step_result){SL_STEP_RUNNING, message};
}

static sl_step_result result_of(sl_pass *pass, const sl_plugin_entry *entry)
{
    if (entry->disabled || entry->phase == SL_PLUGIN_SUCCESSFUL)
        return (sl_step_result){SL_STEP_PASSED, entry->message, .skipped = entry->disabled};
    if (entry->phase == SL_PLUGIN_FAILED)
        return (sl_step_result){SL_STEP_FAILED, entry->message};
    if (entry->phase != SL_PLUGIN_ERROR)
        return waits(entry->message);
    const char *error = sl_sprintf(pass, "error: %s", sl_or(entry->message, "no verdict"));
    if (!entry->run.fatal)
        return waits(error);
    return waits(
        sl_sprintf(pass, "%s. It is not tried again unless the step is edited. To try it again: %s",
                   error, sl_plugin_command_line(pass, "retry", entry)));
}

static sl_step_result begin(sl_step_runner *runner, sl_plugin_entries entries, size_t index)
{
    sl_pass *pass = runner->pass;
    const sl_step *step = &runner->steps.items[index];
    sl_plugin_entry entry = {index, step->plugin, .started_ms = pass->now_ms,
                             .run = {pass->now_ms}};
    if (sl_plugin_policy_of(pass, SL_STEP_SERVICE, step->plugin).code == -SL_EDISABLED) {
        sl_plugin_entry_update(&entry, pass, &(sl_reply){-SL_EDISABLED});
    } else {
        sl_error why;
        if (sl_outputs_fill_config(pass, sl_outputs_of(runner), step->config, &entry.run.config,
                                   &why) < 0)
            return waits(sl_sprintf(pass, "config: %s", why.text));
        entry.run.recorded = true;
        entry.run.guards_deletion = sl_plugin_entry_guards_deletion(pass, &entry);
        const sl_plugin_entry *cleanup = sl_cleanup_before(runner, &entry);
        if (cleanup)
            return waits(sl_sprintf(pass, "waiting for %s to end. To give up %s %s: %s",
                                    cleanup->cleanup.superseded ? "the last attempt's steps"
                                                                : "an earlier step",
                                    cleanup->cleanup.superseded ? "their" : "its",
                                    sl_plugin_operation_name(cleanup->operation),
                                    sl_plugin_command_line(pass, "dismiss", cleanup)));
    }

    /* The call is left to the next pass, so that the plugin is shown the object at this step. */
    *SL_PUSH(pass->arena, entries) = entry;
    sl_plugin_entries_write(runner, entries);
    runner->unsaved = true;
    sl_wake_at(pass, pass->now_ms);
    return result_of(pass, &entry);
}

static json_t *merged(sl_pass *pass, json_t *earlier, json_t *later)
{
    json_t *both = sl_pack(pass, "{}");
    json_object_update(both, earlier);
    json_object_update(both, later);
    return both;
}

/* Returns the reply, or a failure in its place if the step's outputs would grow too large. */
static const sl_reply *take_outputs(sl_pass *pass, sl_plugin_run *run, const sl_reply *reply)
{
    json_t *given = sl_json_at(reply->body, "outputs"), *value;
    if (!given ||
        sl_one_of(sl_json_str(reply->body, "phase"), SL_STRINGS("PHASE_ERROR", "PHASE_FATAL")))
        return reply;
    json_t *outputs = merged(pass, run->outputs, given);
    json_t *masked = merged(pass, run->masked_outputs, NULL);
    const char *name;
    json_object_foreach (given, name, value)
        sl_json_set(masked, name, sl_json_at(reply->body, "masked_outputs", name));

    if (json_dumpb(sl_pack(pass, "[O, O]", outputs, masked), NULL, 0, JSON_COMPACT) >
        MAX_OUTPUTS_BYTES) {
        sl_reply *failure = SL_NEW(pass->arena, sl_reply, 1);
        *failure = (sl_reply){-EBADMSG,
                              sl_sprintf(pass, "outputs: the step's are larger than %zu KiB in all",
                                         MAX_OUTPUTS_BYTES / SL_KIB),
                              .backoff_ms = reply->backoff_ms};
        return failure;
    }
    run->outputs = outputs;
    run->masked_outputs = masked;
    return reply;
}

static sl_step_result take_reply(sl_step_runner *runner, sl_plugin_entries entries,
                                 sl_plugin_entry *entry, const sl_reply *reply)
{
    sl_pass *pass = runner->pass;
    sl_plugin_run *run = &entry->run;
    reply = take_outputs(pass, run, reply);
    run->config = sl_plugin_entry_config(runner, entry);
    run->recorded = true;
    run->guards_deletion = sl_plugin_entry_guards_deletion(pass, entry);
    run->fatal = sl_plugin_reply_is_fatal(reply);
    bool newly_broken =
        reply->code < 0 && reply->code != -SL_EDISABLED && entry->phase != SL_PLUGIN_ERROR;

    sl_plugin_entry_update(entry, pass, reply);
    if (newly_broken || run->fatal)
        sl_emit_event(pass, SL_WARNING, "ReconciliationError", "Step plugin %s: %s", entry->plugin,
                      sl_or(entry->message, "no verdict"));
    json_t *state = sl_plugin_reply_state(pass, entry, reply);
    run->state = state ? state : run->state;
    sl_plugin_entries_write(runner, entries);
    if (!sl_plugin_entry_finished(entry))
        sl_wake_at(pass, pass->now_ms + entry->pacing.backoff_ms);

    sl_step_result result = result_of(pass, entry);
    result.answered = true;
    result.waiting = entry->phase == SL_PLUGIN_RUNNING && sl_json_bool(reply->body, "waiting");
    return result;
}

/* A step of a plugin with cleanupOnDelete is not called before a deletion would wait for it. */
static bool lacks_finalizer(const sl_step_runner *runner, const sl_plugin_entry *entry)
{
    return sl_plugin_entry_guards_deletion(runner->pass, entry) &&
           !sl_finalizer(runner->pass->self->json, runner->finalizer);
}

static sl_step_result run(sl_step_runner *runner, size_t index)
{
    sl_plugin_entries entries = sl_plugin_entries_read(runner);
    sl_plugin_entry *entry = sl_plugin_entry_find(entries, index, SL_PLUGIN_RUN);
    if (!entry)
        return begin(runner, entries, index);
    if (sl_plugin_entry_finished(entry) || entry->run.fatal)
        return result_of(runner->pass, entry);
    if (lacks_finalizer(runner, entry))
        return waits(sl_sprintf(runner->pass, "waiting for the finalizer %s", runner->finalizer));

    const sl_reply *reply = sl_plugin_entry_call(runner, entry);
    return reply ? take_reply(runner, entries, entry, reply) : result_of(runner->pass, entry);
}

static void parse(sl_field *plugin, sl_step *step)
{
    sl_field_only(plugin, SL_STRINGS("name", "config"));
    step->plugin = sl_field_required(plugin, "name");
    step->config = sl_field_at(plugin, "config")->value;
}

static const char *describe(sl_arena *arena, const sl_step *step)
{
    return sl_arena_format(arena, "plugin %s", sl_or(step->plugin, ""));
}

const sl_step_type sl_plugin_step = {"plugin", parse, run, describe};
