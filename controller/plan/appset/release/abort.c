#include "plan/appset/release/abort.h"

#include "base/clock.h"
#include "plan/appset/release/app_state.h"

/* Under RollingUpdate a deleted Application of a wave that has passed syncs the release again by
 * itself. Stopping that would leave it without its objects. */
static bool is_being_restored(const appset_plan *plan, const appset_member *member)
{
    return plan->strategy.staging == APPSET_STAGES_SPECS && member->wave < plan->release.wave &&
           member->app->observed->created_ms + SL_SECOND > plan->release.started_ms;
}

static bool is_reached(const appset_plan *plan, const appset_member *member)
{
    const appset_release *release = &plan->release;
    return release->phase == APPSET_PHASE_HALTED && release->aborted && !release->rollback.from &&
           plan->waves && !member->verdict.exempt && !is_being_restored(plan, member);
}

/* Under RollingUpdate an Application that has deployed the release goes on following its branch. */
static bool has_spec_to_deploy(const appset_plan *plan, const appset_member *member)
{
    const appset_observed *observed = member->app->observed;
    return plan->strategy.staging == APPSET_STAGES_SPECS &&
           observed->spec == member->target->spec && appset_changes(member) &&
           (appset_moves(member) ||
            !appset_content_is(observed->deployed, member->target->content));
}

/* The sync may be this attempt's, an earlier attempt's, or the Application's own. */
static bool delivers_release(const appset_plan *plan, const appset_member *member)
{
    const appset_operation *operation = &member->app->observed->operation;
    if (operation->manual || operation->heals || operation->repairs)
        return false;
    if (operation->tag == plan->release_tag)
        return true;
    bool to_target = !operation->content.sources ||
                     appset_content_is(operation->content, member->target->content);
    return to_target && (operation->tag || has_spec_to_deploy(plan, member));
}

void appset_end_aborted_syncs(appset_plan *plan)
{
    SL_EACH (member, plan->members) {
        const appset_operation *operation = &member->app->observed->operation;
        bool can_end = operation->running || (operation->busy && !operation->started_ms);
        if (can_end && is_reached(plan, member) && delivers_release(plan, member))
            member->action = APPSET_TERMINATE;
    }
}

bool appset_aborts_canaries(const appset_plan *plan, const appset_member *member)
{
    if (!is_reached(plan, member))
        return false;
    if (member->app->observed->abort_tag == plan->release_tag)
        return true;
    /* One that waits for an older sync to end would sync its new spec next. */
    if (member->verdict.state == APPSET_STATE_WAITING)
        return has_spec_to_deploy(plan, member);
    return member->verdict.state != APPSET_STATE_HEALTHY && appset_changes(member);
}
