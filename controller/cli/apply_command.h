/* apply_command.h: finds the planner that takes a person's command. */
#pragma once

#include "pass/command.h"

/* For a Rollout, an Application or a set. Its error names the object. */
sl_command_fn sl_command_apply;
