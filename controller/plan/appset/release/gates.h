/* gates.h: the gates after each wave of the current attempt. */
#pragma once

#include "plan/appset/release/plan.h"
#include "plan/step/validation.h"

typedef struct appset_gate_result {
    sl_step_verdict verdict;
    const char *message; /* names the wave and the gate; NULL if no gate is waited for */
} appset_gate_result;

/* Runs the open wave's gates for as long as they pass. Without `may_start`, it runs only a gate
 * that has begun. A gate passes only while this wave and the earlier ones are `healthy`. */
appset_gate_result appset_gates_run(appset_plan *plan, bool may_start, bool healthy);

/* Asks the plugins of all gates that have yet to begin, unless none of them will run. */
sl_validation appset_gates_validate(appset_plan *plan);

/* Stops or undoes gates as the release's phase demands, and stores the state of every wave's gates.
 * Call it at every pass. True once no plugin is left to tell. */
bool appset_gates_settle(appset_plan *plan);
