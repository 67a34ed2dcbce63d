/* Terminate and Abort are followed to their end, with what Run had. */
#include "api/meta.h"
#include "plan/step/plugin_command.h"
#include "support/rollout_stage.h"

#define MIGRATE(db) "{plugin: {name: migrate, config: {db: " db "}}}"
#define STEPS(list) "{strategy: {canary: {steps: [" list "]}}}"
#define PASSES "{phase: PHASE_SUCCESSFUL}"
#define POLLS "{phase: PHASE_RUNNING, requeue_after_ms: 5000, message: busy}"
#define STARTS "{phase: PHASE_RUNNING, requeue_after_ms: 5000, status_json: '{\"job\":7}'}"
#define AS_RUN_HAD "{config_json: '{\"db\":\"shop\"}', status_json: '{\"job\":7}'}"
#define DELETED "{metadata: {deletionTimestamp: '2026-01-05T12:00:00Z'}}"

static void start_migration(scene *s)
{
    ro_begin(s, "[{setWeight: 50}, " MIGRATE("shop") "]");
    ro_set_image(s, "2");
    ro_answer(s, "Run", STARTS);
}

static void fail_three_times(scene *s, const char *method)
{
    for (int i = 0; i < 3; i++) {
        ro_fail_call(s, method, -EIO, "down");
        ro_wait(s, "30s");
    }
}

static void retry_calls(sl_pass *pass)
{
    assert_int_equal(sl_plugin_calls_retry(pass, (sl_plugin_choice){0}, &(sl_strings){0}, NULL), 0);
}

static void dismiss_calls(sl_pass *pass)
{
    assert_int_equal(sl_plugin_calls_dismiss(pass, (sl_plugin_choice){0}, &(sl_strings){0}, NULL),
                     0);
}

static void give(scene *s, sl_planner_fn *command)
{
    scene_plan(s, command, &sl_kind_rollout, "web");
    scene_apply(s);
    ro_settle(s);
}

static bool has_finalizer(scene *s)
{
    return sl_finalizer(scene_get(s, &sl_kind_rollout, "web"), "sluice.dev/step-plugins");
}

static void a_long_abort_is_followed_and_delays_no_pod(scene *s)
{
    start_migration(s);
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "1=4");
    for (int i = 0; i < 20; i++) {
        assert_calls(s, "Abort", AS_RUN_HAD);
        ro_answer(s, "Abort", POLLS);
        ro_restart(s);
        ro_wait(s, "5s");
    }
    assert_says(s, "Abort of plugin migrate is under way: busy");
    assert_status(s, "{phase: Degraded}");
    ro_answer(s, "Abort", PASSES);
    assert_status(s, "{message: 'RolloutAborted: Rollout aborted update to revision 2'}");
}

static void an_abort_gets_back_the_state_that_it_has_changed(scene *s)
{
    start_migration(s);
    ro_command(s, SL_COMMAND_ABORT);
    ro_answer(s, "Abort", "{phase: PHASE_RUNNING, status_json: '{\"undo\":8}'}");
    assert_calls(s, "Abort", "{status_json: '{\"undo\":8}'}");
}

static void an_edited_step_is_terminated_with_its_old_config(scene *s)
{
    start_migration(s);
    ro_edit_spec(s, STEPS("{setWeight: 50}, " MIGRATE("other")));
    ro_restart(s);
    assert_calls(s, "Terminate", AS_RUN_HAD);
    assert_null(scene_find_call(s, "Run"));
    ro_answer(s, "Terminate", PASSES);
    assert_calls(s, "Run", "{config_json: '{\"db\":\"other\"}', status_json: null}");
}

static void a_removed_step_is_terminated_with_its_config(scene *s)
{
    start_migration(s);
    ro_edit_spec(s, STEPS("{setWeight: 50}"));
    assert_status(s, "{phase: Healthy}");
    assert_calls(s, "Terminate", AS_RUN_HAD);
}

static void a_step_without_a_config_is_terminated_without_one(scene *s)
{
    ro_begin(s, "[{plugin: {name: migrate}}]");
    ro_set_image(s, "2");
    ro_answer(s, "Run", "{phase: PHASE_RUNNING, status_json: '{}'}");
    ro_edit_spec(s, STEPS(MIGRATE("other")));
    assert_calls(s, "Terminate", "{config_json: null, status_json: '{}'}");
}

