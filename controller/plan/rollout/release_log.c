#include "plan/rollout/release_log.h"

#include <inttypes.h>

#include "api/argo.h"
#include "api/meta.h"
#include "domain/next_step.h"
#include "domain/rollback.h"
#include "domain/rolled_back.h"
#include "domain/rollout_pause.h"
#include "plan/replicaset/read.h"
#include "plan/rollout/status.h"

/* The status is written first, so the current ReplicaSet may have yet to get its number. */
static const char *revision_of(sl_arena *arena, sl_objects replica_sets, const json_t *current)
{
    int64_t revision = 1;
    SL_EACH (set, replica_sets)
        revision = SL_MAX(revision, sl_annotation_number(set->json, SL_REVISION_ANNOTATION) +
                                        (set->json != current));
    return sl_arena_format(arena, "%" PRId64, revision);
}

/* Only an abort that no person asked for has a reason, after "...to revision N: ". */
static void describe_abort(const rollout_status *status, sl_release_entry *entry)
{
    const char *reason = sl_after(status->conditions[ROLLOUT_PROGRESSING].message, ": ");
    entry->outcome = reason ? SL_OUTCOME_FAILED : SL_OUTCOME_ABORTED;
    entry->cause = reason ? reason : "aborted by a person";
    entry->finished_ms = status->aborted_ms ? status->aborted_ms : status->state_since_ms;
}

sl_release_log rollout_present_release(sl_arena *arena, const json_t *rollout,
                                       sl_objects replica_sets)
{
    rollout_status status = rollout_status_read(rollout);
    sl_release_log present = {0};
    if (!status.current_hash)
        return present;
    const json_t *current = NULL;
    SL_EACH (set, replica_sets)
        if (sl_equal(sl_label(set->json, SL_HASH_LABEL), status.current_hash))
            current = set->json;

    /* A return to the stable pods leaves the times of the release that it ends. */
    const rollout_duration *times = &status.duration;
    bool aborted = status.state == ROLLOUT_STATE_ABORTED;
    bool returned = sl_ends_with(times->outcome, "RolledBack") ||
                    (sl_equal(times->outcome, "Aborted") && !aborted);
    bool is_current = status.observed_generation == sl_generation(rollout);
    sl_rollout_words words = sl_rollout_words_of(arena, rollout);
    sl_release_entry *entry = SL_PUSH(arena, present);
    *entry = (sl_release_entry){
        revision_of(arena, replica_sets, current), .started_ms = returned ? 0 : times->started_ms,
        .outcome = SL_OUTCOME_UNDER_WAY,
        .cause = sl_with_next_step(arena, words.message, (sl_next_step){"go on", words.command}),
        .rollback = returned || sl_rolled_back_message(rollout) ||
                    (is_current && sl_rollback_marked(rollout))};
    sl_release_add_images(
        arena, entry, sl_json_at(current || !is_current ? current : rollout, "spec", "template"));

    bool finished = times->finished_ms && !sl_equal(times->outcome, "Aborted");
    if (aborted) {
        describe_abort(&status, entry);
    } else if (rollout_status_promoted(&status) &&
               (finished || status.state == ROLLOUT_STATE_COMPLETE)) {
        entry->outcome = SL_OUTCOME_SUCCEEDED;
        entry->cause = NULL;
        entry->finished_ms = finished ? times->finished_ms : status.state_since_ms;
    } else if (status.state == ROLLOUT_STATE_TIMED_OUT) {
        entry->outcome = SL_OUTCOME_FAILED;
    }
    return present;
}

sl_release_log rollout_kept_releases(sl_arena *arena, const json_t *rollout,
                                     sl_objects replica_sets)
{
    sl_release_log kept = {0};
    SL_EACH (set, replica_sets) {
        bool stable = sl_equal(sl_label(set->json, SL_HASH_LABEL),
                               sl_or(sl_json_str(rollout, "status", "stableRS"), "none"));
        bool reused = sl_annotation(set->json, SL_REVISION_HISTORY_ANNOTATION);
        sl_release_entry entry = {sl_annotation(set->json, SL_REVISION_ANNOTATION),
                                  .started_ms = reused ? 0 : sl_created_ms(set->json),
                                  .outcome = stable ? SL_OUTCOME_SUCCEEDED : SL_OUTCOME_UNKNOWN};
        sl_release_add_images(arena, &entry, sl_json_at(set->json, "spec", "template"));
        if (entry.id)
            *SL_PUSH(arena, kept) = entry;
    }
    return kept;
}
