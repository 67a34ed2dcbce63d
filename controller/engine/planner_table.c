#include "engine/planner_table.h"

const sl_planner sl_planners[] = {
    {0},
};
