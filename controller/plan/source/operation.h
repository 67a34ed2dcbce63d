/* operation.h: an Application's `operation`, in the JSON that sets write and Applications read. */
#pragma once

#include "plan/source/source.h"

/* How often an automated operation is retried, unless its policy says otherwise. */
#define SL_AUTOMATED_RETRIES 5

/* Whether the operation syncs every resource, and is no dry run. */
bool sl_operation_is_whole(const json_t *operation);

/* The value of an operation's `info` item, or NULL if it has none of that name. */
const char *sl_operation_info(const json_t *operation, const char *name);
void sl_operation_set_info(json_t *operation, const char *name, const char *value);

/* An `info` item of an operation: the digest of each source's revision, joined by commas. A chart
 * is fetched by its digest, so other content under the same version is never applied. */
#define SL_DIGESTS_INFO "sluice.dev/digests"

/* An `info` item of an operation by which a set undoes drift: how many such it has sent in a row.
 */
#define SL_REPAIR_INFO "sluice.dev/repair"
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
