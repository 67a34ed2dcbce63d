#include "support/analysis_scene.h"

#include "base/json.h"

#define MAX_WRITES 20

size_t run_settle(scene *s, sl_planner_fn *planner)
{
    size_t writes = 0;
    while (scene_plan(s, planner, &sl_kind_analysis_run, "run")->writes.count) {
        writes += s->pass.writes.count;
        assert_true(writes < MAX_WRITES);
        scene_apply(s);
        if (!scene_get(s, &sl_kind_analysis_run, "run"))
            break;
    }
    return writes;
}

void run_add(scene *s, const char *spec_yaml)
{
    scene_add(s, &sl_kind_analysis_run,
              sl_arena_format(&s->arena,
                              "{apiVersion: argoproj.io/v1alpha1, kind: AnalysisRun, "
                              "metadata: {name: run}, spec: %s}",
                              spec_yaml));
}

json_t *run_status(scene *s)
{
    return sl_json_at(scene_get(s, &sl_kind_analysis_run, "run"), "status");
}

json_t *run_result(scene *s, size_t index)
{
    return json_array_get(sl_json_at(run_status(s), "metricResults"), index);
}

json_t *run_measurement(scene *s, size_t metric_index, size_t index)
{
    return json_array_get(sl_json_at(run_result(s, metric_index), "measurements"), index);
}
