/* notify.h: each change of a release's phase is an event, and a notice to the receivers in the
 * controller's ConfigMap. Notices wait in the status until they are delivered, so a restart may
 * repeat one but loses none. A release never waits for them. */
#pragma once

#include "plan/appset/release/plan.h"

/* Announces this pass's change of phase, and delivers the notices of earlier ones. Returns the
 * notices that are left, for the status. */
appset_notices appset_notify(const appset_plan *plan, appset_errors *errors);
