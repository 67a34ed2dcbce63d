/* A Rollout's plugin steps: Run, Terminate and Abort. */
#include "support/rollout_stage.h"

#define TWO_PLUGINS "[{setWeight: 50}, {plugin: {name: a}}, {plugin: {name: b, config: {k: 1}}}]"
#define PASSES "{phase: PHASE_SUCCESSFUL}"
#define POLLS                                                                                      \
    "{phase: PHASE_RUNNING, requeue_after_ms: 5000, message: busy, status_json: '{\"n\":7}'}"

static void plugin_steps_run_one_after_another(scene *s)
{
    ro_begin(s, TWO_PLUGINS);
    ro_set_image(s, "2");
    assert_status(s, "{canary: {stepPluginStatuses: [{index: 1, name: a, operation: Run}]}}");
    ro_answer(s, "Run", PASSES);
    assert_calls(s, "Run", "{step_index: 2, config_json: '{\"k\":1}'}");
    ro_answer(s, "Run", POLLS);
    assert_says(s, "step 3/3 (plugin b): busy");
    assert_no_plugin_call(s);
    ro_wait(s, "5s");
    assert_calls(s, "Run", "{status_json: '{\"n\":7}'}");
    ro_answer(s, "Run", PASSES);
    assert_pods(s, "2=4");
}

static void a_failed_plugin_aborts_and_is_not_undone(scene *s)
{
    ro_begin(s, TWO_PLUGINS);
    ro_set_image(s, "2");
    ro_answer(s, "Run", PASSES);
    ro_answer(s, "Run", "{phase: PHASE_FAILED, message: nope}");
    assert_pods(s, "1=4");
    assert_calls(s, "Abort", "{plugin_name: a, reason: 'step 3/3 (plugin b): nope'}");
    ro_answer(s, "Abort", "{}");
    assert_no_plugin_call(s);
    assert_says(s, "revision 2: step 3/3 (plugin b): nope");
}

static void an_abort_undoes_last_first_errors_included(scene *s)
{
    ro_begin(s, TWO_PLUGINS);
    ro_set_image(s, "2");
    ro_answer(s, "Run", PASSES);
    ro_fail_call(s, "Run", -EIO, "down");
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "1=4");
    assert_calls(s, "Abort", "{plugin_name: b}");
    ro_fail_call(s, "Abort", -EIO, "down");
    ro_wait(s, "1s");
    ro_fail_call(s, "Abort", -EIO, "down");
    ro_wait(s, "2s");
    ro_fail_call(s, "Abort", -EIO, "still down");
    assert_calls(s, "Abort", "{plugin_name: a}");
    ro_answer(s, "Abort", "{}");
    assert_says(s, "Abort of plugin b failed: still down");
    ro_wait(s, "4s");
    assert_calls(s, "Abort", "{plugin_name: b}");
}

static void plugin_errors_back_off_and_pass_no_step(scene *s)
{
    ro_begin(s, "[{plugin: {name: a}}]");
    ro_set_image(s, "2");
    ro_fail_call(s, "Run", -EIO, "down");
    assert_says(s, "(plugin a): error: down");
    ro_wait(s, "1s");
    ro_answer(s, "Run", "{}");
    ro_wait(s, "1s");
    assert_no_plugin_call(s);
    assert_pods(s, "1=4");
    assert_status(s,
                  "{canary: {stepPluginStatuses: [{phase: Error, backoff: 2s, executions: 2}]}}");
}

static void a_disabled_plugin_is_passed_over(scene *s)
{
    ro_begin(s, "[{plugin: {name: a}}]");
    scene_configure_plugin(s, "a", "{disabled: true}");
    ro_set_image(s, "2");
    assert_no_plugin_call(s);
    assert_status(s, "{phase: Healthy, canary: {stepPluginStatuses: [{disabled: true}]}}");
}

static void an_unknown_plugin_blocks(scene *s)
{
    ro_begin(s, "[{plugin: {name: a}}]");
    scene_configure_plugin(s, "a", "{missing: true}");
    ro_set_image(s, "2");
    assert_no_plugin_call(s);
    assert_says(s, "(plugin a): not configured");
    assert_status(s, "{canary: {stepPluginStatuses: null}}");
    scene_configure_plugin(s, "a", "{}");
    ro_settle(s);
    ro_answer(s, "Run", PASSES);
    assert_pods(s, "2=4");
}

static void a_waiting_plugin_stops_the_deadline(scene *s)
{
    ro_begin(s, "[{plugin: {name: a}}]");
    ro_set_image(s, "2");
    ro_answer(s, "Run", "{phase: PHASE_RUNNING, waiting: true, requeue_after_ms: 3600000}");
    ro_restart(s);
    ro_wait(s, "1h");
    assert_status(s, "{phase: Progressing}");
    ro_answer(s, "Run", POLLS);
    assert_status(s, "{phase: Progressing}");
    ro_wait(s, "11m");
    assert_says(s, "timed out progressing; step 1/1");
}

