#include "engine/planner_table.h"

#include "plan/analysis/analysis.h"

const sl_planner sl_planners[] = {
    {"analysis", &sl_kind_analysis_run, sl_analysis_plan},
    {0},
};
