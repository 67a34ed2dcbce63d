#include "plan/appset/release/rollback.h"

#include "base/text.h"
#include "pass/command.h"
#include "plan/appset/generate/render.h"
#include "plan/appset/release/state.h"

const char *appset_cannot_return_to(sl_pass *pass, const appset_snapshot *target,
                                    const appset_snapshot *current)
{
    /* The two strategies store other things, and differ on who syncs an Application. */
    if (target->strategy.staging != current->strategy.staging)
        return "it had another strategy.type";
    if (target->strategy.staging == APPSET_STAGES_SPECS)
        SL_EACH (entry, target->entries)
            if (appset_follows_moving_revision(pass->arena,
                                               appset_entry_spec(pass->arena, entry, NULL)))
                return sl_sprintf(pass,
                                  "%s followed a branch or a range then, so what it ran is "
                                  "not known",
                                  entry->name);
    return NULL;
}

const char *appset_rollback_refusal(sl_pass *pass, const appset_release *release, const char *id)
{
    if (!appset_history_find(release, id))
        return "it is not in status.history";
    if (sl_equal(id, release->stable.id)) {
        if (release->phase == APPSET_PHASE_ROLLING_BACK)
            return "the Applications are on their way back to it already";
        if (release->phase == APPSET_PHASE_HEALTHY || release->phase == APPSET_PHASE_ROLLED_BACK)
            return "the Applications run it already";
    }
    if (!sl_equal(id, release->current.id))
        return NULL;
    bool under_way = appset_under_way(release);
    return sl_sprintf(pass, "it is the current release. To %s: %s",
                      under_way ? "skip its gates" : "start it again",
                      sl_command_for_self(pass, under_way ? "promote --full" : "retry"));
}

const char *appset_rollback_obstacle(sl_pass *pass, const appset_release *release, const char *id)
{
    const appset_snapshot *target = appset_snapshot_find(pass, id);
    const appset_snapshot *current = appset_snapshot_find(pass, release->current.id);
    return target && current ? appset_cannot_return_to(pass, target, current)
                             : "its ControllerRevisions, or the current release's, are gone";
}
