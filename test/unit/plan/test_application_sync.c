/* Syncs, pass by pass, with the races and restarts that a real cluster seldom shows on demand. */

#include "base/clock.h"
#include "base/text.h"
#include "model/meta.h"
#include "model/rollback.h"
#include "plan/application/application.h"
#include "support/application_stage.h"

#define WAVE(n) "argocd.argoproj.io/sync-wave: '" n "'"
#define HOOK(name, phases)                                                                         \
    MANIFEST("batch/v1", "Job", name, "argocd.argoproj.io/hook: '" phases "'", "spec: {}")
#define WEB(image) MANIFEST("apps/v1", "Deployment", "web", "", "spec: {image: '" image "'}")
#define NAMESPACE(name) MANIFEST("v1", "Namespace", name, "", "spec: {}")
#define OPTIONS(text) "metadata: {annotations: {argocd.argoproj.io/sync-options: " text "}}"
#define COMPLETE "status: {conditions: [{type: Complete, status: 'True'}]}"
#define FAILED "status: {conditions: [{type: Failed, status: 'True', message: exit 1}]}"
#define FIRST_COMMIT "c000000000000000000000000000000000000001"
#define PINNED(rest)                                                                               \
    "operation: {initiatedBy: {automated: true}, sync: {revision: " FIRST_COMMIT                   \
    "}, info: [{name: sluice.dev/digests, value: ''}" rest "]}"

#define assert_status(s, want) assert_json_has(sl_json_at(stage_app(s), "status"), want)
#define assert_changes(s, want) assert_string_equal(stage_changes(s), want)

static const char *message_of(stage *s)
{
    return sl_json_str(stage_app(s), "status", "operationState", "message");
}

static void bring_up(stage *s)
{
    stage_change(s, "deployments", "web",
                 sl_arena_format(
                     &s->scene.arena,
                     "status: {observedGeneration: %d, updatedReplicas: 1, availableReplicas: 1}",
                     (int)sl_generation(stage_object(s, "deployments", "web"))));
    stage_run(s);
}

static void wait_ms(stage *s, int64_t ms)
{
    s->scene.now_ms += ms;
    stage_run(s);
}

static void an_upgrade_costs_three_writes_and_no_dry_run(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_commit(&s, CONFIG("a", "1") "," WEB("1"));
    stage_run(&s);
    bring_up(&s);
    assert_changes(&s, "apply a, apply web");

    s.writes = s.dry_runs = 0;
    stage_commit(&s, CONFIG("a", "1") "," WEB("2"));
    stage_run(&s);
    assert_status(&s, "{operationState: {phase: Succeeded}, sync: {status: Synced}, health: "
                      "{status: Progressing}}");
    bring_up(&s);
    assert_status(&s, "health: {status: Healthy, message: null}");
    assert_changes(&s, "apply web");
    assert_int_equal(s.writes, 3);
    assert_int_equal(s.dry_runs, 0);
}

static void an_object_is_listed_before_it_is_applied(void **state)
{
    (void)state;
    STAGE(s, "{}");
    stage_commit(&s, CONFIG("old", "1"));
    stage_commit(&s, CONFIG("new", "1"));
    stage_edit(&s, PINNED(""));
    while (!stage_object(&s, "configmaps", "old"))
        assert_true(stage_step(&s));

    stage_restart(&s);
    stage_edit(&s, "operation: {info: null, sync: {revision: null, prune: true}}");
    stage_run(&s);
    assert_changes(&s, "apply old, delete old, apply new");
}

static void a_restart_at_any_pass_runs_each_hook_once(void **state)
{
    (void)state;
    for (int crash = 0, passes = 1; crash < passes; crash++) {
        STAGE(s, AUTOMATED);
        stage_commit(&s, HOOK("both", "PreSync,PostSync") "," CONFIG("a", "1"));
        for (passes = 0; !sl_json_at(stage_app(&s), "status", "history"); passes++) {
            assert_in_range(passes, 0, 100);
            if (passes == crash)
                stage_restart(&s);
            if (!stage_step(&s))
                stage_change(&s, "jobs", "both", COMPLETE);
        }
        assert_changes(&s, "apply both, apply a, delete both, apply both");
    }
}

