/* The order of waves, and what counts as having a release. */
#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/appset/appset.h"
#include "plan/appset/release/plan.h"
#include "support/appset_stage.h"

static void waves_go_in_order(scene *s)
{
    web_released(s, PLAIN);
    web_push(s, 'b');
    assert_syncing(s, "a1:b a2:b");
    web_succeed(s, "a1");
    assert_syncing(s, "a2:b");
    web_wait(s, SL_DEBOUNCE_MS);
    assert_json_has(sl_json_at(web_status(s), "applicationStatus"),
                    "[{application: a1, status: Healthy, step: '1', targetRevisions: [" COMMIT_B
                    "]},"
                    " {status: Pending}, {status: Waiting, step: '2'}, {status: Waiting}]");
    web_end_sync(s, "a2", "Succeeded", "Suspended");
    assert_syncing(s, "");
    assert_release(s, "Progressing", "wave 1, 1 of 2 Healthy; a2: Suspended: Rollout web said so");
    web_report(s, "a2", "{status: {health: {status: Healthy}}}");
    assert_syncing(s, "b1:b b2:b");
    web_succeed(s, "b1 b2");
    assert_release(s, "Healthy", "released");
}

static void nothing_is_written_at_rest(scene *s)
{
    web_released(s, PLAIN);
    uint64_t version = s->version;
    web_wait(s, SL_HOUR);
    web_restart(s);
    assert_int_equal(s->version, version);
    assert_int_equal(s->pass.wake_ms, 0);
}

static void the_last_wave_noticing_a_commit_starts_nothing(scene *s)
{
    web_released(s, HEALING PLAIN);
    web_report(s, "b1",
               "{status: {sync: {status: OutOfSync, revision: " COMMIT_B "},"
               " resources: [{status: OutOfSync}]}}");
    assert_syncing(s, "");
    web_push(s, 'b');
    assert_syncing(s, "a1:b a2:b");
}

static void a_running_hook_holds_the_next_wave(scene *s)
{
    web_released(s, PLAIN);
    web_push(s, 'b');
    web_succeed(s, "a1");
    web_end_sync(s, "a2", "Running", "Healthy");
    web_report(s, "a2", "{status: {sync: {status: Synced}}}");
    assert_syncing(s, "");
    assert_release(s, "Progressing", "a2: syncing: the hook said so");
    web_report(s, "a2", "{status: {operationState: {phase: Failed}}}");
    assert_syncing(s, "");
    assert_release(s, "Halted", "wave 1, a2: sync failed: the hook said so");
}

static void health_from_before_the_sync_does_not_count(scene *s)
{
    web_released(s, PLAIN);
    web_push(s, 'b');
    web_end_sync(s, "a2", "Succeeded", "Progressing");
    web_report(s, "a2",
               "{status: {health: {status: Healthy}, sync: {status: OutOfSync},"
               " reconciledAt: '2026-01-05T12:00:00Z'}}");
    web_succeed(s, "a1");
    assert_syncing(s, "");
    web_wait(s, 2 * SL_SECOND);
    assert_string_equal(sl_annotation(web_app(s, "a2"), "argocd.argoproj.io/refresh"), "normal");
}

static void a_newer_revision_starts_over(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_push(s, 'b');
    web_succeed(s, "a1 a2 b1");
    web_push(s, 'c');
    web_succeed(s, "b2");
    assert_syncing(s, "a1:c");
    web_succeed(s, "a1 a2");
    assert_syncing(s, "b1:c");
}

static void an_application_that_stays_out_of_sync_gets_one_operation(scene *s)
{
    web_released(s, HEALING PLAIN);
    web_push(s, 'b');
    web_succeed(s, "a1");
    web_end_sync(s, "a2", "Succeeded", "Progressing");
    web_report(s, "a2",
               "{status: {health: {status: Healthy}, sync: {status: OutOfSync},"
               " resources: [{status: OutOfSync, requiresPruning: true}],"
               " conditions: [{type: PruneWarning, message: ConfigMap old}]}}");
    web_wait(s, SL_HOUR);
    assert_syncing(s, "");
    assert_contains(web_condition(s, "RolloutProgressing"),
                    "a2: synced once, and still OutOfSync: ConfigMap old");
}

