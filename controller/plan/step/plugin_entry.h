/* plugin_entry.h: the entries of stepPluginStatuses, one for each step and operation, and the calls
 * that they stand for. An entry is written before its first call, and has no phase until that is
 * answered. */
#pragma once

#include "plan/step/plugin_call.h"
#include "plan/step/step.h"

typedef enum sl_plugin_operation {
    SL_PLUGIN_RUN,
    SL_PLUGIN_TERMINATE,
    SL_PLUGIN_ABORT,
} sl_plugin_operation;

typedef enum sl_plugin_phase {
    SL_PLUGIN_UNANSWERED,
    SL_PLUGIN_RUNNING,
    SL_PLUGIN_SUCCESSFUL,
    SL_PLUGIN_FAILED,
    SL_PLUGIN_ERROR,
} sl_plugin_phase;

typedef struct sl_plugin_entry {
    size_t index;
    const char *plugin, *message;
    sl_plugin_operation operation;
    sl_plugin_phase phase;
    int64_t started_ms, finished_ms;
    sl_call_pacing pacing;
    bool disabled;
    /* Run: what the plugin asked to have kept. Terminate and Abort: {reason, stableRevision,
     * newRevision, superseded}, which the owner may no longer know when the call is made. */
    json_t *status;
} sl_plugin_entry;

typedef SL_LIST(sl_plugin_entry) sl_plugin_entries;

/* From a list in the form of stepPluginStatuses, which may be NULL. */
sl_plugin_entries sl_plugin_entries_parse(sl_arena *arena, const json_t *list);
sl_plugin_entries sl_plugin_entries_read(const sl_step_runner *runner);
void sl_plugin_entries_write(sl_step_runner *runner, sl_plugin_entries entries);
sl_plugin_entry *sl_plugin_entry_find(sl_plugin_entries entries, size_t index,
                                      sl_plugin_operation operation);
/* Whether they are an earlier attempt's, kept only until its plugins have been told. */
bool sl_plugin_entries_superseded(sl_plugin_entries entries);

const char *sl_plugin_operation_name(sl_plugin_operation operation);
/* "" for an entry that has had no answer. */
const char *sl_plugin_phase_name(sl_plugin_phase phase);
bool sl_plugin_entry_finished(const sl_plugin_entry *entry);

/* Makes the entry's next call once it is due, and returns the reply, or NULL while there is none.
 * `run` is the step's Run entry, which may be the same. */
const sl_reply *sl_plugin_entry_call(sl_step_runner *runner, const sl_plugin_entry *entry,
                                     const sl_plugin_entry *run);
/* Records the reply: the phase, the message, and when to call again. */
void sl_plugin_entry_update(sl_plugin_entry *entry, const sl_pass *pass, const sl_reply *reply);
