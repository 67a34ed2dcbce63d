#include "plan/step/plugin_command.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "pass/command.h"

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

const char *sl_plugin_command_line(sl_pass *pass, const char *verb, const sl_plugin_entry *entry)
{
    const char *line = sl_command_for_self(pass, sl_sprintf(pass, "plugin %s", verb));
    return entry ? sl_sprintf(pass, "%s --call %s --plugin %s", line,
                              sl_plugin_operation_name(entry->operation), entry->plugin)
                 : line;
}

typedef struct command {
    bool (*applies)(sl_plugin_entries entries, const sl_plugin_entry *entry);
    void (*change)(sl_pass *pass, sl_plugin_entry *entry);
    bool calls; /* it makes the controller call the plugin */
    const char *event_reason, *past_tense, *nothing_to_do;
} command;

bool sl_plugin_choice_has(sl_plugin_choice choice, const sl_plugin_entry *entry)
{
    return (!choice.plugin || sl_equal(choice.plugin, entry->plugin)) &&
           (!choice.operation ||
            sl_equal(choice.operation, sl_plugin_operation_name(entry->operation)));
}

/* The name of a step that has begun since with the clean-up's config, or NULL. */
static const char *overtaken_by(sl_arena *arena, sl_plugin_lists lists,
                                const sl_plugin_entry *cleanup)
{
    SL_EACH (list, lists)
        SL_EACH (run, list->entries)
            if (cleanup->cleanup.superseded && run->operation == SL_PLUGIN_RUN &&
                sl_plugin_entries_do_the_same(run, cleanup) &&
                !sl_plugin_entry_find(list->entries, run->index, SL_PLUGIN_ABORT))
                return sl_plugin_step_name(arena, list, run);
    return NULL;
}

static int carry_out(sl_pass *pass, const command *self, sl_plugin_choice choice,
                     sl_strings *ret_done, sl_error *err)
{
    json_t *status = sl_keep(pass, json_deep_copy(sl_json_at(pass->self->json, "status")));
    sl_plugin_lists lists = sl_plugin_lists_of(pass->arena, status);
    sl_strings done = {0};
    SL_EACH (list, lists) {
        /* The entries borrow from the list that is about to be replaced. */
        sl_keep(pass, json_incref(sl_json_at(list->holder, ENTRIES)));
        SL_EACH (entry, list->entries) {
            if (!sl_plugin_choice_has(choice, entry) || !self->applies(list->entries, entry))
                continue;
            const char *name =
                sl_sprintf(pass, "%s of %s", sl_plugin_operation_name(entry->operation),
                           sl_plugin_step_name(pass->arena, list, entry));
            const char *later =
                self->calls && !choice.force ? overtaken_by(pass->arena, lists, entry) : NULL;
            if (later)
                return sl_error_set(err, -EPERM,
                                    "%s could undo %s, which has since run with the same config. "
                                    "Add --force to send it, choose another with --call and "
                                    "--plugin, or dismiss it",
                                    name, later);
            self->change(pass, entry);
            *SL_PUSH(pass->arena, done) = name;
        }
        sl_json_set(list->holder, ENTRIES, sl_plugin_entries_json(pass->arena, list->entries));
    }
    if (done.count == 0)
        return sl_error_set(err, -EALREADY, "%s%s", self->nothing_to_do,
                            choice.plugin || choice.operation ? ", among those chosen" : "");
    sl_set_status(pass, status);
    sl_emit_event(pass, SL_NORMAL, self->event_reason, "A person has %s %s", self->past_tense,
                  sl_join_some(pass->arena, done, 5));
    *ret_done = done;
    return 0;
}

static bool was_given_up(sl_plugin_entries entries, const sl_plugin_entry *entry)
{
    if (entry->operation != SL_PLUGIN_RUN)
        return sl_cleanup_was_given_up(entry);
    return entry->run.fatal && !sl_plugin_entry_find(entries, entry->index, SL_PLUGIN_TERMINATE) &&
           !sl_plugin_entry_find(entries, entry->index, SL_PLUGIN_ABORT);
}

static void send_again(sl_pass *pass, sl_plugin_entry *entry)
{
    (void)pass;
    entry->phase = SL_PLUGIN_UNANSWERED;
    entry->message = NULL;
    entry->finished_ms = entry->cleanup.since_ms = entry->cleanup.errors = 0;
    entry->disabled = entry->run.fatal = false;
    entry->cleanup.state = NULL;
}

int sl_plugin_calls_retry(sl_pass *pass, sl_plugin_choice choice, sl_strings *ret_done,
                          sl_error *err)
{
    static const command retry = {was_given_up, send_again,
                                  true,         "StepPluginRetried",
                                  "retried",    "no call to a plugin has been given up"};
    return carry_out(pass, &retry, choice, ret_done, err);
}

static bool has_not_ended_well(sl_plugin_entries entries, const sl_plugin_entry *entry)
{
    (void)entries;
    return sl_cleanup_is_due(entry) || sl_cleanup_was_given_up(entry);
}

static void hide(sl_pass *pass, sl_plugin_entry *entry)
{
    if (sl_cleanup_is_due(entry)) {
        entry->phase = SL_PLUGIN_FAILED;
        entry->message = "it was given up by a person";
        entry->finished_ms = pass->now_ms;
        entry->pacing.backoff_ms = 0;
    }
    entry->cleanup.dismissed = true;
}

int sl_plugin_calls_dismiss(sl_pass *pass, sl_plugin_choice choice, sl_strings *ret_done,
                            sl_error *err)
{
    static const command dismiss = {
        has_not_ended_well,    hide,        false,
        "StepPluginDismissed", "dismissed", "no Terminate or Abort is under way or has failed"};
    return carry_out(pass, &dismiss, choice, ret_done, err);
}