static void a_waiting_wave_is_repaired_to_its_own_revision(scene *s)
{
    web_released(s, HEALING PLAIN);
    web_push(s, 'b');
    web_edit(s, VALUES("x: 1"));
    web_report(s, "b1", DRIFTED);
    assert_contains(web_syncing(s), "b1:a");
    assert_json_has(web_app(s, "b1"), "{spec: {source: {helm: {values: 'x: 1'}},"
                                      " syncPolicy: {automated: {enabled: false}}},"
                                      " operation: {sync: {source: {helm: null}}}}");
}

static void drift_stays_without_self_heal(scene *s)
{
    web_released(s, PLAIN);
    web_report(s, "b1", DRIFTED);
    assert_syncing(s, "");
}

static void a_new_destination_is_no_drift(scene *s)
{
    web_released(s, HEALING PLAIN);
    web_edit(s, "template: {spec: {destination: {namespace: 'new-{{name}}'}}}");
    web_report(s, "b1", DRIFTED);
    assert_syncing(s, "a1:a a2:a");
}

static void a_deny_window_is_named(scene *s)
{
    web_released(s, PLAIN);
    scene_add(s, &sl_kind_app_project,
              "{metadata: {name: default}, spec: {sourceRepos: ['*'], syncWindows:"
              " [{kind: deny, schedule: '0 12 * * *', duration: 3h, applications: [a2]}]}}");
    web_push(s, 'b');
    web_succeed(s, "a1");
    assert_syncing(s, "");
    assert_release(s, "Progressing", "0 12 * * *");
    web_wait(s, 3 * SL_HOUR);
    assert_syncing(s, "a2:b");
}

static void an_operation_keeps_no_field_of_the_last(scene *s)
{
    web_released(s, PLAIN);
    scene_edit(s, &sl_kind_application, "a1",
               "{operation: {sync: {prune: true, resources: [{kind: Service, name: web}]}}}");
    web_push(s, 'b');
    web_succeed(s, "a1");
    assert_json_has(web_app(s, "a1"),
                    "{operation: {sync: {prune: null, resources: null, revision: " COMMIT_B "}}}");
}

static void an_earlier_wave_that_stops_being_healthy_holds_the_next(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
    web_report(s, "a1", "{status: {health: {status: Progressing}}}");
    web_succeed(s, "b1");
    assert_syncing(s, "");
}

static void an_application_that_is_left_out_catches_up_later(scene *s)
{
    web_released(s, PLAIN);
    web_report(s, "a2",
               "{metadata: {annotations: {sluice.dev/leave-out: '2026-01-05T14:00:00Z'}}}");
    web_push(s, 'b');
    assert_syncing(s, "a1:b");
    web_succeed(s, "a1 b1 b2");
    assert_release(s, "Healthy", "released");
    web_wait(s, SL_HOUR);
    assert_syncing(s, "a2:b");
}

static void a_sync_by_hand_is_not_undone(scene *s)
{
    web_released(s, PLAIN);
    scene_edit(s, &sl_kind_application, "b1",
               "{operation: {initiatedBy: {username: ops}, sync: {revision: " COMMIT_B "}}}");
    web_succeed(s, "b1");
    web_wait(s, SL_HOUR);
    assert_syncing(s, "");
    assert_release(s, "Healthy", "b1: a person has synced it");
}

static void what_runs_at_adoption_is_the_stable_release(scene *s)
{
    web_add(s, "");
    web_settle(s);
    web_succeed(s, "a1 a2 b1 b2");
    web_edit(s, ROLLING_SYNC("", "gates: [{pause: {}}]", ""));
    assert_syncing(s, "");
    assert_release(s, "Healthy", "released");

    web_edit(s, "strategy: null");
    assert_null(sl_json_at(web_status(s), "release"));
    web_push(s, 'b');
    web_edit(s, ROLLING_SYNC("onFailure: Rollback,", "", ""));
    web_succeed(s, "a2");
    web_end_sync(s, "a1", "Succeeded", "Degraded");
    assert_syncing(s, "a1:a a2:a");
}

