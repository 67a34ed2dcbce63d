/* When repairs end, when an answer is asked for again, and what argocd-cm says of drift. */

#include "api/meta.h"
#include "base/clock.h"
#include "plan/application/settings.h"
#include "support/application_stage.h"

#define COMPLETE "status: {conditions: [{type: Complete, status: 'True'}]}"

static void undo(stage *s, const char *name)
{
    stage_change(s, "configmaps", name, "data: {v: edited}");
    stage_run(s);
    stage_wait(s, 5 * SL_MINUTE);
}

static void repairs_that_have_stopped_stay_stopped_until_a_release(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_commit(&s, CONFIG("a", "1") "," CONFIG("b", "1"));
    stage_run(&s);
    stage_changes(&s);
    for (int i = 0; i < 6; i++)
        undo(&s, "a");
    assert_changes(&s, "apply a, apply a, apply a, apply a, apply a");

    stage_restart(&s);
    stage_wait(&s, SL_HOUR);
    undo(&s, "b");
    stage_wait(&s, SL_HOUR);
    assert_changes(&s, "apply b");
    assert_status(&s, "{sync: {status: OutOfSync}, conditions: [{type: SelfHealWarning}]}");

    stage_commit(&s, CONFIG("a", "1") "," CONFIG("b", "1"));
    stage_run(&s);
    assert_changes(&s, "apply a");
    assert_status(&s, "{sync: {status: Synced}, conditions: null}");
}

static void repairs_with_a_calm_between_them_never_stop(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_commit(&s, CONFIG("a", "1"));
    stage_run(&s);
    stage_changes(&s);
    for (int i = 0; i < 12; i++) {
        undo(&s, "a");
        assert_changes(&s, "apply a");
        if (i % 5 == 4)
            stage_wait(&s, SL_HOUR);
    }
}

static void a_denied_dry_run_is_asked_for_again(void **state)
{
    (void)state;
    STAGE(s, "operation: {sync: {}}");
    stage_commit(&s, CONFIG("a", "1"));
    stage_run(&s);
    s.denies_dry_runs = true;
    stage_restart(&s);
    stage_run(&s);
    assert_status(&s, "sync: {status: OutOfSync}");

    s.denies_dry_runs = false;
    stage_wait(&s, 11 * SL_SECOND);
    assert_status(&s, "{sync: {status: Synced}, conditions: null}");
}

#define MIGRATE(image)                                                                             \
    MANIFEST("batch/v1", "Job", "migrate", "argocd.argoproj.io/hook: PreSync",                     \
             "spec: {image: " image "}")

static void a_new_hook_is_out_of_sync_until_a_whole_sync_has_had_it(void **state)
{
    (void)state;
    STAGE(s, "operation: {sync: {}}");
    stage_commit(&s, CONFIG("a", "1") "," MIGRATE("one"));
    stage_run(&s);
    stage_change(&s, "jobs", "migrate", COMPLETE);
    stage_run(&s);
    stage_edit(&s, "operation: {sync: {dryRun: true}}");
    stage_wait(&s, SL_SECOND);
    stage_commit(&s, CONFIG("a", "1") "," MIGRATE("one"));
    stage_run(&s);
    assert_status(&s, "sync: {status: Synced}");

    stage_commit(&s, CONFIG("a", "1") "," MIGRATE("two"));
    stage_edit(&s, "operation: {sync: {resources: [{kind: ConfigMap, name: a}]}}");
    stage_wait(&s, SL_SECOND);
    stage_restart(&s);
    stage_run(&s);
    assert_status(&s, "{sync: {status: OutOfSync}, operationState: {phase: Succeeded}}");
}

static void a_hook_that_goes_when_it_succeeds_runs_in_each_of_its_phases(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_commit(&s, MANIFEST("batch/v1", "Job", "both",
                              "helm.sh/hook: 'pre-install,post-install',"
                              "helm.sh/hook-delete-policy: hook-succeeded",
                              "spec: {}") "," CONFIG("a", "1"));
    for (int phase = 0; phase < 2; phase++) {
        stage_run(&s);
        stage_change(&s, "jobs", "both", COMPLETE);
    }
    stage_run(&s);
    assert_changes(&s, "apply both, apply a, delete both, apply both, delete both");
}

static const struct filter_row {
    const char *name, *data;
    bool excluded; /* apps/Deployment in https://east */
} filter_rows[] = {
    {"nothing is said", "resource.exclusions: ''", false},
    {"its group is excluded", "resource.exclusions: '[{apiGroups: [a*]}]'", true},
    {"in another cluster", "resource.exclusions: '[{kinds: [\"*\"], clusters: [\"*west\"]}]'",
     false},
    {"it is not included", "resource.inclusions: '[{kinds: [Service]}]'", true},
    {"inclusions of another cluster", "resource.inclusions: '[{kinds: [Service], clusters: [x]}]'",
     false},
    {"an exclusion wins",
     "{resource.inclusions: '[{kinds: [Deployment]}]', resource.exclusions: '[{}]'}", true},
};

static void check_filter(void **state)
{
    const struct filter_row *row = *state;
    SL_AUTO_ARENA arena = {0};
    app_settings settings = app_settings_parse(&arena, sl_arena_json(&arena, yaml(row->data)));
    assert_null(settings.error);
    assert_int_equal(app_settings_exclude(&settings, "https://east", "apps", "Deployment"),
                     row->excluded);
}

static void a_wrong_rule_stops_only_the_kinds_that_it_covers(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    scene_add(&s.scene, &sl_kind_config_map,
              "{metadata: {name: argocd-cm}, data: {resource.customizations.ignoreDifferences."
              "apps_Deployment: 'jsonPointers: [spec]'}}");
    stage_commit(&s, CONFIG("a", "1"));
    stage_run(&s);
    assert_status(&s, "{sync: {status: Synced}, conditions: null}");

    stage_commit(&s, CONFIG("a", "1") "," WEB("1"));
    stage_run(&s);
    assert_contains(sl_json_str(sl_condition(stage_app(&s), "ComparisonError"), "message"),
                    "argocd-cm: resource.customizations.ignoreDifferences.apps_Deployment: "
                    "jsonPointers[0]: \"spec\" is not a JSON pointer");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repairs_that_have_stopped_stay_stopped_until_a_release),
        cmocka_unit_test(repairs_with_a_calm_between_them_never_stop),
        cmocka_unit_test(a_denied_dry_run_is_asked_for_again),
        cmocka_unit_test(a_new_hook_is_out_of_sync_until_a_whole_sync_has_had_it),
        cmocka_unit_test(a_hook_that_goes_when_it_succeeds_runs_in_each_of_its_phases),
        cmocka_unit_test(a_wrong_rule_stops_only_the_kinds_that_it_covers),
    };
    return RUN_ROWS(filter_rows, check_filter) + cmocka_run_group_tests(tests, NULL, NULL);
}
