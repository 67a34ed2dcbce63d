#include "plan/step/cleanup.h"

#include "api/meta.h"
#include "base/json.h"
#include "base/text.h"
#include "plan/step/plugin_command.h"
#include "plan/step/plugin_step.h"

#define ERRORS_UNTIL_STALLED 3
#define MAX_DORMANT 20
/* After an outage of the controller, a clean-up that is past its time gets this much more. */
#define AFTER_OUTAGE_MS SL_MINUTE
/* Most clean-ups have ended by then, and are not worth a message. */
#define SHOW_AFTER_MS (5 * SL_SECOND)

/* ---- Recording. */

static bool needs(sl_plugin_entries entries, const sl_plugin_entry *run,
                  sl_plugin_operation operation)
{
    if (run->operation != SL_PLUGIN_RUN || (run->disabled && !run->run.recorded) ||
        sl_plugin_entry_find(entries, run->index, operation))
        return false;
    if (operation == SL_PLUGIN_ABORT)
        return run->phase != SL_PLUGIN_FAILED;
    return !sl_plugin_entry_has_verdict(run) &&
           !sl_plugin_entry_find(entries, run->index, SL_PLUGIN_ABORT);
}

static void store(sl_step_runner *runner, sl_plugin_entries entries)
{
    sl_plugin_entries_write(runner, entries);
    runner->unsaved = true;
}

/* Returns whether it has added any. */
static bool add_cleanups(const sl_step_runner *runner, sl_plugin_entries *entries,
                         sl_plugin_operation operation, size_t before, sl_plugin_cleanup cleanup)
{
    sl_pass *pass = runner->pass;
    cleanup.stable_revision = runner->stable_revision;
    cleanup.new_revision = runner->new_revision;
    size_t known = entries->count;
    for (size_t i = known; i-- > 0;) {
        const sl_plugin_entry run = entries->items[i];
        if (run.index < before && needs(*entries, &run, operation))
            *SL_PUSH(pass->arena, *entries) = (sl_plugin_entry){run.index,
                                                                run.plugin,
                                                                .operation = operation,
                                                                .started_ms = pass->now_ms,
                                                                .run = run.run,
                                                                .cleanup = cleanup};
    }
    return entries->count > known;
}

void sl_plugin_steps_terminate(sl_step_runner *runner, size_t index, const char *reason)
{
    sl_plugin_entries entries = sl_plugin_entries_read(runner);
    if (add_cleanups(runner, &entries, SL_PLUGIN_TERMINATE, index, (sl_plugin_cleanup){reason}))
        store(runner, entries);
}

/* Takes the dormant Aborts out of the runner's entries. */
static sl_plugin_entries split_dormant(const sl_step_runner *runner, sl_plugin_entries *ret_others)
{
    sl_plugin_entries all = sl_plugin_entries_read(runner), dormant = {0};
    *ret_others = (sl_plugin_entries){0};
    SL_EACH (entry, all) {
        sl_plugin_entries *list = entry->cleanup.dormant ? &dormant : ret_others;
        *SL_PUSH(runner->pass->arena, *list) = *entry;
    }
    return dormant;
}

/* The dormant Aborts are of steps that ran earlier, so they come after the new ones. */
static void record_aborts(sl_step_runner *runner, sl_plugin_cleanup cleanup)
{
    sl_plugin_entries entries, dormant = split_dormant(runner, &entries);
    size_t others = entries.count;
    add_cleanups(runner, &entries, SL_PLUGIN_ABORT, SIZE_MAX, cleanup);
    SL_EACH (entry, dormant) {
        if (cleanup.dormant && entries.count - others >= MAX_DORMANT)
            break;
        entry->started_ms = runner->pass->now_ms;
        entry->cleanup.reason = cleanup.reason;
        entry->cleanup.dormant = cleanup.dormant;
        *SL_PUSH(runner->pass->arena, entries) = *entry;
    }
    if (entries.count > others)
        store(runner, entries);
}

void sl_plugin_steps_undo(sl_step_runner *runner, const char *reason)
{
    record_aborts(runner, (sl_plugin_cleanup){reason});
}

void sl_plugin_steps_keep_undo(sl_step_runner *runner)
{
    record_aborts(runner, (sl_plugin_cleanup){.dormant = true});
}

