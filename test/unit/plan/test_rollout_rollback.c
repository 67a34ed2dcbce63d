/* A person's rollback of a Rollout. */
#include "support/rollout_stage.h"

#define roll_back(s, revision) ro_try(s, (sl_command){SL_COMMAND_ROLLBACK, .to = (revision)})

static void finish_two(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_pods(s, "2=4");
}

static void goes_back_without_steps_and_leaves_the_spec(scene *s)
{
    finish_two(s);
    assert_string_equal(roll_back(s, "1"), "");
    assert_pods(s, "1=4");
    assert_status(s, "{phase: Degraded}");
    assert_says(s, "RolledBack: it runs revision 3 (1), since a person rolled back the template in "
                   "the spec (2). To release that again: sluice retry rollout/web -n ");
}

static void the_template_that_was_left_does_not_come_back(scene *s)
{
    finish_two(s);
    roll_back(s, "1");
    ro_set_image(s, "1");
    assert_status(s, "{phase: Healthy}");
    ro_set_image(s, "2");
    ro_restart(s);
    assert_pods(s, "1=4");
    assert_says(s, "RolledBack");
}

static void a_newer_template_goes_on_as_usual(scene *s)
{
    finish_two(s);
    roll_back(s, "1");
    ro_set_image(s, "3");
    assert_pods(s, "1=2 3=2");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_status(s, "{phase: Healthy}");
    ro_set_image(s, "2");
    assert_pods(s, "3=4");
    assert_says(s, "RolledBack: it runs revision 4 (3)");
}

static void a_newer_template_waits_until_the_bad_pods_are_gone(scene *s)
{
    finish_two(s);
    ro_break_pods(s, "1");
    roll_back(s, "1");
    ro_set_image(s, "3");
    assert_says(s, "rolling back to revision 3 (1) before the template in the spec is released");
    ro_break_pods(s, NULL);
    assert_pods(s, "1=2 3=2");
}

static void a_retry_releases_the_spec_with_its_steps(scene *s)
{
    finish_two(s);
    roll_back(s, "1");
    ro_command(s, SL_COMMAND_RETRY);
    assert_pods(s, "1=2 2=2");
    assert_status(s, "{phase: Paused}");
    assert_contains(ro_try(s, (sl_command){SL_COMMAND_RETRY}), "neither aborted nor rolled back");
}

static void every_revision_that_is_skipped_is_refused(scene *s)
{
    finish_two(s);
    ro_set_image(s, "3");
    assert_string_equal(roll_back(s, "1"), "");
    assert_pods(s, "1=4");
    ro_set_image(s, "2");
    assert_pods(s, "1=4");
}

static void a_release_under_way_has_its_plugins_undone(scene *s)
{
    ro_begin(s, "[{plugin: {name: lock}}, {pause: {}}]");
    ro_set_image(s, "2");
    ro_answer(s, "StepPlugin/Run", "{phase: STEP_PHASE_SUCCESSFUL}");
    assert_string_equal(roll_back(s, "1"), "");
    assert_non_null(ro_request(s, "StepPlugin/Abort"));
}

static void neither_a_pause_nor_an_abort_is_in_its_way(scene *s)
{
    finish_two(s);
    ro_set_image(s, "3");
    ro_stop(s);
    ro_command(s, SL_COMMAND_ABORT);
    ro_command(s, SL_COMMAND_PAUSE);
    assert_string_equal(roll_back(s, "1"), "");
    ro_restart(s);
    assert_pods(s, "1=4");
}

static void the_status_is_not_current_until_the_controller_has_seen_it(scene *s)
{
    finish_two(s);
    for (int turn = 0; turn < 2; turn++) {
        ro_stop(s);
        sl_command command = {turn ? SL_COMMAND_RETRY : SL_COMMAND_ROLLBACK, .to = "1"};
        assert_string_equal(ro_try(s, command), "");
        assert_contains(ro_try(s, (sl_command){SL_COMMAND_PROMOTE, .only = {.step = 1}}),
                        "has not yet seen the last change");
        ro_restart(s);
    }
}

static void what_cannot_be_done_is_refused(scene *s)
{
    finish_two(s);
    assert_contains(roll_back(s, "7"), "revision 7 is not kept");
    assert_contains(roll_back(s, "2"), "revision 2 is the current one");
    roll_back(s, "1");
    assert_contains(roll_back(s, "2"),
                    "the spec has revision 2. To release it again: sluice retry");
    assert_contains(ro_try(s, (sl_command){SL_COMMAND_ABORT}), "a person has rolled it back");
}

static void a_deleted_target_is_reported(scene *s)
{
    finish_two(s);
    roll_back(s, "1");
    ro_delete_set(s, "1");
    ro_wait(s, "3s");
    assert_says(s, "is gone. Roll back to another revision, or release the spec: sluice retry");
    ro_command(s, SL_COMMAND_RETRY);
    assert_pods(s, "2=4");
}

/* A pass that has read the Rollout before the command may still delete such a ReplicaSet. */
static void a_revision_that_is_about_to_be_deleted_is_refused(scene *s)
{
    finish_two(s);
    ro_set_image(s, "3");
    ro_command(s, SL_COMMAND_PROMOTE);
    ro_refuse(s, "ReplicaSet");
    ro_edit_spec(s, "{revisionHistoryLimit: 1}");
    assert_contains(roll_back(s, "1"), "revision 1 is past revisionHistoryLimit");
    assert_string_equal(roll_back(s, "2"), "");
}

static const ro_test tests[] = {
    RO_TEST(goes_back_without_steps_and_leaves_the_spec),
    RO_TEST(the_template_that_was_left_does_not_come_back),
    RO_TEST(a_newer_template_goes_on_as_usual),
    RO_TEST(a_newer_template_waits_until_the_bad_pods_are_gone),
    RO_TEST(a_retry_releases_the_spec_with_its_steps),
    RO_TEST(every_revision_that_is_skipped_is_refused),
    RO_TEST(a_release_under_way_has_its_plugins_undone),
    RO_TEST(neither_a_pause_nor_an_abort_is_in_its_way),
    RO_TEST(the_status_is_not_current_until_the_controller_has_seen_it),
    RO_TEST(what_cannot_be_done_is_refused),
    RO_TEST(a_deleted_target_is_reported),
    RO_TEST(a_revision_that_is_about_to_be_deleted_is_refused),
};

int main(void)
{
    return RUN_ROWS(tests, ro_run);
}
