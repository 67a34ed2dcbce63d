/* Terminate and Abort: the calls that tell a plugin that its step is over. */
#include "base/json.h"
#include "base/text.h"
#include "plan/step/plugin_entry.h"
#include "plan/step/plugin_step.h"

static bool is_due(const sl_plugin_entry *entry)
{
    return entry->operation != SL_PLUGIN_RUN && !sl_plugin_entry_finished(entry) &&
           entry->pacing.answers < SL_CLOSING_ATTEMPTS;
}

bool sl_plugin_steps_superseded(const sl_step_runner *runner)
{
    return sl_plugin_entries_superseded(sl_plugin_entries_read(runner));
}

static bool needs_closing(sl_plugin_entries entries, const sl_plugin_entry *run,
                          sl_plugin_operation operation)
{
    if (run->operation != SL_PLUGIN_RUN || sl_plugin_entry_find(entries, run->index, operation))
        return false;
    if (operation == SL_PLUGIN_ABORT)
        return !run->disabled && run->phase != SL_PLUGIN_FAILED;
    return !sl_plugin_entry_finished(run) &&
           !sl_plugin_entry_find(entries, run->index, SL_PLUGIN_ABORT);
}

static void close_steps(sl_step_runner *runner, sl_plugin_operation operation, size_t before,
                        const char *reason)
{
    if (sl_plugin_steps_superseded(runner))
        return;
    sl_pass *pass = runner->pass;
    sl_plugin_entries entries = sl_plugin_entries_read(runner);
    size_t known = entries.count;
    for (size_t i = known; i-- > 0;) {
        const sl_plugin_entry run = entries.items[i];
        if (run.index >= before || !needs_closing(entries, &run, operation))
            continue;
        json_t *details = sl_pack(pass, "{s:s, s:s*, s:s*}", "reason", reason, "stableRevision",
                                  runner->stable_revision, "newRevision", runner->new_revision);
        *SL_PUSH(pass->arena, entries) =
            (sl_plugin_entry){run.index, run.plugin, .operation = operation,
                              .started_ms = pass->now_ms, .status = details};
    }
    if (entries.count > known) {
        sl_plugin_entries_write(runner, entries);
        runner->unsaved = true;
    }
}

void sl_plugin_steps_terminate(sl_step_runner *runner, size_t index, const char *reason)
{
    close_steps(runner, SL_PLUGIN_TERMINATE, index, reason);
}

void sl_plugin_steps_undo(sl_step_runner *runner, const char *reason)
{
    close_steps(runner, SL_PLUGIN_ABORT, SIZE_MAX, reason);
}

void sl_plugin_steps_supersede(sl_step_runner *runner)
{
    sl_pass *pass = runner->pass;
    sl_plugin_entries entries = sl_plugin_entries_read(runner), kept = {0};
    SL_EACH (entry, entries) {
        const sl_plugin_entry *run = sl_plugin_entry_find(entries, entry->index, SL_PLUGIN_RUN);
        if (!is_due(entry) || !run)
            continue;
        if (!sl_plugin_entry_find(kept, entry->index, SL_PLUGIN_RUN))
            *SL_PUSH(pass->arena, kept) = *run;
        json_t *mark = sl_pack(pass, "{s:b}", "superseded", true);
        entry->status = sl_keep(pass, sl_json_merge(entry->status, mark));
        *SL_PUSH(pass->arena, kept) = *entry;
    }
    sl_plugin_entries_write(runner, kept);
}

static const char *error_of(sl_pass *pass, const sl_plugin_entry *entry)
{
    return sl_sprintf(pass, "%s of plugin %s failed: %s",
                      sl_plugin_operation_name(entry->operation), entry->plugin,
                      sl_or(entry->message, "it gave no reason"));
}

/* Whether the entry has had its last call. */
static bool advance(sl_step_runner *runner, sl_plugin_entries entries, sl_plugin_entry *entry)
{
    sl_pass *pass = runner->pass;
    const sl_plugin_entry *run = sl_plugin_entry_find(entries, entry->index, SL_PLUGIN_RUN);
    if (!run)
        return true;
    const sl_reply *reply = sl_plugin_entry_call(runner, entry, run);
    if (!reply)
        return false;

    sl_plugin_entry_update(entry, pass, reply);
    if (is_due(entry)) {
        sl_wake_at(pass, pass->now_ms + entry->pacing.backoff_ms);
    } else if (!entry->disabled && entry->phase != SL_PLUGIN_SUCCESSFUL) {
        entry->phase = SL_PLUGIN_FAILED;
        entry->finished_ms = pass->now_ms;
        entry->pacing.backoff_ms = 0;
        sl_emit_event(pass, SL_WARNING, "StepPluginTransition", "%s", error_of(pass, entry));
    }
    sl_plugin_entries_write(runner, entries);
    return !is_due(entry);
}

bool sl_step_runner_settle(sl_step_runner *runner)
{
    sl_pass *pass = runner->pass;
    sl_plugin_entries entries = sl_plugin_entries_read(runner);
    SL_EACH (entry, entries) {
        if (!is_due(entry))
            continue;
        if (runner->unsaved)
            sl_wake_at(pass, pass->now_ms);
        if (runner->unsaved || !advance(runner, entries, entry))
            return false;
    }
    if (sl_plugin_steps_superseded(runner)) {
        runner->state.plugins = NULL;
        sl_wake_at(pass, pass->now_ms);
    }
    return true;
}

const char *sl_step_runner_error(const sl_step_runner *runner)
{
    sl_plugin_entries entries = sl_plugin_entries_read(runner);
    SL_EACH (entry, entries)
        if (entry->operation != SL_PLUGIN_RUN && !entry->disabled &&
            (entry->phase == SL_PLUGIN_FAILED || entry->phase == SL_PLUGIN_ERROR))
            return error_of(runner->pass, entry);
    return NULL;
}
