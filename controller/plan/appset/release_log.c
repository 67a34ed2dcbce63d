#include "plan/appset/release_log.h"

#include "api/meta.h"

static sl_release_entry entry_of(sl_arena *arena, const appset_release_ref *ref)
{
    sl_release_entry entry = {ref->id, .finished_ms = ref->finished_ms,
                              .outcome = SL_OUTCOME_SUCCEEDED};
    SL_JSON_EACH (version, ref->versions)
        sl_release_add_source(arena, &entry, version, sl_json_str(version, "revision"));
    return entry;
}

static sl_release_entry forwards(sl_arena *arena, const appset_release *release)
{
    sl_release_entry entry = entry_of(arena, &release->current);
    entry.started_ms = release->started_ms;
    if (appset_under_way(release)) {
        entry.outcome = SL_OUTCOME_UNDER_WAY;
        entry.cause = release->message;
    } else if (appset_has_stopped(release) && !entry.finished_ms) {
        const appset_rollback *rollback = &release->rollback;
        bool taken_back = rollback->requested && release->failed_ms >= rollback->started_ms;
        entry.outcome = taken_back         ? SL_OUTCOME_ROLLED_BACK
                        : release->aborted ? SL_OUTCOME_ABORTED
                                           : SL_OUTCOME_FAILED;
        entry.cause = release->failure;
        entry.finished_ms = release->failed_ms;
    }
    return entry;
}

static sl_release_entry backwards(sl_arena *arena, const json_t *set, const appset_release *release)
{
    sl_release_entry entry = entry_of(arena, &release->rollback.target);
    entry.rollback = true;
    entry.started_ms = release->rollback.started_ms;
    entry.finished_ms =
        SL_MAX(entry.started_ms,
               sl_json_time(sl_condition(set, "RolloutProgressing"), "lastTransitionTime"));
    if (release->phase == APPSET_PHASE_ROLLING_BACK) {
        entry.outcome = SL_OUTCOME_UNDER_WAY;
        entry.cause = release->message;
        entry.finished_ms = 0;
    } else if (release->phase == APPSET_PHASE_HALTED) {
        entry.outcome = SL_OUTCOME_FAILED;
        entry.cause = "the rollback was given up before every Application was back";
    }
    return entry;
}

sl_release_log appset_present_release(sl_arena *arena, const json_t *set,
                                      const appset_release *release)
{
    sl_release_log present = {0};
    if (release->phase != APPSET_PHASE_NONE)
        *SL_PUSH(arena, present) = forwards(arena, release);
    if (release->rollback.from)
        *SL_PUSH(arena, present) = backwards(arena, set, release);
    return present;
}

sl_release_log appset_kept_releases(sl_arena *arena, const appset_release *release)
{
    sl_release_log kept = {0};
    SL_EACH (ref, release->history) {
        sl_release_entry entry = entry_of(arena, ref);
        /* No generation of the set has described what it adopted. */
        if (!ref->generation) {
            entry.outcome = SL_OUTCOME_UNKNOWN;
            entry.cause = "the Applications ran this when the set began to release to them";
        }
        *SL_PUSH(arena, kept) = entry;
    }
    return kept;
}
