/* settings.h: the controller's flags, as far as planners need them. Fixed while it runs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef struct sl_settings {
    const char *home_namespace;
    const char *config_map; /* in the home namespace; see sl_config() */
    /* The engine plans only objects whose instance-id label is this, so objects that a planner
     * makes for another planner must carry it. NULL for objects without the label. */
    const char *instance_id;
    sl_strings namespaces;             /* of Rollouts and AnalysisRuns; empty for all */
    sl_strings application_namespaces; /* of Applications and sets, the home namespace first */
    int64_t chart_interval_ms;         /* between looks at a registry or repository */
    bool chart_dry_run;
    bool analyses_elsewhere;      /* AnalysisRuns are left to another controller */
    const json_t *health_scripts; /* see plan/application/health/script.h; NULL for none */
} sl_settings;

#define SL_INSTANCE_ID_LABEL "argo-rollouts.argoproj.io/controller-instance-id"
