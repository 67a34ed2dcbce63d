/* A Rollout's analysis steps and its background analysis. */
#include "base/text.h"
#include "support/rollout_stage.h"

#define ANALYSIS "{analysis: {templates: [{templateName: errors}]}}"
#define BACKGROUND "{strategy: {canary: " ANALYSIS "}}"
#define STEP_RUN "currentStepAnalysisRunStatus"
#define BACKGROUND_RUN "currentBackgroundAnalysisRunStatus"

static void an_analysis_must_pass(scene *s)
{
    ro_begin(s, "[" ANALYSIS ", " ANALYSIS "]");
    ro_set_image(s, "2");
    ro_wait(s, "1h");
    assert_status(s, "{phase: Progressing}");
    ro_end_run(s, STEP_RUN, "Successful");
    assert_runs(s, "[{}, {metadata: {labels: {app: web, rollout-type: Step, step-index: '1'}}}]");
    ro_end_run(s, STEP_RUN, "Failed");
    assert_says(s, "is Failed: as measured");
    ro_command(s, SL_COMMAND_RETRY);
    assert_runs(s, "[{}, {status: null}, {}]");
    assert_status(s, "{currentStepIndex: 0}");
}

static void templates_that_cannot_be_read_hold_a_release_and_fail_none(scene *s)
{
    ro_begin(s, "[{setWeight: 50}, " ANALYSIS "]");
    uint64_t version = s->version;
    ro_break_watch(s, &sl_kind_analysis_template, "no answer");
    ro_wait(s, "1h");
    assert_int_equal(s->version, version);
    ro_set_image(s, "2");
    ro_wait(s, "1h");
    assert_status(s, "{phase: Progressing, observedGeneration: '3'}");
    assert_says(s, "cannot read AnalysisTemplate 'errors': no answer");
    assert_pods(s, "1=4");
    ro_break_watch(s, &sl_kind_analysis_template, NULL);
    assert_pods(s, "1=2 2=2");
    ro_end_run(s, STEP_RUN, "Successful");
    assert_status(s, "{phase: Healthy}");
}

static void the_deadline_does_not_run_while_templates_cannot_be_read(scene *s)
{
    ro_begin(s, "[{setWeight: 50}, " ANALYSIS "]");
    ro_set_image(s, "bad");
    ro_wait(s, "1m");
    ro_break_watch(s, &sl_kind_analysis_template, "no answer");
    ro_wait(s, "1h");
    ro_break_watch(s, &sl_kind_analysis_template, NULL);
    ro_wait(s, "9m");
    assert_status(s, "{phase: Progressing}");
    ro_wait(s, "2m");
    assert_says(s, "timed out progressing");
}

static void an_abort_does_not_wait_for_templates_that_cannot_be_read(scene *s)
{
    ro_begin(s, "[{setWeight: 50}, " ANALYSIS "]");
    ro_set_image(s, "2");
    ro_break_watch(s, &sl_kind_analysis_template, "no answer");
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "1=4");
    assert_says(s, "RolloutAborted");
    ro_command(s, SL_COMMAND_RETRY);
    assert_says(s, "no answer");
    ro_break_watch(s, &sl_kind_analysis_template, NULL);
    assert_pods(s, "1=2 2=2");
}

static void an_inconclusive_analysis_waits_for_a_person(scene *s)
{
    ro_begin(s, "[" ANALYSIS "]");
    ro_set_image(s, "2");
    ro_end_run(s, STEP_RUN, "Inconclusive");
    assert_says(s, "InconclusiveAnalysisRun");
    ro_edit_status(s, "{pauseConditions: null}");
    assert_runs(s, "[{}, {status: null}]");
    ro_end_run(s, STEP_RUN, "Inconclusive");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_pods(s, "2=4");
}

static void a_skipped_analysis_does_not_answer_for_the_next(scene *s)
{
    ro_begin(s, "[" ANALYSIS ", " ANALYSIS "]");
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_runs(s, "[{spec: {terminate: true}}, {spec: {terminate: null}}]");
}

