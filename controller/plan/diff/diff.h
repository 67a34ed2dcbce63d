/* diff.h: what a release would change. docs/diff.md is the manual. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "pass/pass.h"

/* A request for the diff of an Application or an ApplicationSet in the same namespace. */
extern const sl_kind sl_kind_diff;

/* The planner writes a Diff's status at least this often until it has answered. */
#define SL_DIFF_HEARTBEAT_MS (5 * SL_SECOND)
#define SL_DIFF_LIFETIME_MS (15 * SL_MINUTE)

/* Before the id of a release in `--to`, where it might be taken for a version. */
#define SL_DIFF_ID_PREFIX "id="

/* Answers a Diff, and deletes one that is left behind. It writes to no other object. */
void sl_diff_plan(sl_pass *pass);

/* The diff of the pass's Rollout, which needs no controller: from its stable pod template to the
 * wanted one, or to that of a revision's number or an image's tag. `to` may be NULL. */
int sl_diff_rollout(sl_pass *pass, const char *to, json_t **ret, sl_error *err);