void sl_plugin_steps_forget_undo(sl_step_runner *runner)
{
    sl_plugin_entries others;
    if (split_dormant(runner, &others).count)
        sl_plugin_entries_write(runner, others);
}

void sl_plugin_steps_leave_done(const sl_step_runner *runner, const char *reason)
{
    sl_pass *pass = runner->pass;
    sl_plugin_entries entries = sl_plugin_entries_read(runner);
    sl_strings plugins = {0};
    SL_EACH (entry, entries) {
        bool passed =
            entry->phase == SL_PLUGIN_SUCCESSFUL && needs(entries, entry, SL_PLUGIN_ABORT);
        if ((passed || entry->cleanup.dormant) && !sl_contains(plugins, entry->plugin))
            *SL_PUSH(pass->arena, plugins) = entry->plugin;
    }
    if (plugins.count)
        sl_emit_event(
            pass, SL_NORMAL, "StepPluginNotUndone",
            "What %s did for the unfinished release stays done, as %s. Only an abort undoes steps",
            sl_join_some(pass->arena, plugins, 5), reason);
}

/* An earlier attempt's entries go once they have ended well, or when too many were given up. */
static sl_plugin_entries without_old(sl_arena *arena, sl_plugin_entries entries)
{
    size_t given_up = 0;
    SL_EACH (entry, entries)
        given_up += entry->cleanup.superseded && sl_cleanup_was_given_up(entry);
    sl_plugin_entries kept = {0};
    SL_EACH (entry, entries)
        if (!entry->cleanup.superseded || sl_cleanup_is_due(entry) || entry->cleanup.dormant ||
            (sl_cleanup_was_given_up(entry) && given_up-- <= SL_CLEANUPS_KEPT))
            *SL_PUSH(arena, kept) = *entry;
    return kept;
}

void sl_plugin_steps_supersede(sl_step_runner *runner)
{
    sl_plugin_entries entries = sl_plugin_entries_read(runner);
    SL_EACH (entry, entries) {
        entry->cleanup.superseded = true;
        entry->run.outputs = entry->run.masked_outputs = NULL;
    }
    sl_plugin_entries_write(runner, without_old(runner->pass->arena, entries));
}

/* ---- Who waits for whom. */

static bool keeps_failing(const sl_plugin_entry *entry)
{
    return sl_cleanup_is_due(entry) && entry->cleanup.errors >= ERRORS_UNTIL_STALLED;
}

/* Whether it keeps failing, or waits for one of `entries` that does. */
static bool is_stalled(sl_plugin_entries entries, const sl_plugin_entry *entry)
{
    SL_EACH (other, entries)
        if (keeps_failing(other) && sl_plugin_entries_do_the_same(other, entry))
            return true;
    return keeps_failing(entry);
}

/* A plugin's clean-ups go in order, and before its steps of a later attempt. Among plugins, only
 * the Aborts of one abort have an order. */
static bool goes_before(const sl_plugin_entry *earlier, const sl_plugin_entry *later)
{
    if (sl_equal(earlier->plugin, later->plugin))
        return later->operation != SL_PLUGIN_RUN || earlier->cleanup.superseded;
    return earlier->operation == SL_PLUGIN_ABORT && later->operation == SL_PLUGIN_ABORT &&
           earlier->started_ms == later->started_ms;
}

/* A stalled clean-up may have a config that was mended since, so it holds back only a call with the
 * same config, which it could undo. */
static const sl_plugin_entry *first_to_hold_back(sl_plugin_entries earlier,
                                                 const sl_plugin_entry *later)
{
    SL_EACH (entry, earlier)
        if (sl_cleanup_is_due(entry) &&
            (sl_plugin_entries_do_the_same(entry, later) ||
             (goes_before(entry, later) && !is_stalled(earlier, entry))))
            return entry;
    return NULL;
}

static const sl_plugin_entry *awaited(const sl_step_runner *runner, sl_plugin_entries own,
                                      const sl_plugin_entry *later)
{
    sl_plugin_entries earlier = {0};
    SL_EACH (entry, runner->earlier)
        *SL_PUSH(runner->pass->arena, earlier) = *entry;
    SL_EACH (entry, own)
        *SL_PUSH(runner->pass->arena, earlier) = *entry;
    return first_to_hold_back(earlier, later);
}

