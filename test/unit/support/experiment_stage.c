#include "support/experiment_stage.h"

#include "base/text.h"
#include "plan/experiment/experiment.h"

#define MAX_PASSES 30

static const char *broken_image;

static sl_objects all_of(scene *s, const sl_kind *kind)
{
    sl_ref ref = {NULL, kind, SCENE_NAMESPACE};
    sl_table_set_state(sl_store_table(&s->store, ref), SL_TABLE_READY, NULL);
    sl_pass reader = {&s->arena, &s->settings, s->now_ms, .store = &s->store};
    sl_objects all = sl_list(&reader, ref);
    sl_pass_done(&reader);
    return all;
}

static bool run_pods(scene *s)
{
    bool changed = false;
    sl_objects sets = all_of(s, &sl_kind_replica_set);
    SL_EACH (set, sets) {
        if (!sl_equal(sl_json_str(sl_controller_of(set->json), "kind"), "Experiment"))
            continue;
        const json_t *containers = sl_json_at(set->json, "spec", "template", "spec", "containers");
        const char *image = sl_json_str(json_array_get(containers, 0), "image");
        json_int_t count = sl_json_int(set->json, "spec", "replicas");
        json_int_t up = sl_equal(image, "bad") || sl_equal(image, broken_image) ? 0 : count;
        json_t *status = sl_arena_pack(&s->arena, "{s:I, s:I, s:I}", "replicas", count,
                                       "readyReplicas", up, "availableReplicas", up);
        if (sl_json_equal(status, sl_json_at(set->json, "status")))
            continue;
        json_object_set(set->json, "status", status);
        scene_put(s, NULL, &sl_kind_replica_set, set->json);
        changed = true;
    }
    return changed;
}

bool ex_plan_all(scene *s, sl_planner_fn *planner, const sl_kind *kind)
{
    bool wrote = false;
    sl_objects all = all_of(s, kind);
    SL_EACH (object, all) {
        wrote |= scene_plan(s, planner, kind, object->ref.name)->writes.count > 0;
        scene_apply(s);
    }
    return run_pods(s) || wrote;
}

void ex_settle(scene *s)
{
    run_pods(s);
    for (int i = 0; i < MAX_PASSES; i++) {
        scene_restart(s);
        if (!ex_plan_all(s, sl_experiment_plan, &sl_kind_experiment))
            return;
    }
    fail_msg("the planner does not come to rest");
}

void ex_begin_with(scene *s, const char *metadata, const char *spec)
{
    broken_image = NULL;
    scene_add(s, &sl_kind_analysis_template,
              "{metadata: {name: once}, spec: {args: [{name: x, value: default}], metrics: [{name: "
              "compare, provider: {web: {url: '{{args.x}}'}}}]}}");
    scene_add(s, &sl_kind_analysis_template,
              "{metadata: {name: watch}, spec: {metrics: [{name: errors, interval: 1h, provider: "
              "{web: {}}}]}}");
    scene_add(s, &sl_kind_experiment,
              sl_arena_format(&s->arena,
                              "{apiVersion: argoproj.io/v1alpha1, kind: Experiment, metadata: "
                              "{name: try, %s}, spec: {%s}}",
                              metadata, spec));
    ex_settle(s);
}

void ex_begin(scene *s, const char *spec)
{
    ex_begin_with(s, "", spec);
}

void ex_edit(scene *s, const sl_kind *kind, const char *name, const char *patch)
{
    scene_edit(s, kind, name, patch);
    ex_settle(s);
}

void ex_delete(scene *s, const sl_kind *kind, const char *name)
{
    sl_table_remove(sl_store_table(&s->store, (sl_ref){NULL, kind, SCENE_NAMESPACE}),
                    scene_get(s, kind, name));
    ex_settle(s);
}

void ex_wait(scene *s, const char *duration)
{
    int64_t span_ms = 0;
    assert_int_equal(sl_duration_parse(duration, &span_ms, NULL), 0);
    int64_t until_ms = s->now_ms + span_ms;
    for (;;) {
        int64_t wake_ms = scene_plan(s, sl_experiment_plan, &sl_kind_experiment, "try")->wake_ms;
        if (!wake_ms || wake_ms > until_ms)
            break;
        assert_true(wake_ms > s->now_ms);
        s->now_ms = wake_ms;
        ex_settle(s);
    }
    s->now_ms = until_ms;
}

void ex_break_pods(scene *s, const char *image)
{
    broken_image = image;
    ex_settle(s);
}

json_t *ex_status(scene *s)
{
    return sl_json_at(scene_get(s, &sl_kind_experiment, "try"), "status");
}

int64_t ex_size(scene *s, const char *name)
{
    const json_t *set = scene_get(s, &sl_kind_replica_set, name);
    return set ? sl_json_int(set, "spec", "replicas") : -1;
}