static void a_paused_release_passes_no_analysis(scene *s)
{
    ro_begin(s, "[" ANALYSIS "]");
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_PAUSE);
    ro_end_run(s, STEP_RUN, "Successful");
    assert_status(s, "{currentStepIndex: 0}");
    ro_edit_spec(s, "{paused: false}");
    assert_pods(s, "2=4");
    assert_runs(s, "[{}]");
}

static void a_background_analysis_ends_with_the_release(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_edit_spec(s, BACKGROUND);
    assert_runs(s, "[]");
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_runs(s, "[{metadata: {labels: {rollout-type: Background}}, spec: {terminate: true}}]");
}

static void nothing_moves_while_the_background_analysis_cannot_be_created(scene *s)
{
    ro_begin(s, "[{setWeight: 50}]");
    ro_edit_spec(s, BACKGROUND);
    ro_refuse(s, "AnalysisRun");
    ro_set_image(s, "2");
    assert_says(s, REFUSAL);
    assert_pods(s, "1=4");
    ro_refuse(s, NULL);
    assert_pods(s, "2=4");
}

static void a_canary_with_no_steps_waits_for_its_background_analysis(scene *s)
{
    ro_begin(s, "[]");
    ro_edit_spec(s, BACKGROUND);
    ro_refuse(s, "AnalysisRun");
    ro_set_image(s, "2");
    assert_says(s, REFUSAL);
    assert_pods(s, "1=4");
    ro_refuse(s, NULL);
    assert_pods(s, "2=4");
    assert_runs(s, "[{}]");
}

static void a_background_analysis_starts_at_its_step(scene *s)
{
    ro_begin(s, "[{pause: {}}, {pause: {}}]");
    ro_edit_spec(s, BACKGROUND);
    ro_edit_spec(s, "{strategy: {canary: {analysis: {startingStep: 1}}}}");
    ro_set_image(s, "2");
    assert_runs(s, "[]");
    ro_command(s, SL_COMMAND_PROMOTE);
    ro_end_run(s, BACKGROUND_RUN, "Error");
    assert_says(s, "background analysis: AnalysisRun");
}

static void an_inconclusive_background_analysis_outlasts_a_timed_pause(scene *s)
{
    ro_begin(s, "[{pause: {duration: 1m}}]");
    ro_edit_spec(s, BACKGROUND);
    ro_set_image(s, "2");
    ro_end_run(s, BACKGROUND_RUN, "Inconclusive");
    ro_wait(s, "1h");
    assert_says(s, "InconclusiveAnalysisRun");
    assert_pods(s, "1=4");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_pods(s, "2=4");
}

/* The background run shows a good measurement that ended this long ago. */
static void show_measurement(scene *s, int64_t age_ms)
{
    scene_edit(s, &sl_kind_analysis_run,
               sl_json_str(ro_status(s), "canary", BACKGROUND_RUN, "name"),
               sl_arena_format(&s->arena,
                               "{status: {metricResults: [{name: errors, phase: Running, "
                               "measurements: [{phase: Successful, finishedAt: '%s'}]}]}}",
                               sl_time_format(s->now_ms - age_ms).text));
    ro_settle(s);
}

static void a_result_that_is_stored_long_after_a_pause_does_not_end_it(scene *s)
{
    ro_begin(s, "[{pause: {duration: 1m}}]");
    scene_edit(s, &sl_kind_analysis_template, "errors",
               "{spec: {metrics: [{name: errors, interval: 10s, provider: {web: {url: x}}}]}}");
    ro_edit_spec(s, BACKGROUND);
    ro_set_image(s, "2");
    show_measurement(s, 0);
    ro_wait(s, "2m");
    show_measurement(s, SL_MINUTE);
    assert_says(s, "a measurement is due");
    assert_pods(s, "1=4");
    show_measurement(s, 0);
    assert_pods(s, "2=4");
}

static void old_runs_go_with_their_replica_sets(scene *s)
{
    ro_begin(s, "[" ANALYSIS "]");
    ro_edit_spec(s, "{revisionHistoryLimit: 0}");
    ro_set_image(s, "2");
    ro_end_run(s, STEP_RUN, "Successful");
    ro_set_image(s, "3");
    ro_end_run(s, STEP_RUN, "Successful");
    assert_runs(s, "[{}]");
}

