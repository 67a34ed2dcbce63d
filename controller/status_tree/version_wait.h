/* version_wait.h: `sluice status --wait --for-version`. It makes the root of a status tree speak of
 * one version, so that no other release can end the wait. */
#pragma once

#include "status_tree/versions.h"

typedef struct sl_version_wait {
    sl_named_version asked;
    bool was_released; /* at an earlier look; false at first */
} sl_version_wait;

/* Unless the object's release is of that version, gives the root the phase Waiting and no outcome,
 * or the outcome "failed" once the version cannot come. */
void sl_version_wait_judge(sl_pass *pass, const sl_object *object, sl_version_wait *wait,
                           json_t *root);