static void an_unreachable_source_is_named_and_holds_the_release(scene *s)
{
    web_released(s, PLAIN);
    web_push(s, 'b');
    scene_refuse(s, scene_find_call(s, "git-commit"), -EIO, "connection refused");
    web_succeed(s, "a1 a2");
    assert_syncing(s, "");
    assert_release(s, "Progressing", "a1: spec.source: connection refused");
}

#define REFRESH "argocd.argoproj.io/application-set-refresh"

static bool refresh_lasts_a_pass(scene *s)
{
    scene_edit(s, &sl_kind_application_set, "web",
               "metadata: {annotations: {" REFRESH ": 'true'}}");
    scene_plan(s, sl_appset_plan, &sl_kind_application_set, "web");
    scene_apply(s);
    return sl_annotation(scene_get(s, &sl_kind_application_set, "web"), REFRESH);
}

static void each_refresh_waits_for_a_lookup_of_its_own(scene *s)
{
    web_released(s, PLAIN);
    assert_true(refresh_lasts_a_pass(s));
    scene_answer(s, scene_find_call(s, "git-commit"), "{commit: " COMMIT_B "}");
    assert_true(refresh_lasts_a_pass(s));
    scene_answer(s, scene_find_call(s, "git-remotes"), "any: false");
    assert_false(refresh_lasts_a_pass(s));
    s->now_ms += SL_SECOND;
    assert_true(refresh_lasts_a_pass(s));
}

static void rolling_update_stages_specs(scene *s)
{
    web_add(s, ROLLING_UPDATE("", "maxUpdate: 0", "maxUpdate: 1"));
    web_settle(s);
    assert_null(web_app(s, "b1"));
    web_succeed(s, "a1 a2 b1 b2");
    web_edit(s, VALUES("x: 1"));
    assert_syncing(s, "");
    assert_json_has(web_app(s, "a2"), "{spec: {source: {helm: {values: 'x: 1'}}}}");
    web_succeed(s, "a1");
    assert_json_has(web_app(s, "b1"), "{spec: {source: {helm: null}}}");
    web_succeed(s, "a2");
    web_wait(s, SL_DEBOUNCE_MS);
    assert_json_has(sl_json_at(web_status(s), "applicationStatus"),
                    "[{status: Healthy, observedGeneration: 2}, {status: Healthy},"
                    " {status: Pending, observedGeneration: 2},"
                    " {status: Waiting, observedGeneration: 1}]");
    assert_json_has(web_app(s, "b2"), "{spec: {source: {helm: null}}}");
    assert_contains(web_condition(s, "InvalidRolloutConfig"), "reach every wave at once");
}

static void a_spec_that_does_not_render_is_named_before_an_older_failure(scene *s)
{
    web_released(s, ROLLING_UPDATE("", "maxUpdate: 1", ""));
    web_end_sync(s, "a1", "Failed", "Degraded");
    web_edit(s, VALUES("x: 1"));
    web_report(s, "a1",
               "{status: {conditions: [{type: SyncError, message: old},"
               " {type: ComparisonError, message: no such value}], sync:"
               " {status: Unknown, comparedTo: {source: {helm: {values: 'x: 1'}}}}}}");
    assert_release(s, "Progressing", "a1: ComparisonError: no such value");
    web_report(s, "a1", "{status: {conditions: [{type: InvalidSpecError, message: no project}]}}");
    assert_release(s, "Progressing", "a1: InvalidSpecError: no project");
}

static void an_application_in_no_step_is_never_synced(scene *s)
{
    web_add(s, "generators: [{list: {elements: [{name: a1, wave: a}, {name: b1, wave: b},"
               " {name: c1, wave: c}]}}], " PLAIN);
    web_settle(s);
    web_succeed(s, "a1 b1");
    assert_syncing(s, "");
    assert_release(s, "Healthy", "released");
    assert_contains(web_condition(s, "InvalidRolloutConfig"), "no wave selects c1");
}