static void a_cleanup_holds_back_no_step_of_another_plugin(scene *s)
{
    start_migration(s);
    ro_edit_spec(s, STEPS("{plugin: {name: other}}"));
    assert_calls(s, "Terminate", "{plugin_name: migrate}");
    assert_calls(s, "Run", "{plugin_name: other}");
}

static void a_cleanup_that_keeps_failing_lets_a_mended_step_run(scene *s)
{
    start_migration(s);
    ro_edit_spec(s, STEPS(MIGRATE("mended")));
    fail_three_times(s, "Terminate");
    assert_calls(s, "Run", "{config_json: '{\"db\":\"mended\"}'}");
    assert_calls(s, "Terminate", AS_RUN_HAD);
}

static void an_abort_never_arrives_after_the_same_step_has_run_again(scene *s)
{
    start_migration(s);
    ro_command(s, SL_COMMAND_ABORT);
    ro_command(s, SL_COMMAND_RETRY);
    fail_three_times(s, "Abort");
    assert_null(scene_find_call(s, "Run"));
    assert_says(s, "sluice plugin dismiss rollout/web -n shop");
    give(s, dismiss_calls);
    assert_null(scene_find_call(s, "Abort"));
    assert_calls(s, "Run", "{status_json: null}");
}

static void an_abort_under_way_holds_back_the_one_before_it(scene *s)
{
    ro_begin(s, "[{plugin: {name: lock}}, " MIGRATE("shop") "]");
    ro_set_image(s, "2");
    ro_answer(s, "Run", PASSES);
    ro_command(s, SL_COMMAND_ABORT);
    for (int i = 0; i < 5; i++) {
        ro_answer(s, "Abort", POLLS);
        assert_no_plugin_call(s);
        ro_wait(s, "5s");
    }
    ro_answer(s, "Abort", PASSES);
    assert_calls(s, "Abort", "{plugin_name: lock}");
}

static void one_that_is_given_up_outlasts_releases_until_it_is_sent_again(scene *s)
{
    scene_configure_plugin(s, "migrate", "{cleanupTimeout: 45s}");
    start_migration(s);
    ro_command(s, SL_COMMAND_ABORT);
    fail_three_times(s, "Abort");
    assert_no_plugin_call(s);
    assert_says(s, "Abort of plugin migrate failed: it was given up after its cleanupTimeout of "
                   "45s: down. To send it again: sluice plugin retry rollout/web -n shop");

    ro_edit_spec(s, STEPS("{setWeight: 50}"));
    ro_set_image(s, "3");
    assert_status(s, "{phase: Healthy}");
    assert_says(s, "Abort of plugin migrate failed");
    give(s, retry_calls);
    assert_calls(s, "Abort", AS_RUN_HAD);
    ro_answer(s, "Abort", PASSES);
    assert_status(s, "{message: null, canary: {stepPluginStatuses: null}}");
}

static void only_the_last_ten_that_were_given_up_are_kept(scene *s)
{
    ro_begin(s, "[" MIGRATE("shop") "]");
    ro_set_image(s, "2");
    for (int i = 0; i < 13; i++) {
        ro_command(s, SL_COMMAND_ABORT);
        ro_answer(s, "Abort", "{phase: PHASE_FAILED, message: stuck}");
        ro_command(s, SL_COMMAND_RETRY);
    }
    assert_int_equal(json_array_size(sl_json_at(ro_status(s), "canary", "stepPluginStatuses")), 11);
    assert_says(s, "9 more clean-ups have not ended well");
}

static void an_outage_of_the_controller_does_not_use_up_the_time(scene *s)
{
    start_migration(s);
    ro_command(s, SL_COMMAND_ABORT);
    ro_answer(s, "Abort", POLLS);
    ro_stop(s);
    s->now_ms += 2 * SL_HOUR;
    ro_restart(s);
    ro_fail_call(s, "Abort", -EIO, "still starting");
    ro_wait(s, "1s");
    assert_calls(s, "Abort", AS_RUN_HAD);
}

static void a_refused_spec_stops_no_cleanup(scene *s)
{
    start_migration(s);
    ro_promote_fully(s);
    ro_edit_spec(s, STEPS("{setWieght: 5}"));
    ro_answer(s, "Terminate", POLLS);
    assert_says(s, "InvalidSpec");
    assert_says(s, "Terminate of plugin migrate is under way");
    ro_wait(s, "5s");
    ro_answer(s, "Terminate", PASSES);
    assert_no_plugin_call(s);
}

