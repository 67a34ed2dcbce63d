/* kubernetes.h: what a cluster does by itself. ReplicaSets gain and lose pods, which are only
 * counts here, and objects whose owner is gone are collected. */
#pragma once

#include "world.h"

/* Takes one small step, and returns false if there is none to take. */
bool sim_kubernetes_step(world *w);
