/* A release from its first step to its end: weights, pauses, deadlines and lost ReplicaSets. */
#include "api/meta.h"
#include "base/text.h"
#include "plan/rollout/rollout.h"
#include "support/rollout_stage.h"

#define PASSES "{phase: PHASE_SUCCESSFUL}"
#define HUGE_INT "9223372036854775807"

static const char *passed_steps(scene *s)
{
    return sl_json_str(sl_condition(scene_get(s, &sl_kind_rollout, "web"), "StepsPassed"),
                       "message");
}

static void the_first_revision_skips_the_steps(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    assert_status(s, "{phase: Healthy, currentStepIndex: 2, availableReplicas: 4, selector: "
                     "app=web, duration: {completionStatus: Promoted}}");
}

static void a_timed_pause_outlives_a_restart(scene *s)
{
    ro_begin(s, "[{pause: {duration: 10m}}]");
    ro_set_image(s, "2");
    ro_wait(s, "9m");
    ro_restart(s);
    assert_pods(s, "1=4");
    ro_wait(s, "1m");
    assert_pods(s, "2=4");
}

static void scaling_keeps_the_weight(scene *s)
{
    ro_begin(s, "[{setWeight: 25}, {pause: {}}]");
    ro_set_image(s, "2");
    ro_edit_spec(s, "{replicas: 8}");
    assert_pods(s, "1=6 2=2");
    ro_edit_spec(s, "{replicas: 0}");
    assert_pods(s, "");
    assert_status(s, "{currentStepIndex: 1}");
}

static void a_newer_revision_starts_from_the_first_step(scene *s)
{
    ro_begin(s, "[{setWeight: 25}, {pause: {}}, {setWeight: 75}, {pause: {}}]");
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_PROMOTE);
    ro_set_image(s, "3");
    assert_pods(s, "1=3 3=1");
    assert_status(s, "{currentStepIndex: 1}");
}

static void new_steps_start_the_release_again(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_edit_spec(s, "{strategy: {canary: {steps: [{pause: {}}, {pause: {}}]}}}");
    assert_pods(s, "1=4");
    assert_status(s, "{currentStepIndex: 0}");
}

static void another_controllers_step_hash_restarts_nothing(scene *s)
{
    ro_begin(s, "[{pause: {}}, {pause: {}}]");
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_PROMOTE);
    ro_edit_status(s, "{currentStepHash: other}");
    ro_edit_spec(s, "{replicas: 5}");
    assert_status(s, "{currentStepIndex: 1}");
}

static void only_a_revision_inside_the_rollback_window_skips_the_steps(scene *s)
{
    ro_begin(s, "[{pause: {}}]");
    ro_edit_spec(s, "{rollbackWindow: {revisions: 1}}");
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_PROMOTE);
    ro_set_image(s, "3");
    ro_command(s, SL_COMMAND_PROMOTE);
    ro_set_image(s, "1");
    assert_pods(s, "3=4");
    ro_set_image(s, "2");
    assert_pods(s, "2=4");
}

static void a_rollbacks_mark_skips_the_steps_once(scene *s)
{
    ro_begin(s, "[{pause: {}}]");
    ro_roll_back_to(s, "0");
    assert_pods(s, "0=4");
    ro_set_image(s, "2");
    assert_pods(s, "0=4");
    assert_status(s, "{phase: Paused}");
}

static void the_deadline_makes_the_rollout_degraded(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "bad");
    ro_wait(s, "590s");
    assert_status(s, "{phase: Progressing}");
    ro_wait(s, "20s");
    assert_says(s, "ProgressDeadlineExceeded");
    assert_pods(s, "1=3 bad=2");
}

static void the_deadline_aborts_on_request(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_edit_spec(s, "{progressDeadlineAbort: true}");
    ro_set_image(s, "bad");
    ro_wait(s, "11m");
    assert_pods(s, "1=4");
    assert_says(s, "revision 2: ReplicaSet");
}

