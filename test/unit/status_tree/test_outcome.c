/* When `sluice status --wait` takes a release to have ended, and how. */
#include "base/text.h"
#include "status_tree/status_tree.h"
#include "support/scene.h"

#define FAILED(result) "{operationState: {phase: Failed, syncResult: " result "}}"

static const char healthy[] =
    "{metadata: {name: web}, spec: {source: {path: a}}, status: {health: {status: Healthy},"
    " sync: {status: Synced, revision: r1, comparedTo: {source: {path: a}}}}}";

static const struct row {
    const char *name, *status, *want;
} rows[] = {
    {"Synced and Healthy", "{}", "{phase: Healthy, outcome: succeeded}"},
    {"Degraded", "{health: {status: Degraded}}", "{phase: Degraded, outcome: failed}"},
    {"OutOfSync", "{sync: {status: OutOfSync}}", "{phase: OutOfSync, outcome: null}"},
    {"a status of an older spec", "{sync: {comparedTo: {source: {path: b}}}}", "{outcome: null}"},
    {"a status of another destination", "{sync: {comparedTo: {destination: {namespace: old}}}}",
     "{outcome: null}"},
    {"a sync failed", "{sync: {status: OutOfSync}, operationState: {phase: Error}}",
     "{phase: Failed, outcome: failed}"},
    {"a hook failed after all was applied", FAILED("{revision: r1, source: {path: a}}"),
     "{phase: Failed, outcome: failed}"},
    {"the revision that failed was taken back", FAILED("{revision: r2, source: {path: a}}"),
     "{phase: Healthy, outcome: succeeded}"},
    {"the source that failed was taken back", FAILED("{revision: r1, source: {path: b}}"),
     "{phase: Healthy, outcome: succeeded}"},
};

static json_t *drawn;

static void draw(sl_pass *pass)
{
    drawn = sl_status_tree(pass, pass->self);
}

static json_t *status_tree_of(scene *s, const sl_kind *kind)
{
    scene_plan(s, draw, kind, "web");
    return drawn;
}

static void check(void **state)
{
    const struct row *row = *state;
    SCENE(s);
    scene_add(&s, &sl_kind_application, healthy);
    scene_edit(&s, &sl_kind_application, "web",
               sl_arena_format(&s.arena, "{status: %s}", row->status));
    assert_json_has(status_tree_of(&s, &sl_kind_application), row->want);
}

static void a_rollout_waits_for_an_edit_of_its_workload(void **state)
{
    (void)state;
    SCENE(s);
    scene_add(
        &s, &sl_kind_rollout,
        "{metadata: {name: web}, spec: {strategy: {canary: {}},"
        " workloadRef: {apiVersion: apps/v1, kind: Deployment, name: pods}},"
        " status: {phase: Healthy, observedGeneration: '1', workloadObservedGeneration: '1'}}");
    scene_add(&s, &sl_kind_deployment, "{metadata: {name: pods, generation: 2}}");
    assert_json_has(status_tree_of(&s, &sl_kind_rollout), "{phase: Pending, outcome: null}");

    scene_edit(&s, &sl_kind_rollout, "web", "{status: {workloadObservedGeneration: '2'}}");
    assert_json_has(status_tree_of(&s, &sl_kind_rollout), "{phase: Healthy, outcome: succeeded}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rollout_waits_for_an_edit_of_its_workload),
    };
    return RUN_ROWS(rows, check) + cmocka_run_group_tests(tests, NULL, NULL);
}
