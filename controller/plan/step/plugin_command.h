/* plugin_command.h: what people do to the plugin steps of a Rollout, or the gates of a set. */
#pragma once

#include "base/error.h"
#include "plan/step/plugin_entry.h"

/* One stepPluginStatuses of an object. */
typedef struct sl_plugin_list {
    json_t *holder; /* within the status */
    int64_t wave;   /* from 1; 0 in a Rollout */
    sl_plugin_entries entries;
} sl_plugin_list;

typedef SL_LIST(sl_plugin_list) sl_plugin_lists;

/* Those of earlier attempts come first. */
sl_plugin_lists sl_plugin_lists_of(sl_arena *arena, const json_t *status);

/* Which calls a command is meant for. NULL stands for any. */
typedef struct sl_plugin_choice {
    const char *operation, *plugin;
    bool force; /* a clean-up is sent again even if it could undo a later step */
} sl_plugin_choice;

bool sl_plugin_choice_has(sl_plugin_choice choice, const sl_plugin_entry *entry);

/* Each lists the write, and adds what it has changed to `ret_done`, as in "Abort of step 2 (plugin
 * webhook)". It fails with -EALREADY if there is nothing to change. */

/* Has each clean-up that was given up sent again, and each Run that answered FATAL. */
int sl_plugin_calls_retry(sl_pass *pass, sl_plugin_choice choice, sl_strings *ret_done,
                          sl_error *err);
/* Gives up each clean-up that has not ended well, and stops showing it. */
int sl_plugin_calls_dismiss(sl_pass *pass, sl_plugin_choice choice, sl_strings *ret_done,
                            sl_error *err);

/* "step 2 (plugin webhook)", or "wave 1, gate 2 (plugin webhook)" */
const char *sl_plugin_step_name(sl_arena *arena, const sl_plugin_list *list,
                                const sl_plugin_entry *entry);
/* For messages: "sluice plugin VERB rollout/cart -n shop", with the flags that choose the entry's
 * call if there is an entry. */
const char *sl_plugin_command_line(sl_pass *pass, const char *verb, const sl_plugin_entry *entry);