static void a_skipped_plugin_is_terminated(scene *s)
{
    ro_begin(s, TWO_PLUGINS);
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_calls(s, "Terminate", "{plugin_name: a}");
    assert_calls(s, "Run", "{plugin_name: b}");
}

static void a_full_promotion_does_not_wait_for_terminate(scene *s)
{
    ro_begin(s, TWO_PLUGINS);
    ro_set_image(s, "2");
    ro_promote_fully(s);
    assert_pods(s, "2=4");
    assert_calls(s, "Terminate", "{step_index: 1}");
}

static void a_deletion_terminates_the_step_that_runs_and_undoes_none(scene *s)
{
    ro_begin(s, TWO_PLUGINS);
    ro_set_image(s, "2");
    ro_answer(s, "Run", PASSES);
    ro_answer(s, "Run", POLLS);
    ro_edit(s, "{metadata: {deletionTimestamp: '2026-01-05T12:00:00Z'}}");
    assert_calls(s, "Terminate", "{config_json: '{\"k\":1}', reason: the Rollout was deleted}");
    ro_answer(s, "Terminate", "{}");
    ro_wait(s, "1h");
    assert_no_plugin_call(s);
    assert_pods(s, "1=2 2=2");
}

static void a_deletion_shows_the_plugin_the_template_of_a_workload(scene *s)
{
    ro_begin(s, TWO_PLUGINS);
    ro_edit_spec(s, "{template: null, workloadRef: {kind: Deployment, name: other}}");
    ro_answer(s, "Run", POLLS);
    ro_edit(s, "{metadata: {deletionTimestamp: '2026-01-05T12:00:00Z'}}");
    assert_plugin_is_shown(s, "Terminate",
                           "{spec: {template: {spec: {containers: [{image: other}]}}}}");
}

static void a_newer_revision_waits_for_the_old_plugin_step_to_be_terminated(scene *s)
{
    ro_begin(s, TWO_PLUGINS);
    ro_set_image(s, "2");
    ro_answer(s, "Run", POLLS);
    ro_set_image(s, "3");
    assert_pods(s, "1=2 3=2");
    ro_restart(s);
    assert_calls(s, "Terminate", "{status_json: '{\"n\":7}'}");
    assert_says(s, "the last attempt's steps");
    ro_answer(s, "Terminate", "{}");
    assert_calls(s, "Run", "{status_json: null}");
    assert_status(s, "{canary: {stepPluginStatuses: [{operation: Run, executions: null}]}}");
}

static void no_plugin_is_called_for_a_replica_set_that_cannot_be_created(scene *s)
{
    ro_begin(s, "[{plugin: {name: a}}]");
    ro_refuse(s, "ReplicaSet");
    ro_set_image(s, "2");
    assert_no_plugin_call(s);
    assert_says(s, REFUSAL);
    ro_refuse(s, NULL);
    assert_calls(s, "Run", "{plugin_name: a}");
}

static void a_plugin_that_has_passed_holds_the_deadline_no_longer(scene *s)
{
    ro_begin(s, "[{setWeight: 50}, {plugin: {name: a}}]");
    ro_set_image(s, "2");
    ro_answer(s, "Run", "{phase: PHASE_RUNNING, waiting: true}");
    ro_break_pods(s, "2");
    ro_wait(s, "1h");
    ro_answer(s, "Run", "{phase: PHASE_SUCCESSFUL}");
    ro_wait(s, "11m");
    assert_says(s, "ProgressDeadlineExceeded");
}

static const ro_test tests[] = {
    RO_TEST(plugin_steps_run_one_after_another),
    RO_TEST(a_failed_plugin_aborts_and_is_not_undone),
    RO_TEST(an_abort_undoes_last_first_errors_included),
    RO_TEST(plugin_errors_back_off_and_pass_no_step),
    RO_TEST(a_disabled_plugin_is_passed_over),
    RO_TEST(an_unknown_plugin_blocks),
    RO_TEST(a_waiting_plugin_stops_the_deadline),
    RO_TEST(a_skipped_plugin_is_terminated),
    RO_TEST(a_full_promotion_does_not_wait_for_terminate),
    RO_TEST(a_deletion_terminates_the_step_that_runs_and_undoes_none),
    RO_TEST(a_deletion_shows_the_plugin_the_template_of_a_workload),
    RO_TEST(a_newer_revision_waits_for_the_old_plugin_step_to_be_terminated),
    RO_TEST(no_plugin_is_called_for_a_replica_set_that_cannot_be_created),
    RO_TEST(a_plugin_that_has_passed_holds_the_deadline_no_longer),
};

int main(void)
{
    return RUN_ROWS(tests, ro_run);
}
