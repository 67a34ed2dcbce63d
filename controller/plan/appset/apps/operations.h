/* operations.h: the operations that a set gives its Applications. */
#pragma once

#include "plan/appset/release/plan.h"

/* Syncs a member to its target. */
json_t *appset_delivery(const appset_plan *plan, const appset_member *member);

/* Repeats a member's last sync, with its marks, whatever release that was. An Application that was
 * lost gets its restoration. */
json_t *appset_repair(const appset_plan *plan, const appset_member *member);

/* Syncs an Application that was deleted and made again to appset_entry_to_restore(). */
json_t *appset_restoration(const appset_plan *plan, const appset_member *member);