static void a_hook_that_still_runs_or_fails_is_no_success(void **state)
{
    (void)state;
    STAGE(s, "operation: {sync: {}}");
    stage_commit(&s, CONFIG("a", "1") "," HOOK("smoke", "PostSync") "," HOOK("alarm", "SyncFail"));
    stage_run(&s);
    assert_status(&s, "{operationState: {phase: Running}, health: {status: Healthy}}");

    stage_change(&s, "jobs", "smoke", FAILED);
    stage_run(&s);
    stage_restart(&s);
    stage_change(&s, "jobs", "alarm", COMPLETE);
    stage_run(&s);
    assert_status(&s,
                  "operationState: {phase: Failed, message: 'the hook Job shop/smoke: exit 1'}");
    assert_changes(&s, "apply a, apply smoke, apply alarm");
}

/* Those of the first delete that is among a pass's writes. */
static const json_t *preconditions_of_delete(stage *s)
{
    for (int passes = 0; passes < 100; passes++, stage_step(s)) {
        const sl_pass *pass = scene_plan(&s->scene, s->planner, &sl_kind_application, "web");
        SL_EACH (write, pass->writes)
            if (write->verb == SL_DELETE)
                return sl_json_at(write->body, "preconditions");
    }
    return NULL;
}

static void complete_and_see_deleted(stage *s, const char *hook)
{
    stage_change(s, "jobs", hook, COMPLETE);
    const char *uid = sl_uid(stage_object(s, "jobs", hook));
    assert_json(preconditions_of_delete(s), sl_arena_format(&s->scene.arena, "{uid: %s}", uid));
    stage_run(s);
    assert_null(stage_object(s, "jobs", hook));
}

/* A Job's controller may still be writing its status, and no later pass would try again. */
static void a_spent_hook_is_deleted_whatever_its_version(void **state)
{
    (void)state;
    STAGE(s, "{operation: {sync: {}},"
             " metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}}");
    stage_commit(&s, MANIFEST("batch/v1", "Job", "smoke",
                              "argocd.argoproj.io/hook: PostSync,"
                              "argocd.argoproj.io/hook-delete-policy: HookSucceeded",
                              "spec: {}") "," HOOK("backup", "PreDelete"));
    stage_run(&s);
    complete_and_see_deleted(&s, "smoke");

    stage_edit(&s, "metadata: {deletionTimestamp: '2026-01-05T12:00:00Z'}");
    stage_run(&s);
    complete_and_see_deleted(&s, "backup");
}

static void retries_back_off_and_end(void **state)
{
    (void)state;
    STAGE(s, "operation: {sync: {}, retry: {limit: 2, backoff: {duration: 10s, factor: 3}}}");
    stage_commit(&s, MANIFEST("example.com/v1", "Queue", "q", "", ""));
    stage_run(&s);
    assert_contains(message_of(&s), "retry 1 in 10s: Queue shop/q: the cluster has no kind Queue");
    wait_ms(&s, 10 * SL_SECOND);
    stage_restart(&s);
    wait_ms(&s, 29 * SL_SECOND);
    assert_contains(message_of(&s), "retry 2 in 30s");
    wait_ms(&s, SL_SECOND);
    assert_status(&s, "operationState: {phase: Failed, retryCount: 2}");
    assert_null(sl_json_at(stage_app(&s), "operation"));
}

static void terminating_stops_a_running_hook(void **state)
{
    (void)state;
    STAGE(s, "operation: {sync: {}}");
    stage_commit(&s, HOOK("migrate", "PreSync") "," CONFIG("a", "1"));
    stage_run(&s);
    stage_edit(&s, "status: {operationState: {phase: Terminating}}");
    stage_run(&s);
    assert_status(&s, "operationState: {phase: Failed, message: the sync was terminated}");
    assert_changes(&s, "apply migrate, delete migrate");
}

static void a_selector_that_moves_during_a_sync_is_not_set_back(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_commit(&s, MANIFEST("v1", "Service", "web", "", "spec: {port: 1, selector: {app: web}}"));
    stage_run(&s);
    stage_change(&s, "services", "web", "spec: {selector: {rollouts-pod-template-hash: bad}}");
    wait_ms(&s, SL_MINUTE);
    assert_changes(&s, "apply web");

    s.hold = " apply ";
    stage_commit(&s, MANIFEST("v1", "Service", "web", "", "spec: {port: 2, selector: {app: web}}"));
    stage_run(&s);
    const sl_request *sent = &scene_asked(&s.scene, "services/web")->request;
    assert_json_has(sent->body, "spec: {selector: {rollouts-pod-template-hash: bad}}");
    assert_int_equal(sl_version(sent->body), sl_version(stage_object(&s, "services", "web")));

    stage_change(&s, "services", "web", "spec: {selector: {rollouts-pod-template-hash: good}}");
    scene_refuse(&s.scene, scene_asked(&s.scene, "services/web"), -ESTALE, "modified");
    s.hold = NULL;
    wait_ms(&s, SL_SECOND);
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
    bring_up(&s);
    assert_status(&s, "health: {status: Healthy}");

    stage_commit(&s, BY_REFERENCE "," WEB("2"));
    stage_run(&s);
    bring_up(&s);
    wait_ms(&s, SL_MINUTE);
    assert_status(&s, "health: {status: Progressing, message: 'Rollout shop/web: its controller "
                      "has not seen the new template yet'}");
}

