/* One pass over an ApplicationSet, in four stages. Each reads what the earlier ones returned, and
 * changes none of it:
 *
 *     observe   inputs.h           the spec, the Applications, and what the status stored
 *     select    release/select.h   which release is the current one
 *     decide    release/plan.h     where each Application stands, and what happens next
 *     write     this file          the status, and then all that follows from it
 *
 * No wave gets a release before the earlier ones have it and have passed their gates, because:
 *
 * - A release is a snapshot with exact revisions, and every operation names them. What a branch or
 *   a range means by the time of the sync does not matter.
 * - An Application has a release only if its own object says that it synced those revisions and was
 *   Healthy afterwards. A late event can only make it look less far along.
 * - Health from before an outage of the controller counts only once it has been confirmed.
 * - Nothing is done for a release in the pass that begins it. A pass that decides anything writes
 *   its status first, from the version that it read. So a slot of maxUpdate, the start of a gate
 *   and a failure are stored before anything follows from them, and no decision overtakes a
 *   command. Syncs that were decided earlier stop as soon as the command reaches the cache.
 */
#include "plan/appset/appset.h"

#include "api/meta.h"
#include "domain/annotation_list.h"
#include "plan/appset/apps/writes.h"
#include "plan/appset/finalize.h"
#include "plan/appset/generate/refresh.h"
#include "plan/appset/notify.h"
#include "plan/appset/release/retention.h"
#include "plan/appset/release_log.h"
#include "plan/appset/status.h"

/* Whether the plan's status would no longer tell of the stored release, or of its rollback. */
static bool replaces(const appset_plan *plan, sl_release_log stored)
{
    sl_pass *pass = plan->pass;
    sl_release_log next = appset_present_release(pass->arena, pass->self->json, &plan->release);
    return stored.count && !sl_release_log_find(next, &stored.items[stored.count - 1]);
}

static void log_and_notify(const appset_plan *plan, sl_release_log stored)
{
    sl_pass *pass = plan->pass;
    json_t *draft = sl_annotations_draft(pass);
    sl_release_log_add_ended(pass->arena, draft, stored, pass->watching_since_ms);
    sl_begin_independent_writes(pass);
    appset_notify_wait(plan, draft);
    sl_annotations_save(pass, draft);
}

/* No write after the status is required. So an Application that conflicts or is refused costs
 * neither an event, nor a call, nor the writes to the others. */
static void write_plan(const appset_plan *plan, appset_errors *errors)
{
    sl_pass *pass = plan->pass;
    sl_release_log stored =
        appset_present_release(pass->arena, pass->self->json, &plan->in->stored);
    bool replaced = replaces(plan, stored);
    if (replaced)
        sl_release_log_save_replaced(pass, stored);
    appset_release release = plan->release;
    release.notices = appset_notify(plan, errors);
    appset_write_status(plan, release, errors);

    appset_guard_gates(pass, &release);
    SL_EACH (runner, plan->runners)
        sl_step_runner_act(*runner);
    appset_write_applications(plan);
    if (!plan->in->waiting)
        appset_refresh_end(pass);
    appset_delete_old_releases(plan);
    log_and_notify(plan, replaced ? (sl_release_log){0} : stored);
}

void sl_appset_plan(sl_pass *pass)
{
    if (sl_being_deleted(pass->self->json)) {
        appset_finalize(pass);
        return;
    }
    appset_errors errors = {pass->arena};
    const appset_inputs in = appset_observe(pass, &errors);
    if (in.usable && appset_guard_deletion(pass, &in.spec))
        return;
    const appset_selection selected = appset_select_release(&in);
    const appset_plan plan = appset_decide(&in, &selected);
    write_plan(&plan, &errors);
}
