/* waves.h: the course of a release: forwards wave by wave, or after a failure to a halt or back. */
#pragma once

#include "plan/appset/release/plan.h"

/* Takes the release as far as it can go in this pass, and chooses each member's action. */
void appset_advance(appset_plan *plan);
