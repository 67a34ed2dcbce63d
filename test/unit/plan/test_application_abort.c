/* What an Application does when its set asks for an abort. */
#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/application/compare.h"
#include "plan/source/operation.h"
#include "support/application_stage.h"

#define ASKED "metadata: {annotations: {" SL_ABORT_CANARIES_ANNOTATION ": abc/1}}"
#define ROLLOUT(image)                                                                             \
    MANIFEST("argoproj.io/v1alpha1", "Rollout", "web", "", "spec: {template: {a: " image "}}")
#define ROLLOUT_IS(phase, hash)                                                                    \
    "status: {observedGeneration: '9', phase: " phase ", stableRS: a, currentPodHash: " hash "}"

static bool is_done(stage *s)
{
    return sl_ends_with(sl_annotation(stage_app(s), SL_ABORT_CANARIES_ANNOTATION), SL_ABORT_DONE);
}

static void deploy(stage *s, const char *manifests)
{
    stage_commit(s, manifests);
    stage_run(s);
    stage_changes(s);
}

static void a_sync_that_had_yet_to_begin_applies_nothing(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    deploy(&s, CONFIG("a", "1"));
    stage_edit(&s, ASKED);
    stage_commit(&s, CONFIG("a", "2"));
    stage_run(&s);
    stage_wait(&s, SL_HOUR);
    assert_changes(&s, "");
    assert_string_equal(stage_message(&s), "the sync was terminated");
    assert_true(is_done(&s));

    stage_commit(&s, CONFIG("a", "3"));
    stage_run(&s);
    assert_changes(&s, "apply a");
}

static void a_sync_that_waited_for_a_window_applies_nothing(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    deploy(&s, CONFIG("a", "1"));
    scene_add(&s.scene, &sl_kind_app_project,
              "{metadata: {name: default}, spec: {sourceRepos: ['*'], destinations: [{server: '*',"
              " namespace: '*'}], syncWindows: [{kind: deny, schedule: '* * * * *', duration: 1h,"
              " applications: ['*']}]}}");
    stage_commit(&s, CONFIG("a", "2"));
    stage_edit(&s, ASKED);
    stage_run(&s);
    stage_wait(&s, SL_HOUR);
    scene_edit(&s.scene, &sl_kind_app_project, "default", "spec: {syncWindows: null}");
    stage_run(&s);
    assert_changes(&s, "");
    assert_string_equal(stage_message(&s), "the sync was terminated");
}

static void a_canary_that_shows_only_after_the_termination_is_aborted(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    deploy(&s, ROLLOUT("1"));
    stage_change(&s, "rollouts", "web", ROLLOUT_IS("Healthy", "a"));
    deploy(&s, ROLLOUT("2") "," HOOK("check", "PostSync"));
    stage_edit(&s, "{" ASKED ", status: {operationState: {phase: Terminating}}}");
    stage_run(&s);
    assert_string_equal(stage_message(&s), "the sync was terminated");
    assert_false(is_done(&s));
    stage_change(&s, "rollouts", "web", ROLLOUT_IS("Paused", "b"));
    stage_run(&s);
    assert_json_has(stage_object(&s, "rollouts", "web"), "status: {abort: true}");
}

/* The server may carry out a request long after it was cancelled. Only a new resourceVersion makes
 * it fail, and an apply that changes nothing gives none. */
static void the_next_sync_changes_an_object_whose_apply_was_cut_short(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    deploy(&s, CONFIG("a", "1") "," CONFIG("b", "1"));
    s.hold = "apply";
    deploy(&s, CONFIG("a", "2") "," CONFIG("b", "1"));
    stage_edit(&s, "{spec: {syncPolicy: null}, status: {operationState: {phase: Terminating}}}");
    stage_run(&s);
    stage_wait(&s, SL_SECOND);
    s.hold = NULL;
    stage_edit(&s, PINNED(""));
    stage_run(&s);
    assert_string_equal(stage_message(&s), "synced");
    assert_non_null(sl_annotation(stage_object(&s, "configmaps", "a"), APP_ATTEMPT_ANNOTATION));
    assert_null(sl_annotation(stage_object(&s, "configmaps", "b"), APP_ATTEMPT_ANNOTATION));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sync_that_had_yet_to_begin_applies_nothing),
        cmocka_unit_test(a_sync_that_waited_for_a_window_applies_nothing),
        cmocka_unit_test(a_canary_that_shows_only_after_the_termination_is_aborted),
        cmocka_unit_test(the_next_sync_changes_an_object_whose_apply_was_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