const sl_plugin_entry *sl_cleanup_before(const sl_step_runner *runner, const sl_plugin_entry *run)
{
    return awaited(runner, sl_plugin_entries_read(runner), run);
}

bool sl_cleanups_may_end_soon(sl_plugin_entries entries)
{
    SL_EACH (entry, entries)
        if (sl_cleanup_is_due(entry) && !is_stalled(entries, entry))
            return true;
    return false;
}

bool sl_plugin_entry_guards_deletion(sl_pass *pass, const sl_plugin_entry *entry)
{
    sl_plugin_policy policy = sl_plugin_policy_of(pass, SL_STEP_SERVICE, entry->plugin);
    return policy.code == -ENOENT ? entry->run.guards_deletion : policy.cleanup_on_delete;
}

bool sl_cleanups_guard_deletion(sl_pass *pass, sl_plugin_entries entries)
{
    SL_EACH (entry, entries)
        if ((sl_cleanup_is_due(entry) || needs(entries, entry, SL_PLUGIN_TERMINATE)) &&
            sl_plugin_entry_guards_deletion(pass, entry))
            return true;
    return false;
}

/* ---- Messages. */

static const char *describe(sl_pass *pass, const sl_plugin_entry *entry)
{
    const char *call = sl_sprintf(pass, "%s of plugin %s",
                                  sl_plugin_operation_name(entry->operation), entry->plugin);
    if (entry->phase == SL_PLUGIN_UNANSWERED)
        return sl_sprintf(pass, "%s has had no answer yet", call);
    if (entry->phase == SL_PLUGIN_RUNNING)
        return sl_sprintf(pass, "%s is under way%s%s", call, entry->message ? ": " : "",
                          sl_or(entry->message, ""));
    const char *failure =
        sl_sprintf(pass, "%s failed: %s", call, sl_or(entry->message, "it gave no reason"));
    if (sl_cleanup_is_due(entry))
        return sl_sprintf(pass, "%s (it is being tried again)", failure);
    if (sl_being_deleted(pass->self->json))
        return sl_sprintf(pass, "%s. What its step left behind must be removed by hand", failure);
    return sl_sprintf(pass, "%s. To send it again: %s", failure,
                      sl_plugin_command_line(pass, "retry", entry));
}

const char *sl_cleanups_describe(sl_pass *pass, sl_plugin_entries entries)
{
    sl_strings due = {0}, given_up = {0}, said = {0};
    SL_EACH (entry, entries) {
        if (sl_cleanup_was_given_up(entry))
            *SL_PUSH(pass->arena, given_up) = describe(pass, entry);
        else if (sl_cleanup_is_due(entry) &&
                 (entry->phase != SL_PLUGIN_UNANSWERED ||
                  sl_wait_until(pass, entry->started_ms + SHOW_AFTER_MS)))
            *SL_PUSH(pass->arena, due) = describe(pass, entry);
    }
    if (due.count)
        *SL_PUSH(pass->arena, said) = due.items[0];
    if (given_up.count)
        *SL_PUSH(pass->arena, said) = given_up.items[given_up.count - 1];
    size_t others = due.count + given_up.count - said.count;
    if (others)
        *SL_PUSH(pass->arena, said) = sl_sprintf(pass, "%zu more clean-up%s not ended well", others,
                                                 others == 1 ? " has" : "s have");
    return sl_or(sl_join(pass->arena, said, "; "), NULL);
}

const char *sl_cleanups_describe_deletion(sl_pass *pass, sl_plugin_entries entries)
{
    const char *cleanups = sl_cleanups_describe(pass, entries);
    SL_EACH (entry, entries)
        if (sl_cleanup_is_due(entry))
            return sl_sprintf(pass, "deleting; %s. To stop waiting for that: %s",
                              sl_or(cleanups, "telling its plugins"),
                              sl_plugin_command_line(pass, "dismiss", NULL));
    return cleanups ? sl_sprintf(pass, "deleting; %s", cleanups) : "deleting";
}

/* ---- Calling. */

