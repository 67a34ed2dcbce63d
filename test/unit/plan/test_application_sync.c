/* Syncs, pass by pass, with the races and restarts that a real cluster seldom shows on demand. */

#include "api/meta.h"
#include "base/clock.h"
#include "domain/rollback.h"
#include "support/application_stage.h"

static void an_upgrade_costs_three_writes_and_no_dry_run(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_commit(&s, CONFIG("a", "1") "," WEB("1"));
    stage_run(&s);
    stage_bring_up(&s);
    assert_changes(&s, "apply a, apply web");

    s.writes = s.dry_runs = 0;
    stage_commit(&s, CONFIG("a", "1") "," WEB("2"));
    stage_run(&s);
    assert_status(&s, "{operationState: {phase: Succeeded}, sync: {status: Synced}, health: "
                      "{status: Progressing}}");
    stage_bring_up(&s);
    assert_status(&s, "health: {status: Healthy, message: null}");
    assert_changes(&s, "apply web");
    assert_int_equal(s.writes, 3);
    assert_int_equal(s.dry_runs, 0);
}

static void retries_back_off_and_end(void **state)
{
    (void)state;
    STAGE(s, "operation: {sync: {}, retry: {limit: 2, backoff: {duration: 10s, factor: 3}}}");
    stage_commit(&s, MANIFEST("example.com/v1", "Queue", "q", "", ""));
    stage_run(&s);
    assert_contains(stage_message(&s),
                    "retry 1 in 10s: Queue shop/q: the cluster has no kind Queue");
    stage_wait(&s, 10 * SL_SECOND);
    stage_restart(&s);
    stage_wait(&s, 29 * SL_SECOND);
    assert_contains(stage_message(&s), "retry 2 in 30s");
    stage_wait(&s, SL_SECOND);
    assert_status(&s, "operationState: {phase: Failed, retryCount: 2}");
    assert_null(sl_json_at(stage_app(&s), "operation"));
}

static void a_selector_that_moves_during_a_sync_is_not_set_back(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_commit(&s, MANIFEST("v1", "Service", "web", "", "spec: {port: 1, selector: {app: web}}"));
    stage_run(&s);
    stage_change(&s, "services", "web", "spec: {selector: {rollouts-pod-template-hash: bad}}");
    stage_wait(&s, SL_MINUTE);
    assert_changes(&s, "apply web");

    s.hold = " apply ";
    stage_commit(&s, MANIFEST("v1", "Service", "web", "", "spec: {port: 2, selector: {app: web}}"));
    stage_run(&s);
    const sl_request *sent = &scene_find_call(&s.scene, "services/web")->request;
    assert_json_has(sent->body, "spec: {selector: {rollouts-pod-template-hash: bad}}");
    assert_int_equal(sl_version(sent->body), sl_version(stage_object(&s, "services", "web")));

    stage_change(&s, "services", "web", "spec: {selector: {rollouts-pod-template-hash: good}}");
    scene_refuse(&s.scene, scene_find_call(&s.scene, "services/web"), -ESTALE, "modified");
    s.hold = NULL;
    stage_wait(&s, SL_SECOND);
    assert_json_has(stage_object(&s, "services", "web"),
                    "spec: {port: 2, selector: {rollouts-pod-template-hash: good}}");
}

static void a_rollback_marks_its_rollouts_and_the_mark_is_no_drift(void **state)
{
    (void)state;
    STAGE(s, PINNED(", {name: sluice.dev/rollback, value: r1}"));
    stage_commit(
        &s, MANIFEST("argoproj.io/v1alpha1", "Rollout", "web", "", "spec: {template: {a: 1}}"));
    stage_run(&s);
    assert_true(sl_rollback_marked(stage_object(&s, "rollouts", "web")));
    stage_restart(&s);
    stage_run(&s);
    assert_status(&s, "{sync: {status: Synced}, conditions: null}");
}

static void a_rollback_whose_source_was_down_keeps_its_mark(void **state)
{
    (void)state;
    STAGE(s, "{" AUTOMATED ", status: {operationState: {phase: Error, operation: {sync: {source:"
             " {repoURL: 'https://git.example.com/team/ops.git', path: web}},"
             " info: [{name: sluice.dev/rollback, value: r1}]}}}}");
    stage_commit(
        &s, MANIFEST("argoproj.io/v1alpha1", "Rollout", "web", "", "spec: {template: {a: 1}}"));
    stage_run(&s);
    assert_true(sl_rollback_marked(stage_object(&s, "rollouts", "web")));
}

static void self_heal_leaves_the_mark_of_a_rollback(void **state)
{
    (void)state;
    STAGE(s, "{" AUTOMATED ", " PINNED(", {name: sluice.dev/rollback, value: r1}") "}");
    stage_commit(&s, MANIFEST("argoproj.io/v1alpha1", "Rollout", "web", "",
                              "spec: {paused: false, template: {a: 1}}"));
    stage_run(&s);
    stage_change(&s, "rollouts", "web", "spec: {paused: true}");
    stage_run(&s);
    stage_wait(&s, SL_MINUTE);
    assert_json_has(stage_object(&s, "rollouts", "web"), "spec: {paused: false}");
    assert_status(&s, "operationState: {operation: {sync: {autoHealAttemptsCount: 1}}}");
    assert_true(sl_rollback_marked(stage_object(&s, "rollouts", "web")));
}

