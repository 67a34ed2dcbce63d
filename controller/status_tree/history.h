/* history.h: an object's releases and commands, for `sluice history` and the dashboard. */
#pragma once

#include "pass/pass.h"

/* Of a Rollout, an Application or a set: a list, newest first, of
 *
 *     {id, versions: [{name, version}], startedAt, finishedAt, outcome, cause, rollback, kept,
 *      measurement: {metric, value, condition, conditionField},
 *      commands: [{time, command, user, reason}]}
 *
 * Only `versions`, `outcome` and `commands` are always there. docs/history.md has the meanings. */
json_t *sl_history(sl_pass *pass, const sl_object *object);