static void a_step_whose_plugin_is_disabled_midway_shows_what_it_is_owed(scene *s)
{
    start_migration(s);
    ro_wait(s, "5s");
    ro_fail_call(s, "Run", -SL_EDISABLED, "it is disabled");
    ro_fail_call(s, "Terminate", -SL_EDISABLED, "it is disabled");
    assert_status(s, "{phase: Healthy}");
    assert_says(s, "Terminate of plugin migrate failed: it is disabled");
    give(s, retry_calls);
    assert_calls(s, "Terminate", AS_RUN_HAD);
}

static void a_fatal_run_is_repeated_only_on_request(scene *s)
{
    ro_begin(s, "[" MIGRATE("shop") "]");
    ro_set_image(s, "2");
    ro_answer(s, "Run", "{phase: PHASE_FATAL, message: no such database}");
    ro_restart(s);
    ro_wait(s, "5m");
    assert_no_plugin_call(s);
    assert_pods(s, "1=4");
    assert_says(s, "error: no such database. It is not tried again");
    give(s, retry_calls);
    ro_answer(s, "Run", PASSES);
    assert_pods(s, "2=4");
}

static void a_config_that_was_refused_leaves_nothing_to_show(scene *s)
{
    ro_begin(s, "[" MIGRATE("shpo") "]");
    ro_set_image(s, "2");
    ro_answer(s, "Run", "{phase: PHASE_FATAL, message: no such database}");
    ro_edit_spec(s, STEPS(MIGRATE("shop")));
    ro_answer(s, "Terminate", "{phase: PHASE_FATAL, message: no such database}");
    ro_answer(s, "Run", PASSES);
    assert_status(s, "{phase: Healthy, message: null}");
}

static void a_finalizer_is_held_only_on_request(scene *s)
{
    start_migration(s);
    assert_false(has_finalizer(s));
    scene_configure_plugin(s, "migrate", "{cleanupOnDelete: true}");
    ro_wait(s, "5s");
    assert_true(has_finalizer(s));
    ro_answer(s, "Run", PASSES);
    assert_false(has_finalizer(s));
}

static void a_deletion_waits_for_terminate(scene *s)
{
    scene_configure_plugin(s, "migrate", "{cleanupOnDelete: true}");
    start_migration(s);
    ro_edit(s, DELETED);
    fail_three_times(s, "Terminate");
    assert_true(has_finalizer(s));
    assert_says(s, "deleting; Terminate of plugin migrate failed: down");
    ro_answer(s, "Terminate", PASSES);
    assert_false(has_finalizer(s));
}

static void an_abort_that_comes_with_the_deletion_keeps_the_routes_finalizer(scene *s)
{
    scene_configure_plugin(s, "migrate", "{cleanupOnDelete: true}");
    ro_begin(s, "[" MIGRATE("shop") ", {pause: {}}]");
    ro_set_image(s, "2");
    ro_answer(s, "Run", PASSES);
    ro_stop(s);
    ro_command(s, SL_COMMAND_ABORT);
    ro_edit(s, "{metadata: {finalizers: [sluice.dev/traffic]}}");
    ro_edit(s, DELETED);
    ro_restart(s);
    assert_non_null(sl_finalizer(scene_get(s, &sl_kind_rollout, "web"), "sluice.dev/traffic"));
    ro_answer(s, "Abort", PASSES);
    assert_null(sl_finalizer(scene_get(s, &sl_kind_rollout, "web"), "sluice.dev/traffic"));
}

static void the_cleanups_of_format_1_go_on(scene *s)
{
    ro_begin(s, "[" MIGRATE("shop") "]");
    ro_edit_status(
        s,
        "{canary: {stepPluginStatuses: [{index: 0, name: migrate, operation: Run, phase: Running,"
        " startedAt: '2026-01-05T11:00:00Z', status: {job: 7}}, {index: 0, name: migrate,"
        " operation: Terminate, status: {reason: old, superseded: true}}]}}");
    ro_answer(s, "Terminate", POLLS);
    ro_wait(s, "5s");
    assert_calls(s, "Terminate", AS_RUN_HAD);
    assert_calls(s, "Terminate", "{execution_id: uid-web-0-0-1767610800000, reason: old}");
}

static void an_abort_that_is_found_beside_a_new_spec_undoes_its_release(scene *s)
{
    start_migration(s);
    ro_wait(s, "5s");
    ro_stop(s);
    ro_command(s, SL_COMMAND_ABORT);
    ro_set_image(s, "1");
    ro_restart(s);
    assert_calls(s, "Abort", AS_RUN_HAD);
}

