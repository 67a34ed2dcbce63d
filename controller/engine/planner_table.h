/* planner_table.h: which planner looks after which kind. */
#pragma once

#include "pass/pass.h"

typedef struct sl_planner {
    const char *name; /* as in --controllers; it has a row for each of its kinds */
    const sl_kind *kind;
    sl_planner_fn *plan;
    bool any_instance; /* its objects never carry the instance-id label */
    /* One pass reads thousands of objects that change one by one. The scheduler spaces such passes
     * by their cost, so that their sum grows in line with the objects. */
    bool paced;
    /* Its objects are at home, and exist only for the sake of other --application-namespaces. */
    bool for_other_namespaces;
    bool optional; /* the controller also runs while its kind cannot be watched */
    /* No release waits for it, so its jobs and calls take no slot from others. */
    bool background;
} sl_planner;

/* Ends with {0}. */
extern const sl_planner sl_planners[];
