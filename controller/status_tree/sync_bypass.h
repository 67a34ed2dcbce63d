/* sync_bypass.h: whether an Application's next sync is up to a person, or to the waves of its set.
 */
#pragma once

#include "pass/pass.h"

/* The name of the set whose waves and gates a person's sync would go past, or NULL. A set that the
 * reader may not see is named too. */
const char *sl_set_bypassed_by_sync(sl_pass *pass, const json_t *application);