static void a_rollout_is_only_as_healthy_as_its_stable_replica_set(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_commit(&s, MANIFEST("argoproj.io/v1alpha1", "Rollout", "web", "", "spec: {}"));
    stage_run(&s);
    stage_change(
        &s, "rollouts", "web",
        "{metadata: {uid: r}, status: {phase: Healthy, observedGeneration: '1', stableRS: abc}}");
    scene_add(&s.scene, &sl_kind_replica_set,
              "{metadata: {name: web-abc, labels: {rollouts-pod-template-hash: abc},"
              " ownerReferences: [{uid: r, controller: true}]},"
              " spec: {replicas: 2}, status: {availableReplicas: 2}}");
    stage_run(&s);
    assert_status(&s, "health: {status: Healthy}");

    scene_edit(&s.scene, &sl_kind_replica_set, "web-abc", "status: {availableReplicas: 1}");
    stage_run(&s);
    assert_status(&s, "health: {status: Progressing}");

    sl_table_set_state(sl_store_table(&s.scene.store, (sl_ref){NULL, &sl_kind_replica_set}),
                       SL_TABLE_FAILED, "etcd is down");
    stage_run(&s);
    assert_status(&s, "health: {status: Unknown,"
                      " message: 'Rollout shop/web: cannot read its ReplicaSets: etcd is down'}");
}