static void time_paused_or_invalid_is_not_counted(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "bad");
    ro_command(s, SL_COMMAND_PAUSE);
    ro_wait(s, "1h");
    ro_edit_spec(s, "{paused: false}");
    assert_status(s, "{phase: Progressing}");
    ro_edit_spec(s, "{typo: 1}");
    ro_wait(s, "1h");
    ro_edit_spec(s, "{typo: null}");
    assert_status(s, "{phase: Progressing}");
}

static void an_invalid_spec_touches_nothing(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_edit_spec(s, "{replicas: 9, strategy: {canary: {trafficRouting: {smi: {}}}}}");
    assert_says(s, "InvalidSpec: spec.strategy.canary.trafficRouting");
    assert_pods(s, "1=2 2=2");
}

static void a_threshold_lets_a_step_end_early(scene *s)
{
    ro_begin(s, "[{setWeight: 50}, {pause: {}}]");
    ro_edit_spec(s, "{strategy: {canary: {replicaProgressThreshold: {type: Pods, value: 0}}}}");
    ro_set_image(s, "bad");
    assert_status(s, "{phase: Paused}");
}

static void a_canary_does_not_inherit_the_place_of_a_deleted_stable_replica_set(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_delete_set(s, "1");
    ro_wait(s, "1h");
    assert_pods(s, "2=2");
    assert_status(s, "{phase: Degraded}");
    assert_says(s, "StableReplicaSetMissing: the stable ReplicaSet web-");
    ro_set_image(s, "1");
    assert_pods(s, "1=4");
    assert_status(s, "{phase: Healthy}");
}

static void an_aborted_canary_replaces_a_deleted_stable_replica_set_only_when_promoted(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_edit_spec(s, "{revisionHistoryLimit: 0}");
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_ABORT);
    ro_delete_set(s, "1");
    assert_pods(s, "");
    assert_status(s, "{phase: Degraded, abort: true}");
    assert_says(s, "is gone: put its template back");
    ro_promote_fully(s);
    assert_pods(s, "2=4");
    assert_status(s, "{phase: Healthy}");
}

static void a_canary_that_passes_its_steps_replaces_a_deleted_stable_replica_set(scene *s)
{
    ro_begin(s, "[{plugin: {name: a}}]");
    ro_set_image(s, "2");
    ro_delete_set(s, "1");
    assert_pods(s, "");
    ro_answer(s, "Run", PASSES);
    assert_pods(s, "2=4");
    assert_status(s, "{phase: Healthy}");
}

static void between_releases_a_deleted_replica_set_is_made_again(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_delete_set(s, "1");
    assert_pods(s, "1=4");
    assert_status(s, "{phase: Healthy}");
}

static void a_change_of_replicas_is_in_the_status_at_once(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "bad");
    ro_edit_spec(s, "{replicas: 8}");
    assert_status(s, "{HPAReplicas: 8, updatedReplicas: 4}");
}

static void a_replica_set_keeps_its_pods_until_its_service_has_left(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_add_canary_service(s);
    ro_set_image(s, "2");
    ro_refuse(s, "Service");
    ro_set_image(s, "3");
    assert_contains(ro_pods(s), "2=1");
    assert_says(s, REFUSAL);
    ro_refuse(s, NULL);
    assert_pods(s, "1=2 3=2");
}

static void a_pause_that_is_over_waits_for_the_pods_until_the_deadline(scene *s)
{
    ro_begin(s, "[{setWeight: 50}, {pause: {duration: 1h}}]");
    ro_set_image(s, "2");
    ro_break_pods(s, "2");
    ro_wait(s, "1h");
    assert_status(s, "{phase: Progressing, currentStepIndex: 1}");
    assert_says(s, "step 2/2 (pause) is over, but only 0 of 2 canary pods are available");
    ro_wait(s, "10m");
    assert_says(s, "ProgressDeadlineExceeded");
    ro_break_pods(s, NULL);
    assert_pods(s, "2=4");
}

