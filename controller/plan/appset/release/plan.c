#include "plan/appset/release/plan.h"

#include "plan/appset/release/waves.h"

static void form_waves(appset_plan *plan)
{
    sl_arena *arena = plan->pass->arena;
    const appset_snapshot *snapshot = plan->selected->snapshot;
    const appset_strategy *wanted = &plan->in->spec.strategy;
    /* maxUpdate, timeout and onFailure may change while a release is under way. */
    bool same_shape = plan->in->usable && snapshot->strategy.shape == wanted->shape;
    plan->strategy = same_shape ? *wanted : snapshot->strategy;

    appset_release *release = &plan->release;
    size_t count = plan->strategy.waves.count;
    while (release->waves.count < count)
        *SL_PUSH(arena, release->waves) = (appset_wave_record){0};
    release->waves.count = count;
    release->wave = SL_MIN(release->wave, count - 1);

    plan->waves = SL_NEW(arena, appset_wave_members, count);
    plan->wave_runners = SL_NEW(arena, sl_step_runner *, count);
    SL_EACH (member, plan->members) {
        member->released = appset_entry_of(snapshot, member->app->name);
        if (!member->released || member->released->wave >= count)
            continue;
        member->wave = member->released->wave;
        *SL_PUSH(arena, plan->waves[member->wave]) = member;
    }
}

appset_plan appset_decide(const appset_inputs *in, const appset_selection *selected)
{
    sl_arena *arena = in->pass->arena;
    appset_plan plan = {in->pass, in, selected, appset_release_copy(arena, &selected->release)};
    SL_EACH (app, in->apps)
        *SL_PUSH(arena, plan.members) = (appset_member){app, APPSET_NO_WAVE};
    SL_EACH (runner, selected->runners)
        *SL_PUSH(arena, plan.runners) = *runner;
    if (selected->snapshot) {
        form_waves(&plan);
        appset_advance(&plan);
    }
    return plan;
}
