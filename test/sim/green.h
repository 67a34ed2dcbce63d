/* green.h: promise 9. Healthy, Synced and success are said only of what runs, by the ReplicaSets.
 */
#pragma once

#include "world.h"

/* For each write of the controller. */
void sim_check_green_write(world *w, const sim_change *change);

/* At rest: what the statuses and `sluice status` say of each Rollout, Application and set. */
void sim_check_green_at_rest(world *w);