static void a_status_may_name_the_run_of_a_step_that_does_not_exist(scene *s)
{
    ro_begin(s, "[]");
    ro_command(s, SL_COMMAND_PAUSE);
    ro_set_image(s, "2");
    ro_edit_status(s,
                   sl_arena_format(&s->arena,
                                   "{canary: {" STEP_RUN ": {name: web-%s-2-0, status: Running}}}",
                                   sl_json_str(ro_status(s), "currentPodHash")));
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_pods(s, "2=4");
}

static void an_abort_does_not_wait_for_runs_that_cannot_be_read(scene *s)
{
    ro_begin(s, "[{setWeight: 50}, " ANALYSIS "]");
    ro_set_image(s, "2");
    ro_break_watch(s, &sl_kind_analysis_run, "forbidden");
    assert_says(s, "cannot read AnalysisRuns: forbidden");
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "1=4");
    assert_says(s, "revision 2; cannot read AnalysisRuns to stop them: forbidden");
    ro_break_watch(s, &sl_kind_analysis_run, NULL);
    assert_runs(s, "[{spec: {terminate: true}}]");
    assert_status(s, "{message: 'RolloutAborted: Rollout aborted update to revision 2'}");
}

static void a_release_with_no_analysis_needs_no_runs(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_edit_spec(s, "{progressDeadlineAbort: true}");
    ro_break_watch(s, &sl_kind_analysis_run, "forbidden");
    ro_set_image(s, "bad");
    ro_wait(s, "11m");
    assert_pods(s, "1=4");
    assert_says(s, "RolloutAborted");
}

static void a_bad_metric_holds_a_release_while_its_run_is_still_running(scene *s)
{
    ro_begin(s, "[{setWeight: 100}, {pause: {duration: 1m}}]");
    ro_edit_spec(s, BACKGROUND);
    ro_set_image(s, "2");
    const char *run = sl_json_str(ro_status(s), "canary", BACKGROUND_RUN, "name");
    for (const char *const *phase = SL_STRINGS("Failed", "Error", "Inconclusive"); *phase;
         phase++) {
        scene_edit(s, &sl_kind_analysis_run, run,
                   sl_arena_format(&s->arena,
                                   "{status: {metricResults: [{name: errors, phase: %s}]}}",
                                   *phase));
        ro_settle(s);
        ro_wait(s, "2m");
        assert_status(s, "{phase: Progressing, currentStepIndex: 1}");
        assert_says(s, *phase);
    }
    scene_edit(s, &sl_kind_analysis_run, run, "{spec: {dryRun: [{metricName: errors}]}}");
    ro_settle(s);
    assert_status(s, "{phase: Healthy}");
}

static const ro_test tests[] = {
    RO_TEST(an_analysis_must_pass),
    RO_TEST(templates_that_cannot_be_read_hold_a_release_and_fail_none),
    RO_TEST(the_deadline_does_not_run_while_templates_cannot_be_read),
    RO_TEST(an_abort_does_not_wait_for_templates_that_cannot_be_read),
    RO_TEST(an_inconclusive_analysis_waits_for_a_person),
    RO_TEST(a_skipped_analysis_does_not_answer_for_the_next),
    RO_TEST(a_paused_release_passes_no_analysis),
    RO_TEST(a_background_analysis_ends_with_the_release),
    RO_TEST(nothing_moves_while_the_background_analysis_cannot_be_created),
    RO_TEST(a_canary_with_no_steps_waits_for_its_background_analysis),
    RO_TEST(a_background_analysis_starts_at_its_step),
    RO_TEST(an_inconclusive_background_analysis_outlasts_a_timed_pause),
    RO_TEST(a_result_that_is_stored_long_after_a_pause_does_not_end_it),
    RO_TEST(old_runs_go_with_their_replica_sets),
    RO_TEST(a_status_may_name_the_run_of_a_step_that_does_not_exist),
    RO_TEST(an_abort_does_not_wait_for_runs_that_cannot_be_read),
    RO_TEST(a_release_with_no_analysis_needs_no_runs),
    RO_TEST(a_bad_metric_holds_a_release_while_its_run_is_still_running),
};

int main(void)
{
    return RUN_ROWS(tests, ro_run);
}
