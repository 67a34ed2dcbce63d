/* knowledge.h: what the network has told the controller, and when. A check uses it so as not to
 * blame the controller for a change that it cannot have heard of. */
#pragma once

#include "world.h"

/* The body of a reply or of a watch event, an object or a list, reaches the controller now. */
void sim_tell(world *w, const json_t *body);

/* The newest version of that ReplicaSet, Deployment or Lease that had reached the controller before
 * this time, or NULL. */
const json_t *sim_known(const world *w, const json_t *object, int64_t before_ms);