static void give_up(sl_pass *pass, sl_plugin_entry *entry, const char *message)
{
    entry->phase = SL_PLUGIN_FAILED;
    entry->message = message;
    entry->finished_ms = pass->now_ms;
    entry->pacing.backoff_ms = 0;
    if (!entry->cleanup.dismissed)
        sl_emit_event(pass, SL_WARNING, "StepPluginTransition", "%s", describe(pass, entry));
}

static void call_again_in_time(sl_pass *pass, sl_plugin_entry *entry)
{
    int64_t timeout_ms =
        sl_plugin_policy_of(pass, SL_STEP_SERVICE, entry->plugin).cleanup_timeout_ms;
    int64_t ends_ms = SL_MAX(entry->cleanup.since_ms + timeout_ms,
                             pass->watching_since_ms + SL_MIN(timeout_ms, AFTER_OUTAGE_MS));
    if (pass->now_ms >= ends_ms) {
        give_up(pass, entry,
                sl_sprintf(pass, "it was given up after its cleanupTimeout of %s: %s",
                           sl_duration_format(timeout_ms).text,
                           sl_or(entry->message, "it gave no reason")));
        return;
    }
    entry->pacing.backoff_ms = SL_MIN(entry->pacing.backoff_ms, ends_ms - pass->now_ms);
    sl_wake_at(pass, pass->now_ms + entry->pacing.backoff_ms);
}

static void take_reply(sl_pass *pass, sl_plugin_entry *entry, const sl_reply *reply)
{
    sl_plugin_cleanup *cleanup = &entry->cleanup;
    sl_plugin_entry_update(entry, pass, reply);
    cleanup->errors = entry->phase == SL_PLUGIN_ERROR ? cleanup->errors + 1 : 0;
    json_t *state = sl_plugin_reply_state(pass, entry, reply);
    if (state && entry->phase == SL_PLUGIN_RUNNING)
        cleanup->state = sl_json_equal(state, entry->run.state) ? NULL : state;

    if (entry->disabled) {
        entry->pacing.answers++; /* so that it is a new call if it is sent again */
        give_up(pass, entry, reply->error);
    } else if (sl_plugin_reply_is_fatal(reply) || entry->phase == SL_PLUGIN_FAILED) {
        /* A plugin that refused the step, and kept nothing, has nothing to clean up. */
        cleanup->dismissed = entry->phase == SL_PLUGIN_ERROR && entry->run.fatal &&
                             json_object_size(entry->run.state) == 0;
        give_up(pass, entry, entry->message);
    } else if (sl_cleanup_is_due(entry)) {
        cleanup->since_ms = cleanup->since_ms ? cleanup->since_ms : pass->now_ms;
        call_again_in_time(pass, entry);
    } else if (cleanup->superseded && entry->pacing.answers > 1) {
        /* Its entry now goes, so nothing else would show how it ended. */
        sl_emit_event(pass, SL_NORMAL, "StepPluginTransition", "%s of plugin %s has succeeded",
                      sl_plugin_operation_name(entry->operation), entry->plugin);
    }
}

bool sl_cleanups_settle(sl_step_runner *runner)
{
    sl_pass *pass = runner->pass;
    sl_plugin_entries entries = sl_plugin_entries_read(runner), earlier = {entries.items};
    bool settled = true, changed = false;
    for (; earlier.count < entries.count; earlier.count++) {
        sl_plugin_entry *entry = &entries.items[earlier.count];
        if (!sl_cleanup_is_due(entry))
            continue;
        if (runner->unsaved)
            sl_wake_at(pass, pass->now_ms);
        bool may_call = !runner->unsaved && !awaited(runner, earlier, entry);
        const sl_reply *reply = may_call ? sl_plugin_entry_call(runner, entry) : NULL;
        if (reply) {
            take_reply(pass, entry, reply);
            changed = true;
        }
        settled &= !sl_cleanup_is_due(entry);
    }

    sl_plugin_entries kept = without_old(pass->arena, entries);
    if (changed || kept.count < entries.count) {
        sl_plugin_entries_write(runner, kept);
        sl_wake_at(pass, pass->now_ms); /* A step may have been waiting. */
    }
    return settled;
}
