#include "plan/step/plugin_command.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"

#define ENTRIES "stepPluginStatuses"

static void add_list(sl_arena *arena, sl_plugin_lists *lists, json_t *holder, int64_t wave)
{
    sl_plugin_entries entries = sl_plugin_entries_parse(arena, sl_json_at(holder, ENTRIES));
    if (entries.count)
        *SL_PUSH(arena, *lists) = (sl_plugin_list){holder, wave, entries};
}

sl_plugin_lists sl_plugin_lists_of(sl_arena *arena, const json_t *status)
{
    sl_plugin_lists lists = {0};
    add_list(arena, &lists, sl_json_at(status, "canary"), 0);
    SL_JSON_EACH (gates, sl_json_at(status, "release", "retired"))
        add_list(arena, &lists, gates, sl_json_int(gates, "step"));
    SL_JSON_EACH (wave, sl_json_at(status, "release", "steps"))
        add_list(arena, &lists, wave, (int64_t)wave_index + 1);
    return lists;
}

const char *sl_plugin_step_name(sl_arena *arena, const sl_plugin_list *list,
                                const sl_plugin_entry *entry)
{
    const char *place =
        list->wave ? sl_arena_format(arena, "wave %" PRId64 ", gate", list->wave) : "step";
    return sl_arena_format(arena, "%s %zu (plugin %s)%s", place, entry->index + 1, entry->plugin,
                           entry->cleanup.superseded ? " of an earlier attempt" : "");
}

const char *sl_plugin_command_line(sl_pass *pass, const char *verb)
{
    const sl_ref *self = &pass->self->ref;
    return sl_sprintf(pass, "sluice plugin %s %s/%s -n %s", verb,
                      sl_lower(sl_arena_strdup(pass->arena, self->kind->name)), self->name,
                      self->namespace);
}

/* Returns whether it has changed the entry. */
typedef bool change_fn(sl_pass *pass, sl_plugin_entries entries, sl_plugin_entry *entry);

static sl_strings change_entries(sl_pass *pass, change_fn *change, const char *reason,
                                 const char *verb)
{
    json_t *status = sl_keep(pass, json_deep_copy(sl_json_at(pass->self->json, "status")));
    sl_plugin_lists lists = sl_plugin_lists_of(pass->arena, status);
    sl_strings done = {0};
    SL_EACH (list, lists) {
        /* The entries borrow from the list that is about to be replaced. */
        sl_keep(pass, json_incref(sl_json_at(list->holder, ENTRIES)));
        SL_EACH (entry, list->entries)
            if (change(pass, list->entries, entry))
                *SL_PUSH(pass->arena, done) =
                    sl_sprintf(pass, "%s of %s", sl_plugin_operation_name(entry->operation),
                               sl_plugin_step_name(pass->arena, list, entry));
        sl_json_set(list->holder, ENTRIES, sl_plugin_entries_json(pass->arena, list->entries));
    }
    if (done.count) {
        sl_set_status(pass, status);
        sl_emit_event(pass, SL_NORMAL, reason, "A person has %s %s", verb,
                      sl_join_some(pass->arena, done, 5));
    }
    return done;
}

static bool send_again(sl_pass *pass, sl_plugin_entries entries, sl_plugin_entry *entry)
{
    (void)pass;
    bool stalled = entry->operation == SL_PLUGIN_RUN && entry->run.fatal &&
                   !sl_plugin_entry_find(entries, entry->index, SL_PLUGIN_TERMINATE) &&
                   !sl_plugin_entry_find(entries, entry->index, SL_PLUGIN_ABORT);
    if (!stalled && !sl_cleanup_was_given_up(entry))
        return false;
    entry->phase = SL_PLUGIN_UNANSWERED;
    entry->message = NULL;
    entry->finished_ms = entry->cleanup.since_ms = entry->cleanup.errors = 0;
    entry->disabled = entry->run.fatal = false;
    entry->cleanup.state = NULL;
    return true;
}

int sl_plugin_calls_retry(sl_pass *pass, sl_strings *ret_done, sl_error *err)
{
    *ret_done = change_entries(pass, send_again, "StepPluginRetried", "retried");
    return ret_done->count ? 0
                           : sl_error_set(err, -EALREADY, "no call to a plugin has been given up");
}

static bool dismiss(sl_pass *pass, sl_plugin_entries entries, sl_plugin_entry *entry)
{
    (void)entries;
    if (sl_cleanup_is_due(entry)) {
        entry->phase = SL_PLUGIN_FAILED;
        entry->message = "it was given up by a person";
        entry->finished_ms = pass->now_ms;
        entry->pacing.backoff_ms = 0;
    }
    if (!sl_cleanup_was_given_up(entry))
        return false;
    entry->cleanup.dismissed = true;
    return true;
}

int sl_plugin_calls_dismiss(sl_pass *pass, sl_strings *ret_done, sl_error *err)
{
    *ret_done = change_entries(pass, dismiss, "StepPluginDismissed", "dismissed");
    return ret_done->count
               ? 0
               : sl_error_set(err, -EALREADY, "no Terminate or Abort is under way or has failed");
}
