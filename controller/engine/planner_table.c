#include "engine/planner_table.h"

#include "domain/argo_lease.h"
#include "plan/analysis/analysis.h"
#include "plan/application/application.h"
#include "plan/appset/appset.h"
#include "plan/chart/chart.h"
#include "plan/diff/diff.h"
#include "plan/experiment/experiment.h"
#include "plan/rollout/rollout.h"

static void plan_rollout(sl_pass *pass)
{
    if (!sl_yields_to_argo(pass))
        sl_rollout_plan(pass);
}

static void plan_experiment(sl_pass *pass)
{
    if (!sl_yields_to_argo(pass))
        sl_experiment_plan(pass);
}

static void plan_analysis(sl_pass *pass)
{
    if (!sl_yields_to_argo(pass))
        sl_analysis_plan(pass);
}

const sl_planner sl_planners[] = {
    {"rollout", &sl_kind_rollout, plan_rollout},
    {"rollout", &sl_kind_service, sl_rollout_service_plan, .any_instance = true},
    {"rollout", &sl_kind_experiment, plan_experiment, .optional = true},
    {"analysis", &sl_kind_analysis_run, plan_analysis},
    {"application", &sl_kind_application, sl_application_plan, .paced = true},
    {"application", &sl_kind_unowned_render, sl_application_sweep_render, .any_instance = true,
     .for_other_namespaces = true},
    {"application", &sl_kind_diff, sl_diff_plan, .any_instance = true, .optional = true,
     .background = true},
    {"appset", &sl_kind_application_set, sl_appset_plan},
    {"chart", &sl_kind_application_set, sl_chart_plan},
    {"chart", &sl_kind_application, sl_chart_plan},
    {0},
};
