/* appset.h: ApplicationSets. docs/applicationsets.md says what they do, and appset.c how. */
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

/* What promoting the set would do now. */
sl_promotion sl_appset_promotion_due(sl_arena *arena, const json_t *set);

/* For a set with no status.release: the error that keeps it from having one, or NULL. */
const char *sl_appset_release_blocker(const json_t *set);

/* Pause, promote, abort and retry. */
sl_command_fn sl_appset_apply_command;

/* The name of the set whose waves release to an Application of self's namespace, or NULL. */
const char *sl_appset_staging(sl_pass *pass, const json_t *application);
