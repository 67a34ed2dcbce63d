/* slots.h: maxUpdate. In a wave whose cap is below its size, an Application gets a sync, a repair
 * or a rollback only in a slot. The slots are stored in status.release.slots.
 *
 * - A slot is taken in the status write that precedes the write to the Application.
 * - It is freed when the Application is Healthy after that write, is gone, or is left out.
 * - It outlasts the attempt. Its holder gets a newer release or the rollback first, in that slot.
 * - A sync that the set did not send takes up room while it runs, but never holds a slot.
 */
#pragma once

#include "plan/appset/release/plan.h"

/* Gives the members their slots, and notes which slots' writes have been seen. A status without the
 * field gets its slots from the Applications' last syncs. Call it before appset_judge(). */
void appset_load_slots(appset_plan *plan);

/* Frees the slots that have served, once the release's phase for this pass is known. */
void appset_free_slots(appset_plan *plan);

/* Chooses the actions of a wave's members, and takes their slots. Without `may_deliver` there are
 * only repairs. */
void appset_fill_slots(appset_plan *plan, size_t wave, bool may_deliver);
