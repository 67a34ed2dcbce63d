/* The step that calls a plugin's Run until it gives a verdict. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "plan/step/plugin_entry.h"
#include "plan/step/plugin_step.h"

#define UNKNOWN_PLUGIN_RETRY_MS (30 * SL_SECOND)

/* A step whose plugin is not configured has not begun, so it has no entry. This note keeps it from
 * being begun again until the configuration changes or retry_ms has come. */
typedef struct unknown_plugin {
    sl_digest configuration;
    char *error;
    int64_t retry_ms;
} unknown_plugin;

static void unknown_plugin_done(void *value)
{
    free(((unknown_plugin *)value)->error);
}

SL_MEMO_SLOT(unknown_plugin_of, unknown_plugin, unknown_plugin_done)

static sl_digest configuration_of(sl_pass *pass, const char *plugin)
{
    return sl_json_digest(sl_pack(pass, "[s, s?]", plugin, sl_config(pass, "stepPlugins")));
}

static sl_step_result begin(sl_step_runner *runner, sl_plugin_entries entries, size_t index)
{
    sl_pass *pass = runner->pass;
    const char *plugin = runner->steps.items[index].plugin;
    const unknown_plugin *note = unknown_plugin_of(pass);
    if (note->error && sl_equal(note->configuration.hex, configuration_of(pass, plugin).hex) &&
        !sl_wait_until(pass, note->retry_ms))
        return (sl_step_result){SL_STEP_RUNNING, sl_arena_strdup(pass->arena, note->error)};

    /* The call is left to the next pass, so that the plugin is shown the object at this step. */
    *SL_PUSH(pass->arena, entries) = (sl_plugin_entry){index, plugin, .started_ms = pass->now_ms};
    sl_plugin_entries_write(runner, entries);
    runner->unsaved = true;
    sl_wake_at(pass, pass->now_ms);
    return (sl_step_result){SL_STEP_RUNNING};
}

static sl_step_result withdraw_entry(sl_step_runner *runner, sl_plugin_entries entries,
                                     const sl_plugin_entry *entry, const char *error)
{
    sl_pass *pass = runner->pass;
    sl_plugin_entries others = {0};
    SL_EACH (other, entries)
        if (other != entry)
            *SL_PUSH(pass->arena, others) = *other;
    sl_plugin_entries_write(runner, others);

    unknown_plugin *note = unknown_plugin_of(pass);
    note->configuration = configuration_of(pass, entry->plugin);
    note->retry_ms = pass->now_ms + UNKNOWN_PLUGIN_RETRY_MS;
    sl_replace(&note->error, error);
    sl_wake_at(pass, note->retry_ms);
    return (sl_step_result){SL_STEP_RUNNING, error, .answered = true};
}

static sl_step_result result_of(sl_pass *pass, const sl_plugin_entry *entry)
{
    if (entry->disabled || entry->phase == SL_PLUGIN_SUCCESSFUL)
        return (sl_step_result){SL_STEP_PASSED, entry->message, .skipped = entry->disabled};
    if (entry->phase == SL_PLUGIN_FAILED)
        return (sl_step_result){SL_STEP_FAILED, entry->message};
    if (entry->phase == SL_PLUGIN_ERROR)
        return (sl_step_result){SL_STEP_RUNNING,
                                sl_sprintf(pass, "error: %s", sl_or(entry->message, "no verdict"))};
    return (sl_step_result){SL_STEP_RUNNING, entry->message};
}

static sl_step_result take_reply(sl_step_runner *runner, sl_plugin_entries entries,
                                 sl_plugin_entry *entry, const sl_reply *reply)
{
    sl_pass *pass = runner->pass;
    if (reply->code < 0 && reply->code != -SL_EDISABLED && entry->phase != SL_PLUGIN_ERROR)
        sl_emit_event(pass, SL_WARNING, "ReconciliationError", "Step plugin %s: %s", entry->plugin,
                      reply->error);
    if (reply->code == -ENOENT && entry->phase == SL_PLUGIN_UNANSWERED)
        return withdraw_entry(runner, entries, entry, reply->error);

    sl_plugin_entry_update(entry, pass, reply);
    const char *kept = sl_json_str(reply->body, "status_json");
    if (!sl_empty(kept) && entry->phase != SL_PLUGIN_ERROR)
        entry->status = sl_keep(pass, sl_json_load(kept));
    sl_plugin_entries_write(runner, entries);
    if (!sl_plugin_entry_finished(entry))
        sl_wake_at(pass, pass->now_ms + entry->pacing.backoff_ms);

    sl_step_result result = result_of(pass, entry);
    result.answered = true;
    result.waiting = entry->phase == SL_PLUGIN_RUNNING && sl_json_bool(reply->body, "waiting");
    return result;
}

static sl_step_result run(sl_step_runner *runner, size_t index)
{
    if (sl_plugin_steps_superseded(runner))
        return (sl_step_result){SL_STEP_RUNNING, "waiting for the last attempt's steps to end"};

    sl_plugin_entries entries = sl_plugin_entries_read(runner);
    sl_plugin_entry *entry = sl_plugin_entry_find(entries, index, SL_PLUGIN_RUN);
    if (!entry)
        return begin(runner, entries, index);

    const sl_reply *reply =
        sl_plugin_entry_finished(entry) ? NULL : sl_plugin_entry_call(runner, entry, entry);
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
