/* analysis_scene.h: an AnalysisRun named "run" in a scene. The planner is an argument only because
 * test support does not link the planners. */
#pragma once

#include "support/scene.h"

/* Plans and applies until a pass writes nothing. Returns how many writes there were. */
size_t run_settle(scene *s, sl_planner_fn *planner);

void run_add(scene *s, const char *spec_yaml);
json_t *run_status(scene *s);
json_t *run_result(scene *s, size_t index);
json_t *run_measurement(scene *s, size_t metric_index, size_t index);
