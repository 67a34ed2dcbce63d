/* The hooks of a sync or a deletion, pass by pass. */

#include "api/meta.h"
#include "base/text.h"
#include "support/application_stage.h"

#define COMPLETE "status: {conditions: [{type: Complete, status: 'True'}]}"
#define FAILED "status: {conditions: [{type: Failed, status: 'True', message: exit 1}]}"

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

#define CONFIG_HOOK(metadata)                                                                      \
    "{apiVersion: v1, kind: ConfigMap, metadata: {" metadata                                       \
    ", annotations: {argocd.argoproj.io/hook: PreSync}}}"

static size_t listed(stage *s)
{
    return json_array_size(sl_json_at(stage_app(s), "status", "resources"));
}

static void release(stage *s, const char *manifests)
{
    stage_commit(s, manifests);
    stage_restart(s);
    stage_run(s);
    assert_status(s, "{sync: {status: Synced}, operationState: {phase: Succeeded}}");
}

static void a_hook_that_has_left_the_source_goes_with_the_application(void **state)
{
    (void)state;
    STAGE(s, "{" AUTOMATED ", metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}}");
    release(&s, CONFIG("a", "1") "," CONFIG_HOOK("name: old"));
    release(&s, CONFIG("a", "2"));
    release(&s, CONFIG("a", "3"));
    assert_changes(&s, "apply old, apply a, apply a, apply a");

    stage_edit(&s, "metadata: {deletionTimestamp: '2026-01-05T12:00:00Z'}");
    stage_run(&s);
    assert_null(stage_object(&s, "configmaps", "old"));
}

static void hooks_that_have_left_the_source_do_not_fill_the_status(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    sl_arena *arena = &s.scene.arena;
    sl_strings many = {0};
    for (int i = 0; i < 110; i++)
        *SL_PUSH(arena, many) = sl_arena_format(arena, CONFIG_HOOK("name: run-%d"), i);
    release(&s, CONFIG("a", "1") "," CONFIG_HOOK("generateName: run-"));
    release(&s, CONFIG("a", "2"));
    assert_int_equal(listed(&s), 1);

    release(&s, sl_arena_format(arena, CONFIG("a", "3") ",%s", sl_join(arena, many, ",")));
    release(&s, CONFIG("a", "4"));
    assert_int_equal(listed(&s), 1 + 100);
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

static void taking_over_with_an_unpruned_object_runs_no_hook(void **state)
{
    (void)state;
    STAGE(s, "spec: {syncPolicy: {automated: {selfHeal: true}}}");
    stage_commit(&s, CONFIG("a", "1") "," CONFIG("b", "1"));
    stage_run(&s);
    stage_commit(&s, CONFIG("a", "1") "," HOOK("migrate", "PreSync"));
    /* As a controller that keeps no record of hooks leaves the status. */
    stage_edit(
        &s,
        "status: {sync: {status: OutOfSync, revision: c000000000000000000000000000000000000002},"
        " operationState: {operation: {info: null}},"
        " resources: [{version: v1, kind: ConfigMap, namespace: shop, name: b, requiresPruning: "
        "true}]}");
    stage_changes(&s);
    stage_restart(&s);
    stage_run(&s);
    assert_changes(&s, "");
}

static void a_sync_may_begin_in_the_pass_that_ends_a_withdrawn_one(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_commit(&s, HOOK("migrate", "PreSync") "," CONFIG("a", "1"));
    stage_run(&s);
    stage_edit(&s, "{operation: null, status: {operationState: {syncResult: {revision: other}}}}");
    stage_run(&s);
    assert_contains(stage_changes(&s), "apply migrate, delete migrate");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_restart_at_any_pass_runs_each_hook_once),
        cmocka_unit_test(a_hook_that_still_runs_or_fails_is_no_success),
        cmocka_unit_test(a_spent_hook_is_deleted_whatever_its_version),
        cmocka_unit_test(taking_over_with_an_unpruned_object_runs_no_hook),
        cmocka_unit_test(a_hook_that_has_left_the_source_goes_with_the_application),
        cmocka_unit_test(hooks_that_have_left_the_source_do_not_fill_the_status),
        cmocka_unit_test(a_sync_may_begin_in_the_pass_that_ends_a_withdrawn_one),
        cmocka_unit_test(terminating_stops_a_running_hook),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
