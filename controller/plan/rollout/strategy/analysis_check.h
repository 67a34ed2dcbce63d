/* analysis_check.h: whether an analysis of the spec could be started. */
#pragma once

#include "plan/rollout/observed.h"

/* A NULL block passes. The error begins with the block's path. */
int rollout_analysis_check(const rollout_observed *seen, sl_field *block, bool background,
                           sl_error *err);
