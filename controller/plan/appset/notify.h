/* notify.h: each change of a release's phase is an event, and a notice that waits in the status
 * until it is delivered. A release never waits for its notices. */
#pragma once

#include "plan/appset/release/plan.h"

/* Announces this pass's change of phase, and delivers the notices of earlier ones. Returns the
 * notices that are left, for the status. */
appset_notices appset_notify(const appset_plan *plan, appset_errors *errors);

/* Announces that the stored release waits for a person, as plan/notify/notify.h does it. */
void appset_notify_wait(const appset_plan *plan, json_t *draft);
