/* abort.h: what a person's abort stops in the Applications, when the release then halts. A failure
 * that halts stops nothing, and a rollback replaces whatever is under way. */
#pragma once

#include "plan/appset/release/plan.h"

/* Chooses APPSET_TERMINATE for each sync that would deliver the aborted release. */
void appset_end_aborted_syncs(appset_plan *plan);

/* Whether the Application is to have SL_ABORT_CANARIES_ANNOTATION. */
bool appset_aborts_canaries(const appset_plan *plan, const appset_member *member);
