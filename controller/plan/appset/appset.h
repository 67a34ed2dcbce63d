/* appset.h: ApplicationSets. docs/applicationsets.md says what they do; run.h says how. */
#pragma once

#include "base/buf.h"
#include "pass/command.h"
#include "pass/pass.h"

void sl_appset_plan(sl_pass *pass);

/* Needs no cluster, so it renders only the generators that need none. Errors begin with the path of
 * the field. */
int sl_appset_validate(sl_arena *arena, json_t *object, sl_error *err);

/* Appends, for people, the waves and the Applications that those generators make. */
int sl_appset_preview(sl_arena *arena, json_t *object, sl_buf *out, sl_error *err);

/* For people: the entry of status.applicationStatus for each of the set's Applications, by name.
 * For one that a large set leaves out, it has what can be inferred: its step, and if that is yet to
 * open, the status Waiting. */
json_t *sl_appset_app_statuses(sl_arena *arena, json_t *set, sl_objects applications);

/* Pause, promote, abort and retry. */
sl_command_fn sl_appset_apply_command;
