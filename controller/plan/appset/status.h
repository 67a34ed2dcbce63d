/* status.h: the set's status. */
#pragma once

#include "plan/appset/release/plan.h"

/* `release` is the plan's, with its notices. What the pass has decided is written at once. Mere
 * news of Applications is debounced. */
void appset_write_status(const appset_plan *plan, appset_release release, appset_errors *errors);
