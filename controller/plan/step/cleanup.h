/* cleanup.h: Terminate and Abort, the calls that tell a plugin that its step is over. step.h
 * records them. Each is then followed until it ends, or until its plugin's cleanupTimeout has
 * passed. */
#pragma once

#include "plan/step/step.h"

/* Makes the recorded calls, in order. One that keeps failing lets those after it go on. Call it at
 * every pass. True once none is left to make. */
bool sl_cleanups_settle(sl_step_runner *runner);

/* How the clean-ups among `entries` stand, naming their plugins; NULL if there is nothing to say.
 */
const char *sl_cleanups_describe(sl_pass *pass, sl_plugin_entries entries);

/* The message of an object that is being deleted. */
const char *sl_cleanups_describe_deletion(sl_pass *pass, sl_plugin_entries entries);

/* Whether a plugin with cleanupOnDelete is at work on a step, or has yet to clean up. */
bool sl_cleanups_guard_deletion(sl_pass *pass, sl_plugin_entries entries);
/* Whether a clean-up is due that neither keeps failing, nor waits for one that does. */
bool sl_cleanups_may_end_soon(sl_plugin_entries entries);

/* How many that were given up outlast their attempt. */
#define SL_CLEANUPS_KEPT 10