static void a_rollout_must_have_seen_its_workload(void **state)
{
    (void)state;
#define BY_REFERENCE                                                                               \
    MANIFEST("argoproj.io/v1alpha1", "Rollout", "web", "",                                         \
             "spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
    STAGE(s, AUTOMATED);
    stage_commit(&s, BY_REFERENCE "," WEB("1"));
    stage_run(&s);
    stage_change(
        &s, "rollouts", "web",
        "status: {phase: Healthy, observedGeneration: '1', workloadObservedGeneration: '1'}");
    stage_bring_up(&s);
    assert_status(&s, "health: {status: Healthy}");

    stage_commit(&s, BY_REFERENCE "," WEB("2"));
    stage_run(&s);
    stage_bring_up(&s);
    stage_wait(&s, SL_MINUTE);
    assert_status(&s, "health: {status: Progressing, message: 'Rollout shop/web: its controller "
                      "has not seen the new template yet'}");

    stage_change(
        &s, "rollouts", "web",
        "status: {phase: Degraded, message: no Service, conditions: [{type: InvalidSpec}]}");
    stage_run(&s);
    assert_status(&s, "health: {status: Degraded, message: 'Rollout shop/web: no Service'}");
}

static void a_source_that_hangs_hides_no_ill_health_and_stops_no_pinned_sync(void **state)
{
    (void)state;
    STAGE(s, "operation: {sync: {}}");
    stage_commit(&s, WEB("1"));
    stage_run(&s);
    stage_bring_up(&s);

    s.hold = "git-commit";
    stage_restart(&s);
    stage_change(&s, "deployments", "web", "spec: {image: edited}");
    stage_run(&s);
    assert_status(&s, "{health: {status: Progressing}, conditions: [{type: DriftWarning}]}");
    stage_edit(&s, PINNED(""));
    stage_run(&s);
    assert_json_has(stage_object(&s, "deployments", "web"), "spec: {image: '1'}");
    assert_status(&s, "{operationState: {phase: Succeeded}, conditions: null}");
}

static void synced_is_not_kept_past_a_sync_to_another_revision(void **state)
{
    (void)state;
    STAGE(s, "operation: {sync: {}}");
    stage_commit(&s, CONFIG("a", "1"));
    stage_run(&s);
    stage_commit(&s, CONFIG("a", "2"));
    stage_edit(&s, "operation: {sync: {}}");
    stage_run(&s);
    const char *synced = "{sync: {status: Synced}, resources: [{status: Synced}]}";
    assert_status(&s, synced);

    s.hold = "git-commit";
    stage_restart(&s);
    stage_edit(&s, "operation: {sync: {revision: " FIRST_COMMIT ", dryRun: true}, "
                   "info: [{name: sluice.dev/digests, value: ''}]}");
    stage_run(&s);
    assert_status(&s, "operationState: {phase: Succeeded}");
    assert_status(&s, synced);

    stage_edit(&s, PINNED(""));
    stage_run(&s);
    assert_json_has(stage_object(&s, "configmaps", "a"), "data: {v: '1'}");
    assert_status(&s, "{sync: {status: Unknown}, resources: [{status: Unknown}]}");
    s.hold = NULL;
    stage_run(&s);
    assert_status(&s, "sync: {status: OutOfSync}");
}

static void a_selection_and_a_dry_run_touch_nothing_else(void **state)
{
    (void)state;
    STAGE(s, "operation: {sync: {dryRun: true}}");
    stage_commit(&s, CONFIG("a", "1") "," CONFIG("b", "1") "," HOOK("migrate", "PreSync"));
    stage_run(&s);
    assert_status(&s, "operationState: {phase: Succeeded}");
    assert_int_equal(s.dry_runs, 2);
    stage_edit(&s, "operation: {sync: {resources: [{kind: ConfigMap, name: b}]}}");
    stage_wait(&s, SL_SECOND);
    assert_changes(&s, "apply b");
    assert_status(&s, "{operationState: {phase: Succeeded}, history: null}");
}

static void another_applications_object_can_fail_a_sync(void **state)
{
    (void)state;
    STAGE(s, "operation: {sync: {syncOptions: [FailOnSharedResource=true]}}");
    stage_change(&s, "configmaps", "a",
                 "metadata: {name: a, annotations: {argocd.argoproj.io/tracking-id: "
                 "'cart:/ConfigMap:shop/a'}}");
    stage_commit(&s, CONFIG("a", "1"));
    stage_run(&s);
    assert_string_equal(stage_message(&s), "ConfigMap shop/a: it belongs to the Application cart");
    assert_status(&s, "conditions: [{type: SharedResourceWarning}]");
    assert_changes(&s, "");
}

static void a_window_holds_an_operation_until_it_ends(void **state)
{
    (void)state;
    STAGE(s, PINNED(""));
    scene_add(&s.scene, &sl_kind_app_project,
              "{metadata: {name: default}, spec: {sourceRepos: ['*'], destinations: [{name: '*', "
              "namespace: '*'}], syncWindows: [{kind: deny, schedule: '0 12 * * *', duration: 1h, "
              "applications: [web]}]}}");
    stage_commit(&s, CONFIG("a", "1"));
    stage_run(&s);
    assert_contains(stage_message(&s), "the deny window \"0 12 * * *\"");
    assert_changes(&s, "");
    stage_wait(&s, SL_HOUR);
    assert_changes(&s, "apply a");
}

static void repairs_in_a_row_slow_down(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_commit(&s, CONFIG("a", "1"));
    stage_run(&s);
    stage_changes(&s);
    for (int64_t pause_ms = SL_SECOND; pause_ms <= 4 * SL_SECOND; pause_ms *= 2) {
        stage_change(&s, "configmaps", "a", "data: {v: edited}");
        stage_wait(&s, pause_ms - 100);
        assert_changes(&s, "");
        stage_wait(&s, 100);
        assert_changes(&s, "apply a");
    }
}

static void a_refresh_that_follows_another_at_once_looks_again(void **state)
{
    (void)state;
    static const char refresh[] = "argocd.argoproj.io/refresh";
    static const char wish[] = "metadata: {annotations: {argocd.argoproj.io/refresh: normal}}";
    STAGE(s, wish);
    stage_commit(&s, CONFIG("a", "1"));
    while (sl_annotation(stage_app(&s), refresh))
        assert_true(stage_step(&s));

    s.hold = "git-commit";
    stage_edit(&s, wish);
    stage_wait(&s, SL_SECOND);
    assert_non_null(sl_annotation(stage_app(&s), refresh));
}

static void a_kind_that_cannot_be_watched_is_reported(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    sl_table *table = sl_store_table(&s.scene.store, (sl_ref){NULL, &sl_kind_deployment});
    sl_table_set_state(table, SL_TABLE_FAILED, "deployments is forbidden");
    stage_commit(&s, CONFIG("a", "1") "," WEB("1"));
    stage_run(&s);
    assert_status(&s, "{health: {status: Unknown}, conditions: [{message: 'cannot read the cluster "
                      "in-cluster: deployments is forbidden'}]}");
    assert_changes(&s, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_upgrade_costs_three_writes_and_no_dry_run),
        cmocka_unit_test(retries_back_off_and_end),
        cmocka_unit_test(a_selector_that_moves_during_a_sync_is_not_set_back),
        cmocka_unit_test(a_rollback_marks_its_rollouts_and_the_mark_is_no_drift),
        cmocka_unit_test(a_rollback_whose_source_was_down_keeps_its_mark),
        cmocka_unit_test(self_heal_leaves_the_mark_of_a_rollback),
        cmocka_unit_test(a_rollout_is_only_as_healthy_as_its_stable_replica_set),
        cmocka_unit_test(a_rollout_must_have_seen_its_workload),
        cmocka_unit_test(a_source_that_hangs_hides_no_ill_health_and_stops_no_pinned_sync),
        cmocka_unit_test(synced_is_not_kept_past_a_sync_to_another_revision),
        cmocka_unit_test(a_selection_and_a_dry_run_touch_nothing_else),
        cmocka_unit_test(another_applications_object_can_fail_a_sync),
        cmocka_unit_test(a_window_holds_an_operation_until_it_ends),
        cmocka_unit_test(repairs_in_a_row_slow_down),
        cmocka_unit_test(a_refresh_that_follows_another_at_once_looks_again),
        cmocka_unit_test(a_kind_that_cannot_be_watched_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
