/* rollback.h: which releases a set can go back to. Each function gives the reason why it cannot, or
 * NULL. */
#pragma once

#include "plan/appset/release/release.h"
#include "plan/appset/release/snapshot.h"

const char *appset_cannot_return_to(sl_pass *pass, const appset_snapshot *target,
                                    const appset_snapshot *current);

/* For a person's request of the release with that id: by the status alone, and then by the
 * ControllerRevisions. */
const char *appset_rollback_refusal(sl_pass *pass, const appset_release *release, const char *id);
const char *appset_rollback_obstacle(sl_pass *pass, const appset_release *release, const char *id);
