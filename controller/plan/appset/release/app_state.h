/* app_state.h: where each Application stands against its target: the current release, or in a
 * rollback the release that it returns to. */
#pragma once

#include "plan/appset/release/plan.h"

/* Why an Application takes no part in a rollback. */
#define APPSET_NO_EARLIER_RELEASE "it has no earlier release"

/* Sets each member's fallback, target and verdict, and each wave's counts. Call it again when the
 * release turns round. */
void appset_judge(appset_plan *plan);

/* Whether the member's wave waits for it. */
bool appset_is_awaited(const appset_member *member);
/* The first wave that waits for an Application, or the number of waves. */
size_t appset_first_unhealthy_wave(const appset_plan *plan);
bool appset_wave_is_healthy(const appset_plan *plan, size_t wave);
/* Whether the waves have Applications, but every one of them is left out. */
bool appset_all_are_left_out(const appset_plan *plan);

/* For a member of the release: whether that has another destination than its fallback. */
bool appset_moves(const appset_member *member);
/* For a member of the release: whether that delivers something other than its fallback does. */
bool appset_changes(const appset_member *member);
/* Whether the Application was deleted after it had its fallback, and so runs nothing at all. */
bool appset_is_lost(const appset_plan *plan, const appset_member *member);
/* What an Application gets that is made again while the release gives out nothing. */
const appset_entry *appset_entry_to_restore(const appset_plan *plan, const appset_member *member);
/* Whether a write that would give it a release may yet arrive. */
bool appset_delivery_is_pending(const appset_plan *plan, const appset_member *member);

/* What the attempt's operations carry as APPSET_RELEASE_INFO. */
const char *appset_tag(const appset_plan *plan, bool rollback);
