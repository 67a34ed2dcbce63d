/* scenarios.h: every scenario. Each has a file of its own here, and a row in main.c. */
#pragma once

#include "world.h"

extern const scenario sim_canary;
extern const scenario sim_waves;
