#include "plan/appset/release/rollback.h"

#include "base/text.h"
#include "domain/rolled_back.h"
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

int appset_rollback_check(sl_pass *pass, const appset_release *release, const char *id,
                          sl_error *err)
{
    if (!appset_history_find(release, id))
        return sl_error_set(err, -ENOENT, "it is not in status.history");
    bool is_stable = sl_equal(id, release->stable.id);
    if (is_stable && release->phase == APPSET_PHASE_ROLLING_BACK)
        return sl_error_set(err, -EALREADY, "the Applications are on their way back to it already");
    if (is_stable &&
        (release->phase == APPSET_PHASE_HEALTHY || release->phase == APPSET_PHASE_ROLLED_BACK))
        return sl_error_set(err, -EALREADY, "the Applications run it already");
    if (!sl_equal(id, release->current.id))
        return 0;
    bool under_way = appset_under_way(release);
    return sl_error_set(err, -EINVAL, "it is the current release. To %s: %s",
                        under_way ? "skip its gates" : "start it again",
                        sl_command_for_self(pass, under_way ? "promote --full" : "retry"));
}

int appset_rollback_check_snapshots(sl_pass *pass, const appset_release *release, const char *id,
                                    sl_error *err)
{
    const appset_snapshot *target = appset_snapshot_find(pass, id);
    const appset_snapshot *current = appset_snapshot_find(pass, release->current.id);
    const char *why_not = target && current
                              ? appset_cannot_return_to(pass, target, current)
                              : "its ControllerRevisions, or the current release's, are gone";
    return why_not ? sl_error_set(err, -EINVAL, "%s", why_not) : 0;
}

const char *appset_describe_request(sl_pass *pass, const appset_release *release,
                                    const appset_release_ref *target)
{
    return sl_sprintf(pass, APPSET_ASKED_FOR_ROLLBACK " from %s to %s (release %s)",
                      sl_release_versions_text(pass->arena, release->current.versions),
                      sl_release_versions_text(pass->arena, target->versions),
                      sl_or(target->id, ""));
}

/* ---- Refusals. */

/* Unlike the status, a snapshot has all versions, and says which Application has each. */
static sl_release_key key_of(sl_arena *arena, const appset_snapshot *snapshot)
{
    if (!snapshot)
        return (sl_release_key){0};
    json_t *versions = sl_arena_pack(arena, "[]");
    SL_EACH (entry, snapshot->entries) {
        json_t *own = appset_entry_versions(arena, entry);
        SL_JSON_EACH (version, own)
            sl_json_set_str(version, "application", entry->name);
        json_array_extend(versions, own);
    }
    return (sl_release_key){snapshot->id, versions};
}

void appset_refuse_what_is_left(sl_pass *pass, appset_release *release,
                                const appset_release_ref *target)
{
    sl_arena *arena = pass->arena;
    sl_release_key key = key_of(arena, appset_snapshot_find(pass, target->id));
    sl_strings left = {0};
    for (size_t i = release->history.count; i-- > 0;)
        if (release->history.items[i].finished_ms > target->finished_ms)
            *SL_PUSH(arena, left) = release->history.items[i].id;
    *SL_PUSH(arena, left) = release->current.id;
    SL_EACH (id, left)
        release->refused = sl_refused_with(arena, release->refused,
                                           key_of(arena, appset_snapshot_find(pass, *id)), key);
}

bool appset_refuses(sl_arena *arena, const appset_release *release, const appset_snapshot *snapshot)
{
    return release->refused && sl_refused_find(release->refused, key_of(arena, snapshot));
}

void appset_lift_refusal(sl_arena *arena, appset_release *release, const appset_snapshot *snapshot)
{
    if (release->refused)
        release->refused = sl_refused_without(arena, release->refused, key_of(arena, snapshot));
}
