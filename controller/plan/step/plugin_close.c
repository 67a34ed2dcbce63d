#include "base/json.h"
#include "base/text.h"
#include "plan/step/plugin_entry.h"
#include "plan/step/plugin_step.h"

static bool is_due(const sl_plugin_entry *entry)
{
    return entry->operation != SL_PLUGIN_RUN && !sl_plugin_entry_finished(entry) &&
           entry->executions < SL_CLOSING_ATTEMPTS;
}

bool sl_plugin_steps_superseded(const sl_track *track)
{
    sl_plugin_entries entries = sl_plugin_entries_read(track);
    SL_EACH (entry, entries)
        if (entry->operation != SL_PLUGIN_RUN && sl_json_bool(entry->status, "superseded"))
            return true;
    return false;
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

static void close_steps(sl_track *track, sl_plugin_operation operation, size_t before,
                        const char *reason)
{
    if (sl_plugin_steps_superseded(track))
        return;
    sl_pass *pass = track->pass;
    sl_plugin_entries entries = sl_plugin_entries_read(track);
    size_t known = entries.count;
    for (size_t i = known; i-- > 0;) {
        const sl_plugin_entry run = entries.items[i];
        if (run.index >= before || !needs_closing(entries, &run, operation))
            continue;
        json_t *details = sl_pack(pass, "{s:s, s:s*, s:s*}", "reason", reason, "stableRevision",
                                  track->stable_revision, "newRevision", track->new_revision);
        *SL_PUSH(pass->arena, entries) =
            (sl_plugin_entry){run.index, run.plugin, .operation = operation,
                              .started_ms = pass->now_ms, .status = details};
    }
    if (entries.count > known) {
        sl_plugin_entries_write(track, entries);
        track->unsaved = true;
    }
}

void sl_plugin_steps_terminate(sl_track *track, size_t index, const char *reason)
{
    close_steps(track, SL_PLUGIN_TERMINATE, index, reason);
}

void sl_plugin_steps_undo(sl_track *track, const char *reason)
{
    close_steps(track, SL_PLUGIN_ABORT, SIZE_MAX, reason);
}

void sl_plugin_steps_supersede(sl_track *track)
{
    sl_pass *pass = track->pass;
    sl_plugin_entries entries = sl_plugin_entries_read(track), kept = {0};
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
    sl_plugin_entries_write(track, kept);
}

static const char *trouble_of(sl_pass *pass, const sl_plugin_entry *entry)
{
    return sl_text(pass, "%s of plugin %s failed: %s", sl_plugin_operation_name(entry->operation),
                   entry->plugin, sl_or(entry->message, "it gave no reason"));
}

/* Whether the entry has had its last call. */
static bool advance(sl_track *track, sl_plugin_entries entries, sl_plugin_entry *entry)
{
    sl_pass *pass = track->pass;
    const sl_plugin_entry *run = sl_plugin_entry_find(entries, entry->index, SL_PLUGIN_RUN);
    if (!run)
        return true;
    const sl_reply *reply = sl_plugin_entry_call(track, entry, run);
    if (!reply)
        return false;

    sl_plugin_entry_update(entry, reply, pass->now_ms);
    if (is_due(entry)) {
        sl_wake_at(pass, pass->now_ms + entry->backoff_ms);
    } else if (!entry->disabled && entry->phase != SL_PLUGIN_SUCCESSFUL) {
        entry->phase = SL_PLUGIN_FAILED;
        entry->finished_ms = pass->now_ms;
        entry->backoff_ms = 0;
        sl_record(pass, SL_WARNING, "StepPluginTransition", "%s", trouble_of(pass, entry));
    }
    sl_plugin_entries_write(track, entries);
    return !is_due(entry);
}

bool sl_track_settle(sl_track *track)
{
    sl_pass *pass = track->pass;
    sl_plugin_entries entries = sl_plugin_entries_read(track);
    SL_EACH (entry, entries) {
        if (!is_due(entry))
            continue;
        if (track->unsaved)
            sl_wake_at(pass, pass->now_ms);
        if (track->unsaved || !advance(track, entries, entry))
            return false;
    }
    if (sl_plugin_steps_superseded(track)) {
        track->state.plugins = NULL;
        sl_wake_at(pass, pass->now_ms);
    }
    return true;
}

const char *sl_track_trouble(const sl_track *track)
{
    sl_plugin_entries entries = sl_plugin_entries_read(track);
    SL_EACH (entry, entries)
        if (entry->operation != SL_PLUGIN_RUN && !entry->disabled &&
            (entry->phase == SL_PLUGIN_FAILED || entry->phase == SL_PLUGIN_ERROR))
            return trouble_of(track->pass, entry);
    return NULL;
}