static void a_source_that_hangs_hides_no_ill_health_and_stops_no_pinned_sync(void **state)
{
    (void)state;
    STAGE(s, "operation: {sync: {}}");
    stage_commit(&s, WEB("1"));
    stage_run(&s);
    bring_up(&s);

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

static void what_cannot_be_pruned_is_named_and_starts_no_sync(void **state)
{
    (void)state;
    STAGE(s, "spec: {syncPolicy: {automated: {selfHeal: true}}}");
    stage_commit(&s, CONFIG("a", "1") "," CONFIG("b", "1"));
    stage_run(&s);
    stage_commit(&s, CONFIG("a", "2"));
    stage_run(&s);
    wait_ms(&s, SL_HOUR);
    assert_changes(&s, "apply a, apply b, apply a");
    assert_status(
        &s,
        "{sync: {status: OutOfSync}, history: [{id: 0}, {id: 1}], conditions: [{type: "
        "PruneWarning, message: 'no longer in the source, and not pruned: ConfigMap shop/b'}]}");
}

static void a_copied_tracking_id_makes_nothing_ours(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_change(&s, "configmaps", "copy",
                 "metadata: {name: copy, annotations: {argocd.argoproj.io/tracking-id: "
                 "'web:/ConfigMap:shop/a'}}");
    stage_change(&s, "deployments", "old",
                 "metadata: {name: old, annotations: {argocd.argoproj.io/tracking-id: "
                 "'web:apps/Deployment:shop/old'}}");
    stage_edit(&s,
               "status: {resources: [{version: v1, kind: ConfigMap, namespace: shop, name: copy},"
               "{group: apps, version: v1beta1, kind: Deployment, namespace: shop, name: old}]}");
    stage_commit(&s, CONFIG("a", "1"));
    stage_run(&s);
    assert_changes(&s, "delete old, apply a");
}

static void pruning_last_waits_for_health_and_mirrors_the_waves(void **state)
{
    (void)state;
    STAGE(s, "spec: {syncPolicy: {automated: {prune: true}, syncOptions: [PruneLast=true]}}");
    stage_commit(&s, CONFIG("a", "1") "," MANIFEST("v1", "ConfigMap", "b", WAVE("1"), ""));
    stage_run(&s);
    stage_commit(&s, WEB("1"));
    stage_run(&s);
    assert_changes(&s, "apply a, apply b, apply web");
    bring_up(&s);
    assert_changes(&s, "delete b, delete a");
    assert_status(&s, "operationState: {phase: Succeeded}");
}

static void an_object_can_be_saved_while_its_prune_waits(void **state)
{
    (void)state;
    STAGE(s, "spec: {syncPolicy: {automated: {prune: true}, syncOptions: [PruneLast=true]}}");
    stage_commit(&s, CONFIG("a", "1") "," CONFIG("b", "1") "," CONFIG("c", "1"));
    stage_run(&s);
    stage_commit(&s, WEB("1"));
    stage_run(&s);
    assert_changes(&s, "apply a, apply b, apply c, apply web");

    stage_change(&s, "configmaps", "a", OPTIONS("Prune=false"));
    stage_change(&s, "configmaps", "b", OPTIONS("Prune=False"));
    stage_change(&s, "configmaps", "c", OPTIONS("Prune=confirm"));
    bring_up(&s);
    assert_changes(&s, "");
    assert_contains(message_of(&s), "waiting for leave to delete ConfigMap shop/c");

    stage_change(&s, "configmaps", "c", OPTIONS("Prune=true"));
    stage_run(&s);
    assert_changes(&s, "delete c");
    assert_status(&s, "operationState: {phase: Succeeded}");
}

static void the_destinations_namespace_is_not_pruned(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_commit(&s, NAMESPACE("shop") "," NAMESPACE("spare") "," CONFIG("a", "1"));
    stage_run(&s);
    assert_changes(&s, "apply shop, apply spare, apply a");

    stage_commit(&s, CONFIG("a", "1"));
    stage_run(&s);
    assert_changes(&s, "delete spare");
    assert_status(&s, "{sync: {status: Synced}, conditions: null}");
}

static void an_empty_source_prunes_only_with_leave(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_commit(&s, CONFIG("a", "1"));
    stage_run(&s);
    stage_commit(&s, "");
    stage_edit(&s, "operation: {sync: {prune: true}}");
    stage_run(&s);
    assert_contains(message_of(&s), "the source renders nothing");
    assert_changes(&s, "apply a");

    stage_edit(&s, "spec: {syncPolicy: {automated: {allowEmpty: true}}}");
    stage_edit(&s, "operation: {sync: {prune: true}}");
    wait_ms(&s, SL_SECOND);
    assert_changes(&s, "delete a");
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
    wait_ms(&s, SL_SECOND);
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
    assert_string_equal(message_of(&s), "ConfigMap shop/a: it belongs to the Application cart");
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
    assert_contains(message_of(&s), "the deny window \"0 12 * * *\"");
    assert_changes(&s, "");
    wait_ms(&s, SL_HOUR);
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
        wait_ms(&s, pause_ms - 100);
        assert_changes(&s, "");
        wait_ms(&s, 100);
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
    wait_ms(&s, SL_SECOND);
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

static void a_delete_that_is_refused_is_shown_and_tried_again(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_commit(&s, CONFIG("a", "1"));
    stage_run(&s);
    s.hold = " delete ";
    stage_edit(&s, "metadata: {deletionTimestamp: '2026-01-05T12:00:00Z', finalizers: "
                   "[resources-finalizer.argocd.argoproj.io]}");
    for (int round = 0; round < 2; round++) {
        stage_run(&s);
        scene_refuse(&s.scene, scene_asked(&s.scene, "configmaps/a"), -EACCES, "forbidden");
    }
    s.hold = NULL;
    stage_run(&s);
    assert_status(&s, "health: {message: 'ConfigMap shop/a: forbidden'}");
    assert_changes(&s, "apply a");

    wait_ms(&s, 10 * SL_SECOND);
    assert_changes(&s, "delete a");
    assert_json_has(stage_app(&s), "metadata: {finalizers: null}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_upgrade_costs_three_writes_and_no_dry_run),
        cmocka_unit_test(an_object_is_listed_before_it_is_applied),
        cmocka_unit_test(a_restart_at_any_pass_runs_each_hook_once),
        cmocka_unit_test(a_hook_that_still_runs_or_fails_is_no_success),
        cmocka_unit_test(a_spent_hook_is_deleted_whatever_its_version),
        cmocka_unit_test(retries_back_off_and_end),
        cmocka_unit_test(terminating_stops_a_running_hook),
        cmocka_unit_test(a_selector_that_moves_during_a_sync_is_not_set_back),
        cmocka_unit_test(a_rollback_marks_its_rollouts_and_the_mark_is_no_drift),
        cmocka_unit_test(a_rollout_must_have_seen_its_workload),
        cmocka_unit_test(a_source_that_hangs_hides_no_ill_health_and_stops_no_pinned_sync),
        cmocka_unit_test(what_cannot_be_pruned_is_named_and_starts_no_sync),
        cmocka_unit_test(a_copied_tracking_id_makes_nothing_ours),
        cmocka_unit_test(pruning_last_waits_for_health_and_mirrors_the_waves),
        cmocka_unit_test(an_object_can_be_saved_while_its_prune_waits),
        cmocka_unit_test(the_destinations_namespace_is_not_pruned),
        cmocka_unit_test(an_empty_source_prunes_only_with_leave),
        cmocka_unit_test(a_selection_and_a_dry_run_touch_nothing_else),
        cmocka_unit_test(another_applications_object_can_fail_a_sync),
        cmocka_unit_test(a_window_holds_an_operation_until_it_ends),
        cmocka_unit_test(repairs_in_a_row_slow_down),
        cmocka_unit_test(a_refresh_that_follows_another_at_once_looks_again),
        cmocka_unit_test(a_kind_that_cannot_be_watched_is_reported),
        cmocka_unit_test(a_delete_that_is_refused_is_shown_and_tried_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