static void an_abort_of_the_next_release_undoes_no_finished_one(scene *s)
{
    start_migration(s);
    ro_wait(s, "5s");
    ro_answer(s, "Run", PASSES);
    ro_stop(s);
    ro_set_image(s, "3");
    ro_edit_status(s, "{abort: true}");
    ro_restart(s);
    assert_status(s, "{phase: Degraded}");
    assert_no_plugin_call(s);
}

static void an_abort_that_is_found_beside_a_deletion_undoes_its_release(scene *s)
{
    scene_configure_plugin(s, "migrate", "{cleanupOnDelete: true}");
    start_migration(s);
    ro_stop(s);
    ro_command(s, SL_COMMAND_ABORT);
    ro_edit(s, DELETED);
    ro_restart(s);
    assert_calls(s, "Abort", AS_RUN_HAD);
    assert_true(has_finalizer(s));
}

static void an_invalid_config_map_takes_no_finalizer_away(scene *s)
{
    scene_configure_plugin(s, "migrate", "{cleanupOnDelete: true}");
    start_migration(s);
    ro_stop(s);
    ro_edit(s, DELETED);
    scene_configure_plugin(s, "migrate", "{missing: true}");
    ro_restart(s);
    assert_true(has_finalizer(s));
}

static void one_that_waits_for_a_dead_plugin_holds_back_no_other(scene *s)
{
    ro_begin(s, "[{plugin: {name: lock}}, " MIGRATE("shop") ", {pause: {}}]");
    ro_set_image(s, "2");
    ro_answer(s, "Run", PASSES);
    ro_command(s, SL_COMMAND_PROMOTE);
    fail_three_times(s, "Terminate");
    ro_command(s, SL_COMMAND_ABORT);
    assert_calls(s, "Abort", "{plugin_name: lock}");
}

static void an_earlier_attempts_cleanup_holds_back_no_other_plugins(scene *s)
{
    start_migration(s);
    ro_edit_spec(s, STEPS("{plugin: {name: lock}}, {pause: {}}"));
    ro_answer(s, "Terminate", POLLS);
    ro_answer(s, "Run", PASSES);
    ro_command(s, SL_COMMAND_ABORT);
    assert_calls(s, "Abort", "{plugin_name: lock}");
}

static void a_skipped_step_ends_before_the_same_runs_again(scene *s)
{
    ro_begin(s, "[" MIGRATE("shop") ", " MIGRATE("shop") "]");
    ro_set_image(s, "2");
    ro_answer(s, "Run", STARTS);
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_null(scene_find_call(s, "Run"));
    ro_answer(s, "Terminate", PASSES);
    assert_calls(s, "Run", "{step_index: 1}");
}

static void one_that_has_had_no_answer_shows_after_a_while(scene *s)
{
    start_migration(s);
    ro_promote_fully(s);
    assert_status(s, "{phase: Healthy, message: null}");
    ro_wait(s, "5s");
    assert_says(s, "Terminate of plugin migrate has had no answer yet");
}

static void retry_carefully(sl_pass *pass)
{
    sl_strings done;
    sl_error err;
    assert_int_equal(sl_plugin_calls_retry(pass, (sl_plugin_choice){0}, &done, &err), -EPERM);
    assert_contains(err.text, "could undo step 1 (plugin migrate), which has since run");
    assert_int_equal(sl_plugin_calls_retry(pass, (sl_plugin_choice){"Run"}, &done, &err), 0);
}

static void retry_by_force(sl_pass *pass)
{
    sl_plugin_choice choice = {"Abort", "migrate", .force = true};
    assert_int_equal(sl_plugin_calls_retry(pass, choice, &(sl_strings){0}, NULL), 0);
}

static void an_old_abort_undoes_a_later_step_only_by_force(scene *s)
{
    ro_begin(s, "[" MIGRATE("shop") ", {plugin: {name: other}}]");
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_ABORT);
    ro_answer(s, "Abort", "{phase: PHASE_FAILED}");
    ro_set_image(s, "3");
    ro_answer(s, "Run", PASSES);
    ro_answer(s, "Run", "{phase: PHASE_FATAL}");
    assert_says(s, "sluice plugin retry rollout/web -n shop --call Run --plugin other");
    give(s, retry_carefully);
    assert_calls(s, "Run", "{plugin_name: other}");
    assert_null(scene_find_call(s, "Abort"));
    give(s, retry_by_force);
    assert_calls(s, "Abort", "{plugin_name: migrate}");
}