static void a_retry_may_not_move_to_a_newer_revision(scene *s)
{
    web_released(s, "template: {spec: {syncPolicy: {retry: {limit: 2, refresh: true}}}}, " PLAIN);
    web_push(s, 'b');
    assert_json_has(web_app(s, "a1"), "operation: {retry: {limit: 2, refresh: null}}");
}

static void a_large_set_lists_every_application_during_a_release(scene *s)
{
    web_add_many(s, 100);
    web_edit(s, ONE_BY_ONE);
    assert_release(s, "Progressing", "wave 1");
    assert_int_equal(json_array_size(sl_json_at(web_status(s), "applicationStatus")), 104);
}

static size_t count_with_values(scene *s)
{
    size_t count = 0;
    sl_objects all = sl_list(&s->pass, (sl_ref){NULL, &sl_kind_application, SCENE_NAMESPACE});
    SL_EACH (app, all)
        count += sl_json_at(app->json, "spec", "source", "helm") != NULL;
    return count;
}

static void refused_writes_go_last_and_use_none_of_the_budget(scene *s)
{
    web_add_many(s, 3 * APPSET_WRITE_BUDGET);
    for (int i = 0; i < 2 * APPSET_WRITE_BUDGET; i++)
        scene_refuse_write(s,
                           (sl_ref){NULL, &sl_kind_application, SCENE_NAMESPACE,
                                    sl_arena_format(&s->arena, "c%040d", i)},
                           "a policy says no");
    scene_edit(s, &sl_kind_application_set, "web", "{spec: {" VALUES("x: 1") "}}");
    const sl_pass *pass = scene_plan(s, sl_appset_plan, &sl_kind_application_set, "web");
    assert_int_equal(pass->writes.count, 1 + 3 * APPSET_WRITE_BUDGET);
    assert_int_equal(pass->wake_ms, s->now_ms);
    for (size_t i = 1; i < pass->writes.count; i++)
        assert_int_equal(sl_refusal_of(&s->pass, pass->writes.items[i].ref) != NULL,
                         i > APPSET_WRITE_BUDGET);
    web_settle(s);
    assert_int_equal(count_with_values(s), 4 + 3 * APPSET_WRITE_BUDGET);
}

static const web_story stories[] = {
    STORY(waves_go_in_order),
    STORY(nothing_is_written_at_rest),
    STORY(the_last_wave_noticing_a_commit_starts_nothing),
    STORY(a_running_hook_holds_the_next_wave),
    STORY(health_from_before_the_sync_does_not_count),
    STORY(a_newer_revision_starts_over),
    STORY(an_application_that_stays_out_of_sync_gets_one_operation),
    STORY(a_waiting_wave_is_repaired_to_its_own_revision),
    STORY(drift_stays_without_self_heal),
    STORY(a_new_destination_is_no_drift),
    STORY(a_deny_window_is_named),
    STORY(an_operation_keeps_no_field_of_the_last),
    STORY(a_retry_may_not_move_to_a_newer_revision),
    STORY(an_earlier_wave_that_stops_being_healthy_holds_the_next),
    STORY(an_application_that_is_left_out_catches_up_later),
    STORY(a_sync_by_hand_is_not_undone),
    STORY(what_runs_at_adoption_is_the_stable_release),
    STORY(an_unreachable_source_is_named_and_holds_the_release),
    STORY(each_refresh_waits_for_a_lookup_of_its_own),
    STORY(rolling_update_stages_specs),
    STORY(a_spec_that_does_not_render_is_named_before_an_older_failure),
    STORY(an_application_in_no_step_is_never_synced),
    STORY(a_large_set_lists_every_application_during_a_release),
    STORY(refused_writes_go_last_and_use_none_of_the_budget),
};

int main(void)
{
    return RUN_ROWS(stories, web_tell);
}
