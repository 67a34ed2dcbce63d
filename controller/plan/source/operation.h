/* operation.h: an Application's `operation`, in the JSON that sets write and Applications read. */
#pragma once

#include "plan/source/source.h"

/* How often an automated operation is retried, unless its policy says otherwise. */
#define SL_AUTOMATED_RETRIES 5

/* Whether an Application with this spec syncs itself. */
bool sl_sync_is_automated(const json_t *spec);

/* Whether the operation syncs every resource, and is no dry run. */
bool sl_operation_is_whole(const json_t *operation);

/* The value of an operation's `info` item, or NULL if it has none of that name. */
const char *sl_operation_info(const json_t *operation, const char *name);
void sl_operation_set_info(json_t *operation, const char *name, const char *value);
void sl_operation_remove_info(json_t *operation, const char *name);

/* An `info` item of an operation: the digest of each source's revision, joined by commas. A chart
 * is fetched by its digest, so other content under the same version is never applied. */
#define SL_DIGESTS_INFO "sluice.dev/digests"

/* An `info` item of an operation by which a set undoes drift: how many such it has sent in a row.
 */
#define SL_REPAIR_INFO "sluice.dev/repair"
/* An `info` item of a rollback's operation, if a person asked for the rollback. */
#define SL_REQUESTED_INFO "sluice.dev/requested"
/* Whether the operation in an Application's status has that item. */
bool sl_last_sync_is_requested_rollback(const json_t *status);
/* An `info` item of an operation that begins by retrying the Application's aborted Rollouts. The
 * Application's planner removes the item when it has done that. */
#define SL_RETRY_CANARIES_INFO "sluice.dev/retry-canaries"
/* On an Application: a tag by which its set asks, once, for an abort. Its Rollouts' releases are
 * then aborted, and an automated sync that has yet to begin applies nothing. The Application's
 * planner appends SL_ABORT_DONE afterwards. */
#define SL_ABORT_CANARIES_ANNOTATION "sluice.dev/abort-canaries"
#define SL_ABORT_DONE " done"
/* The condition of an Application that has objects which repairs leave alone. */
#define SL_SELF_HEAL_WARNING "SelfHealWarning"

/* Makes an Application's `operation` sync exactly these: sets sync.source(s), sync.revision(s) and
 * the info item above, and leaves the rest. */
void sl_operation_pin(json_t *operation, sl_sources sources, sl_revisions revisions);

/* The reverse: the revisions that an operation names, with their digests if it has them. There are
 * none unless it names one for each of `source_count` sources. */
sl_revisions sl_operation_revisions(sl_arena *arena, const json_t *operation, size_t source_count);

/* The entry of status.history for the last operation that succeeded, or NULL. */
json_t *sl_last_in_history(const json_t *application);

/* Whether status.operationState is of a sync that was ended early, under Sluice or Argo CD. */
bool sl_operation_was_terminated(const json_t *state);