static void an_abort_undoes_what_passed_before_the_steps_were_edited(scene *s)
{
    ro_begin(s, "[" MIGRATE("shop") ", {pause: {}}]");
    ro_set_image(s, "2");
    ro_answer(s, "Run", "{phase: PHASE_SUCCESSFUL, status_json: '{\"job\":7}'}");
    ro_edit_spec(s, STEPS(MIGRATE("other") ", {pause: {}}"));
    ro_answer(s, "Run", PASSES);
    ro_edit_spec(s, STEPS("{pause: {}}"));
    ro_restart(s);
    ro_wait(s, "2h");
    assert_no_plugin_call(s);
    assert_status(s, "{message: CanaryPauseStep}");

    ro_command(s, SL_COMMAND_ABORT);
    assert_calls(s, "Abort",
                 "{config_json: '{\"db\":\"other\"}', reason: the release was aborted}");
    ro_answer(s, "Abort", PASSES);
    assert_calls(s, "Abort", AS_RUN_HAD);
    ro_answer(s, "Abort", PASSES);
    assert_status(s, "{canary: {stepPluginStatuses: null}}");
}

static void a_release_that_finishes_or_is_replaced_keeps_nothing_to_undo(scene *s)
{
    ro_begin(s, "[" MIGRATE("shop") ", {pause: {}}]");
    ro_set_image(s, "2");
    ro_answer(s, "Run", PASSES);
    ro_edit_spec(s, STEPS("{pause: {}}"));
    ro_set_image(s, "3");
    assert_status(s, "{canary: {stepPluginStatuses: null}}");

    ro_edit_spec(s, STEPS(MIGRATE("shop") ", {pause: {}}"));
    ro_answer(s, "Run", PASSES);
    ro_edit_spec(s, STEPS("{setWeight: 50}"));
    assert_status(s, "{phase: Healthy, canary: {stepPluginStatuses: null}}");
}

static const ro_test tests[] = {
    RO_TEST(a_long_abort_is_followed_and_delays_no_pod),
    RO_TEST(an_abort_gets_back_the_state_that_it_has_changed),
    RO_TEST(an_edited_step_is_terminated_with_its_old_config),
    RO_TEST(a_removed_step_is_terminated_with_its_config),
    RO_TEST(a_step_without_a_config_is_terminated_without_one),
    RO_TEST(a_cleanup_holds_back_no_step_of_another_plugin),
    RO_TEST(a_cleanup_that_keeps_failing_lets_a_mended_step_run),
    RO_TEST(an_abort_never_arrives_after_the_same_step_has_run_again),
    RO_TEST(an_abort_under_way_holds_back_the_one_before_it),
    RO_TEST(one_that_is_given_up_outlasts_releases_until_it_is_sent_again),
    RO_TEST(only_the_last_ten_that_were_given_up_are_kept),
    RO_TEST(an_outage_of_the_controller_does_not_use_up_the_time),
    RO_TEST(a_refused_spec_stops_no_cleanup),
    RO_TEST(a_step_whose_plugin_is_disabled_midway_shows_what_it_is_owed),
    RO_TEST(a_fatal_run_is_repeated_only_on_request),
    RO_TEST(a_config_that_was_refused_leaves_nothing_to_show),
    RO_TEST(a_finalizer_is_held_only_on_request),
    RO_TEST(a_deletion_waits_for_terminate),
    RO_TEST(an_abort_that_comes_with_the_deletion_keeps_the_routes_finalizer),
    RO_TEST(the_cleanups_of_format_1_go_on),
    RO_TEST(an_abort_that_is_found_beside_a_new_spec_undoes_its_release),
    RO_TEST(an_abort_of_the_next_release_undoes_no_finished_one),
    RO_TEST(an_abort_that_is_found_beside_a_deletion_undoes_its_release),
    RO_TEST(an_invalid_config_map_takes_no_finalizer_away),
    RO_TEST(one_that_waits_for_a_dead_plugin_holds_back_no_other),
    RO_TEST(an_earlier_attempts_cleanup_holds_back_no_other_plugins),
    RO_TEST(a_skipped_step_ends_before_the_same_runs_again),
    RO_TEST(one_that_has_had_no_answer_shows_after_a_while),
    RO_TEST(an_old_abort_undoes_a_later_step_only_by_force),
    RO_TEST(an_abort_undoes_what_passed_before_the_steps_were_edited),
    RO_TEST(a_release_that_finishes_or_is_replaced_keeps_nothing_to_undo),
};

int main(void)
{
    return RUN_ROWS(tests, ro_run);
}
