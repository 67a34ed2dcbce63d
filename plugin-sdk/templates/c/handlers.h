/* handlers.h: my-plugin holds a release until a person approves its ticket. */
#pragma once

#include <sluice/plugin.h>

/* Is asked before the release moves, and changes nothing. */
void validate(sluice_call *call, const sluice_validation *validation);

/* Is called until it passes or fails the step. After an error it is called again. */
sluice_phase run(sluice_call *call, const sluice_step *step);

/* Serves Terminate and Abort, which can come twice, or when no Run did. */
sluice_phase withdraw(sluice_call *call, const sluice_step *step);
