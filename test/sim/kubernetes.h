/* kubernetes.h: what a cluster does by itself. ReplicaSets gain and lose pods, Jobs end, and
 * objects whose owner is gone are collected. */
#pragma once

#include "world.h"

/* Call it for every change. What follows from it happens later, in small steps. */
void sim_kubernetes_notice(world *w, const sim_change *change);
