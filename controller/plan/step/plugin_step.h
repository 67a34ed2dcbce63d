/* plugin_step.h: the life of a plugin step. plugin_run.c runs it, cleanup.c terminates or undoes
 * it, and plugin_step.c makes the calls of both. Only this folder calls these. */
#pragma once

#include "plan/step/step.h"

/* ---- plugin_step.c */

sl_plugin_entries sl_plugin_entries_read(const sl_step_runner *runner);
void sl_plugin_entries_write(sl_step_runner *runner, sl_plugin_entries entries);

/* What Run got, or else what the step has now. */
json_t *sl_plugin_entry_config(const sl_step_runner *runner, const sl_plugin_entry *entry);
/* Makes the entry's next call once it is due, and returns the reply, or NULL while there is none.
 */
const sl_reply *sl_plugin_entry_call(sl_step_runner *runner, const sl_plugin_entry *entry);
/* Records the reply: the phase, the message, the log, and when to call again. */
void sl_plugin_entry_update(sl_plugin_entry *entry, sl_pass *pass, const sl_reply *reply);
/* The state that the reply asks to have kept, or NULL. Call it after sl_plugin_entry_update(). */
json_t *sl_plugin_reply_state(sl_pass *pass, const sl_plugin_entry *entry, const sl_reply *reply);
bool sl_plugin_reply_is_fatal(const sl_reply *reply);

/* ---- cleanup.c */

/* Records a Terminate for each unfinished step before `index`. */
void sl_plugin_steps_terminate(sl_step_runner *runner, size_t index, const char *reason);
/* Records an Abort for each step that began and did not fail, last first. */
void sl_plugin_steps_undo(sl_step_runner *runner, const char *reason);
/* Records those Aborts as dormant, for sl_plugin_steps_undo() to wake. */
void sl_plugin_steps_keep_undo(sl_step_runner *runner);
void sl_plugin_steps_forget_undo(sl_step_runner *runner);
/* Says that the steps which have passed will never get an Abort. */
void sl_plugin_steps_leave_done(const sl_step_runner *runner, const char *reason);
/* Keeps only the clean-ups that are due, dormant or given up, and marks them as an earlier
 * attempt's.
 */
void sl_plugin_steps_supersede(sl_step_runner *runner);
/* Its plugin's cleanupOnDelete. While the ConfigMap does not say, it is what it last was. */
bool sl_plugin_entry_guards_deletion(sl_pass *pass, const sl_plugin_entry *entry);
/* The clean-up that must end before this Run may begin, or NULL. */
const sl_plugin_entry *sl_cleanup_before(const sl_step_runner *runner, const sl_plugin_entry *run);
