/* inputs.h: the first stage of a pass, which reads all that the later ones decide from. */
#pragma once

#include "plan/appset/apps/apps.h"
#include "plan/appset/release/release.h"
#include "plan/appset/release/snapshot.h"

typedef struct appset_inputs {
    sl_pass *pass;
    appset_spec spec; /* an invalid field has its default */
    appset_apps apps;

    /* The spec is valid, the CRD keeps it, and the generators have run. Otherwise no Application is
     * changed, except by a rollback, which needs only snapshots. */
    bool usable;
    bool resolved;    /* and the revisions of every Application that is not left out are known */
    bool waiting;     /* for a lookup, so this pass may know less than the last one did */
    bool has_windows; /* some project may have a sync window */

    appset_release stored;                    /* status.release */
    const appset_snapshot *snapshot, *stable; /* those that it names; NULL for one that is gone */
} appset_inputs;

appset_inputs appset_observe(sl_pass *pass, appset_errors *errors);
