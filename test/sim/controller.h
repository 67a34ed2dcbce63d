/* controller.h: the engine's part in a simulated run. It keeps the rules of model/pass.h, but takes
 * one step at a time, in any order that a real network would allow, and with its faults. */
#pragma once

#include "world.h"

void sim_controller_start(world *w);
/* Loses all that it held in memory. Requests that it had sent may still arrive. */
void sim_controller_crash(world *w);
void sim_controller_stop(world *w);

/* Each takes one step, and returns false if there is none to take. */
bool sim_controller_watch(world *w);
bool sim_controller_work(world *w);
bool sim_controller_answer(world *w);

/* When one of these will next have something to do, if nothing else happens; else INT64_MAX. */
int64_t sim_controller_next_ms(const world *w);
