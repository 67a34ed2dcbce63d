/* select.h: the second stage of a pass, which finds the current release. It begins another when
 * the set has changed, and carries out a person's retry or rollback. */
#pragma once

#include "plan/appset/inputs.h"
#include "plan/appset/release/rollback.h"
#include "plan/appset/release/runners.h"

typedef struct appset_selection {
    appset_release release;
    const appset_snapshot *snapshot; /* NULL if there is no release to go on with */
    const appset_snapshot *stable;   /* NULL if there is none */
    bool up_to_date;                 /* the release is known to be what the set describes */
    bool just_begun;                 /* this pass began the attempt */
    appset_runners runners;          /* of the gates that this pass stopped */
} appset_selection;

/* Lists the writes that create a new release's snapshots. */
appset_selection appset_select_release(const appset_inputs *in);
