/* release_log.h: the releases that an object has had, in an annotation.
 *
 * A status tells only of the present release. So each planner has a pure function that describes
 * that release, and stores the description when the release has ended, or is about to be replaced.
 * Readers lay the present release over the log in the same way, so they never wait for that write.
 * No release is decided from the log. */
#pragma once

#include "pass/pass.h"

#define SL_HISTORY_ANNOTATION "sluice.dev/history"

typedef enum sl_outcome {
    SL_OUTCOME_UNKNOWN,
    SL_OUTCOME_UNDER_WAY,
    SL_OUTCOME_SUCCEEDED,
    SL_OUTCOME_FAILED,
    SL_OUTCOME_ABORTED,
    SL_OUTCOME_SUPERSEDED,
    SL_OUTCOME_ROLLED_BACK,
} sl_outcome;

/* One attempt at a release. Whatever is not known is NULL or 0. */
typedef struct sl_release_entry {
    const char *id;
    json_t *versions; /* [{name, version}] */
    int64_t started_ms;
    int64_t finished_ms; /* 0 while the outcome may still change by itself */
    sl_outcome outcome;
    const char *cause;
    bool rollback; /* it goes back to an earlier release */
} sl_release_entry;

static inline bool sl_release_has_failed(const sl_release_entry *entry)
{
    return entry->outcome == SL_OUTCOME_FAILED || entry->outcome == SL_OUTCOME_ABORTED;
}

/* Oldest first. */
typedef SL_LIST(sl_release_entry) sl_release_log;

/* Adds a chart's version or a Git commit. `source` has `chart`, `repoURL` and `targetRevision`, and
 * `revision` is what that resolved to, or NULL. */
void sl_release_add_source(sl_arena *arena, sl_release_entry *entry, const json_t *source,
                           const char *revision);
/* Adds the tag of each container's image in a pod template. */
void sl_release_add_images(sl_arena *arena, sl_release_entry *entry, const json_t *template);

/* As `sluice history -o json` has it, but for what is derived when it is read. */
json_t *sl_release_entry_json(sl_arena *arena, const sl_release_entry *entry);

/* The log's entry for the same attempt, or NULL. */
sl_release_entry *sl_release_log_find(sl_release_log log, const sl_release_entry *entry);

/* The object's log, with the releases that its status describes laid over it. A release that has
 * succeeded stays so, whatever befalls its pods later. */
sl_release_log sl_release_log_read(sl_arena *arena, const json_t *object, sl_release_log present);

/* These two change the annotation in `object`, unless it already has what they would add. */

/* Stores `present`, if its last release has ended at or after since_ms. */
void sl_release_log_add_ended(sl_arena *arena, json_t *object, sl_release_log present,
                              int64_t since_ms);
/* Stores `present`, which another release replaces now. */
void sl_release_log_add_replaced(sl_pass *pass, json_t *object, sl_release_log present);

/* Lists that change as a write to self, so that the log has a release before the status loses it.
 * After a refusal it lists nothing, so the log never holds up a release. */
void sl_release_log_save_replaced(sl_pass *pass, sl_release_log present);
