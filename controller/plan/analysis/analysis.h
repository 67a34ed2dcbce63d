/* analysis.h: the planner of AnalysisRuns. It measures each metric through its provider, judges the
 * measurements, and gives the run its verdict. docs/analysis.md describes the behaviour. */
#pragma once

#include "base/error.h"
#include "pass/pass.h"

void sl_analysis_plan(sl_pass *pass);

/* Checks an AnalysisRun, an AnalysisTemplate or a ClusterAnalysisTemplate, told apart by `kind`.
 * Errors begin with the field's path. */
int sl_analysis_validate(sl_arena *arena, json_t *object, sl_error *err);
