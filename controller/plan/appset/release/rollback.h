/* rollback.h: which releases a set can go back to, and which it refuses after a person's rollback.
 */
#pragma once

#include "plan/appset/release/release.h"
#include "plan/appset/release/snapshot.h"

/* Why a rollback of `current` cannot return to `target`, or NULL if it can. */
const char *appset_cannot_return_to(sl_pass *pass, const appset_snapshot *target,
                                    const appset_snapshot *current);

/* Check a person's request for the release with that id: by the status alone, and then by the
 * ControllerRevisions. -EALREADY means that the rollback would change nothing. */
int appset_rollback_check(sl_pass *pass, const appset_release *release, const char *id,
                          sl_error *err);
int appset_rollback_check_snapshots(sl_pass *pass, const appset_release *release, const char *id,
                                    sl_error *err);

/* Refuses the current release, and each that has finished since the target did. */
void appset_refuse_what_is_left(sl_pass *pass, appset_release *release,
                                const appset_release_ref *target);
bool appset_refuses(sl_arena *arena, const appset_release *release,
                    const appset_snapshot *snapshot);
void appset_lift_refusal(sl_arena *arena, appset_release *release, const appset_snapshot *snapshot);

/* The cause of a person's rollback from the current release. It begins with these words. */
#define APPSET_ASKED_FOR_ROLLBACK "a person asked for a rollback"
const char *appset_describe_request(sl_pass *pass, const appset_release *release,
                                    const appset_release_ref *target);
