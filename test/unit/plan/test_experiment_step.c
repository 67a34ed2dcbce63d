/* A canary's experiment step, with the test in place of the Experiment's planner. */
#include "api/meta.h"
#include "base/text.h"
#include "support/rollout_stage.h"

#define STEP(more)                                                                                 \
    "{experiment: {templates: [{name: a, specRef: stable, metadata: {labels: {side: a}}}, {name: " \
    "b, specRef: canary, replicas: 2, service: {name: trial}}], " more "}}"
#define TIMED STEP("duration: 1h")

static const char *current(scene *s)
{
    return sl_json_str(ro_status(s), "canary", "currentExperiment");
}

static json_t *experiment(scene *s, const char *name)
{
    return scene_get(s, &sl_kind_experiment, name);
}

static void edit(scene *s, const char *name, const char *patch)
{
    scene_edit(s, &sl_kind_experiment, name, patch);
    ro_settle(s);
}

static void it_copies_the_pods_and_fills_in_what_the_rollout_knows(scene *s)
{
    ro_begin(s, "[" STEP("analyses: [{name: x, templateName: errors, args: [{name: h, valueFrom: "
                         "{podTemplateHashValue: Stable}}, {name: t, value: "
                         "'{{templates.a.podTemplateHash}}'}]}]") "]");
    assert_null(current(s));
    ro_set_image(s, "2");
    const json_t *made = experiment(s, current(s));
    assert_true(sl_ends_with(current(s), "-2-0"));
    assert_json_has(made,
                    "{metadata: {annotations: {rollout.argoproj.io/revision: '2', "
                    "sluice.dev/traffic: null}}, spec: {templates: [{service: null, selector: "
                    "{matchLabels: {app: web, side: a, rollouts-pod-template-hash: null}}, "
                    "template: {metadata: {labels: {side: a}}, spec: {containers: [{image: "
                    "'1'}]}}}, {replicas: 2, service: {name: trial}, specRef: null, template: "
                    "{spec: {containers: [{image: '2'}]}}}]}}");
    assert_json_has(sl_json_at(made, "spec", "analyses"),
                    sl_arena_format(&s->arena,
                                    "[{args: [{value: '%s', valueFrom: null}, {value: "
                                    "'{{templates.a.podTemplateHash}}'}]}]",
                                    sl_json_str(ro_status(s), "stableRS")));
    ro_wait(s, "10h");
    assert_status(s, "{phase: Progressing}");
}

static void each_step_has_an_experiment_of_its_own(scene *s)
{
    ro_begin(s, "[" TIMED ", " TIMED ", " TIMED "]");
    ro_set_image(s, "2");
    edit(s, current(s), "{status: {phase: Successful}}");
    const char *second = current(s);
    assert_true(sl_ends_with(second, "-2-1"));
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_json_has(experiment(s, second), "{spec: {terminate: true}}");
    edit(s, second, "{status: {phase: Successful}}");
    assert_status(s, "{currentStepIndex: 2}");
    assert_true(sl_ends_with(current(s), "-2-2"));
}

static void a_failure_aborts_even_a_paused_release_and_a_retry_starts_afresh(scene *s)
{
    ro_begin(s, "[" TIMED "]");
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_PAUSE);
    edit(s, current(s), "{status: {phase: Error, message: no answer}}");
    assert_status(s, "{abort: true, canary: {currentExperiment: null}}");
    ro_edit_spec(s, "{paused: false}");
    assert_says(s, "is Error: no answer");
    ro_command(s, SL_COMMAND_RETRY);
    assert_true(sl_ends_with(current(s), "-2-0-1"));
}

static void one_that_argo_terminated_has_not_passed(scene *s)
{
    ro_begin(s, "[" TIMED "]");
    ro_set_image(s, "2");
    edit(s, current(s), "{spec: {terminate: true}, status: {phase: Successful}}");
    ro_restart(s);
    ro_wait(s, "1h");
    assert_status(s, "{phase: Paused, currentStepIndex: 0}");
}

static void an_abort_does_not_wait_for_experiments_that_cannot_be_read(scene *s)
{
    ro_begin(s, "[{setWeight: 50}, " TIMED "]");
    ro_set_image(s, "2");
    const char *name = current(s);
    ro_break_watch(s, &sl_kind_experiment, "no answer");
    assert_says(s, "cannot read Experiments: no answer");
    assert_string_equal(current(s), name);
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "1=4");
    ro_break_watch(s, &sl_kind_experiment, NULL);
    assert_json_has(experiment(s, name), "{spec: {terminate: true}}");
}

static void an_experiment_that_is_refused_runs_into_the_deadline(scene *s)
{
    ro_begin(s, "[" TIMED "]");
    ro_refuse(s, "Experiment");
    ro_set_image(s, "2");
    assert_says(s, REFUSAL);
    ro_wait(s, "11m");
    assert_says(s, "timed out progressing");
}

static void one_is_pruned_only_once_its_pods_are_gone(scene *s)
{
    ro_begin(s, "[" TIMED "]");
    ro_edit_spec(s, "{analysis: {successfulRunHistoryLimit: 0}}");
    ro_set_image(s, "2");
    const char *name = current(s);
    edit(s, name, "{status: {phase: Successful, templateStatuses: [{replicas: 1}]}}");
    assert_status(s, "{phase: Healthy}");
    assert_non_null(experiment(s, name));
    edit(s, name, "{status: {templateStatuses: [{replicas: 0}]}}");
    assert_null(experiment(s, name));
}

static void a_missing_analysis_template_is_refused_before_the_release(scene *s)
{
    ro_begin(s, "[{setWeight: 50}]");
    ro_edit_spec(s, "{strategy: {canary: {steps: [" STEP(
                        "analyses: [{name: x, templateName: absent}]") "]}}}");
    ro_wait(s, "1m");
    assert_says(s, "steps[0].experiment.analyses[0]: AnalysisTemplate 'absent' not found");
}

static const ro_test tests[] = {
    RO_TEST(it_copies_the_pods_and_fills_in_what_the_rollout_knows),
    RO_TEST(each_step_has_an_experiment_of_its_own),
    RO_TEST(a_failure_aborts_even_a_paused_release_and_a_retry_starts_afresh),
    RO_TEST(one_that_argo_terminated_has_not_passed),
    RO_TEST(an_abort_does_not_wait_for_experiments_that_cannot_be_read),
    RO_TEST(an_experiment_that_is_refused_runs_into_the_deadline),
    RO_TEST(one_is_pruned_only_once_its_pods_are_gone),
    RO_TEST(a_missing_analysis_template_is_refused_before_the_release),
};

int main(void)
{
    return RUN_ROWS(tests, ro_run);
}
