/* cleanups.h: the step plugins' own account of the steps that they were asked to run. Each that
 * began must end with a verdict, a Terminate or an Abort, and each of an aborted release that did
 * not fail must be undone. Every call for a step must bring the config of its first, and a clean-up
 * the last state that was stored. */
#pragma once

#include "world.h"

/* Draws the plugins' cleanupTimeout and cleanupOnDelete. */
void sim_cleanups_begin(world *w);
/* A step plugin answers a call. The reply gains a state. */
void sim_cleanups_serve(world *w, const sl_plugin_call *call, sl_reply reply);
void sim_cleanups_notice(world *w, const sim_change *change);
/* If an object says that a clean-up was given up, a person sends it again. Returns whether any did.
 */
bool sim_cleanups_nudge(world *w);
void sim_cleanups_check_end(world *w);
