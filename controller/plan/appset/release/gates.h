/* gates.h: the gates after each wave of the current attempt. */
#pragma once

#include "plan/appset/release/plan.h"

typedef struct appset_gate_result {
    sl_step_verdict verdict;
    const char *message; /* names the wave and the gate; NULL if no gate is waited for */
} appset_gate_result;

/* Runs the open wave's gates for as long as they pass. Without `may_start`, it runs only a gate
 * that has begun. A gate passes only while this wave and the earlier ones are `healthy`. */
appset_gate_result appset_gates_run(appset_plan *plan, bool may_start, bool healthy);

/* Stops or undoes gates as the release's phase demands, and stores the state of every wave's gates.
 * Call it at every pass. True once no plugin is left to tell. */
bool appset_gates_settle(appset_plan *plan);