static void pods_that_a_replica_set_was_told_to_remove_make_nothing_healthy(scene *s)
{
    ro_begin(s, "[]");
    const char *stable =
        sl_arena_format(&s->arena, "web-%s", sl_json_str(ro_status(s), "stableRS"));
    scene_edit(s, &sl_kind_replica_set, stable, "{spec: {replicas: 1}}");
    scene_plan(s, sl_rollout_plan, &sl_kind_rollout, "web");
    scene_apply(s);
    assert_status(s, "{phase: Progressing}");
}

static void numbers_at_their_limits_overflow_nothing(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    const char *stable =
        sl_arena_format(&s->arena, "web-%s", sl_json_str(ro_status(s), "stableRS"));
    scene_edit(s, &sl_kind_replica_set, stable,
               "{metadata: {annotations: {rollout.argoproj.io/revision: '" HUGE_INT "'}}}");
    ro_edit_status(s, "{collisionCount: " HUGE_INT ", replicas: -" HUGE_INT
                      ", updatedReplicas: " HUGE_INT
                      ", duration: {totalManualPauseDurationSeconds: " HUGE_INT "}}");
    ro_wait(s, "1m");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_pods(s, "2=4");
}

static void a_replica_set_that_cannot_be_created_repeats_no_event(scene *s)
{
    ro_begin(s, "[]");
    ro_refuse(s, "ReplicaSet");
    ro_delete_set(s, "1");
    assert_says(s, REFUSAL);
    assert_int_equal(s->pass.events.count, 0);
}

static void only_steps_that_ran_to_their_end_are_recorded_as_passed(scene *s)
{
    ro_begin(s, "[{setWeight: 50}, {pause: {}}, {pause: {duration: 1h}}, {pause: {duration: 1s}}, "
                "{plugin: {name: a}}, {pause: {}}]");
    assert_contains(passed_steps(s), "has passed: none");
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_PROMOTE);
    ro_command(s, SL_COMMAND_PROMOTE);
    ro_wait(s, "1s");
    ro_fail_call(s, "Run", -SL_EDISABLED, "disabled");
    ro_promote_fully(s);
    assert_pods(s, "2=4");
    assert_true(sl_ends_with(passed_steps(s), "has passed: 1-2, 4"));
}

static const ro_test tests[] = {
    RO_TEST(the_first_revision_skips_the_steps),
    RO_TEST(a_timed_pause_outlives_a_restart),
    RO_TEST(scaling_keeps_the_weight),
    RO_TEST(a_newer_revision_starts_from_the_first_step),
    RO_TEST(new_steps_start_the_release_again),
    RO_TEST(another_controllers_step_hash_restarts_nothing),
    RO_TEST(only_a_revision_inside_the_rollback_window_skips_the_steps),
    RO_TEST(a_rollbacks_mark_skips_the_steps_once),
    RO_TEST(the_deadline_makes_the_rollout_degraded),
    RO_TEST(the_deadline_aborts_on_request),
    RO_TEST(time_paused_or_invalid_is_not_counted),
    RO_TEST(an_invalid_spec_touches_nothing),
    RO_TEST(a_threshold_lets_a_step_end_early),
    RO_TEST(a_canary_does_not_inherit_the_place_of_a_deleted_stable_replica_set),
    RO_TEST(an_aborted_canary_replaces_a_deleted_stable_replica_set_only_when_promoted),
    RO_TEST(a_canary_that_passes_its_steps_replaces_a_deleted_stable_replica_set),
    RO_TEST(between_releases_a_deleted_replica_set_is_made_again),
    RO_TEST(a_change_of_replicas_is_in_the_status_at_once),
    RO_TEST(a_replica_set_keeps_its_pods_until_its_service_has_left),
    RO_TEST(a_pause_that_is_over_waits_for_the_pods_until_the_deadline),
    RO_TEST(pods_that_a_replica_set_was_told_to_remove_make_nothing_healthy),
    RO_TEST(numbers_at_their_limits_overflow_nothing),
    RO_TEST(a_replica_set_that_cannot_be_created_repeats_no_event),
    RO_TEST(only_steps_that_ran_to_their_end_are_recorded_as_passed),
};

int main(void)
{
    return RUN_ROWS(tests, ro_run);
}
