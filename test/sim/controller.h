/* controller.h: the controller's process. It is the real engine, with its scheduler, cache and
 * watches, linked against fakes/ instead of libuv, the HTTP client, the plugins and the jobs. */
#pragma once

#include "world.h"

void sim_controller_start(world *w);
/* For good. Its memory is freed once the agenda is empty. */
void sim_controller_stop(world *w);

/* Marks a moment at which the controller may be killed, and returns whether it was. It then starts
 * again a little later. Not to be called from inside the engine. */
bool sim_crashes(world *w, sim_fault moment);

/* Kills the controller, if it is up, for long enough that a pause may end meanwhile. */
void sim_outage(world *w);

/* A webhook says that something was pushed to the repository with this path. */
void sim_webhook(world *w, const char *path);
