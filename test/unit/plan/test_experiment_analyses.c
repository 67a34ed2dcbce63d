/* The analyses of an Experiment, and the verdicts that they lead to. */
#include "api/argo.h"
#include "domain/experiment.h"
#include "support/experiment_stage.h"

#define REQUIRED "{name: judge, templateName: once, requiredForCompletion: true}"
#define WATCH "{name: guard, templateName: watch}"

static json_t *run(scene *s, const char *name)
{
    return scene_get(s, &sl_kind_analysis_run, name);
}

static void end_run(scene *s, const char *name, const char *phase)
{
    ex_edit(s, &sl_kind_analysis_run, name,
            sl_arena_format(&s->arena,
                            "{status: {phase: %s, message: as measured, completedAt: '%s'}}", phase,
                            sl_time_format(s->now_ms).text));
}

static void measure_guard(scene *s)
{
    ex_edit(
        s, &sl_kind_analysis_run, "try-guard",
        sl_arena_format(&s->arena,
                        "{status: {phase: Running, startedAt: &now '%s', metricResults: [{name: "
                        "errors, measurements: [{phase: Successful, finishedAt: *now}]}]}}",
                        sl_time_format(s->now_ms).text));
}

static void runs_get_their_arguments_rules_and_metadata(scene *s)
{
    ex_begin(s, "duration: 1m, " EX_TWO ", dryRun: [{metricName: err.*}], measurementRetention: "
                "[{metricName: compare, limit: 2}], analysisRunMetadata: {labels: {team: x}},"
                "analyses: [" WATCH ", {name: tags, templateName: once, args: [{name: x, value: "
                "'{{templates.a.podTemplateHash}} {{ templates.b.replicaset.name }} "
                "{{experiment.availableAt}} {{experiment.finishedAt}}'}]},"
                "{name: default, templateName: once, args: [{name: x}]},"
                "{name: secret, templateName: once, args: [{name: x, valueFrom: {secretKeyRef: "
                "{name: s, key: k}}}]}]");
    assert_json_has(run(s, "try-guard"), "{metadata: {labels: {team: x}}, spec: {dryRun: [{}], "
                                         "measurementRetention: null}}");
    const char *hash = sl_label(scene_get(s, &sl_kind_replica_set, "try-a"), SL_HASH_LABEL);
    assert_json_has(run(s, "try-tags"),
                    sl_arena_format(&s->arena,
                                    "{spec: {dryRun: null, args: [{value: '%s try-b %s %s'}]}}",
                                    hash, sl_time_format(s->now_ms).text,
                                    sl_time_format(s->now_ms + SL_MINUTE).text));
    assert_json_has(run(s, "try-default"), "{spec: {args: [{value: default}]}}");
    assert_json_has(run(s, "try-secret"), "{spec: {args: [{value: null, valueFrom: {}}]}}");
}

static void no_run_starts_before_the_pods_are_available(scene *s)
{
    ex_begin(s, "templates: [" EX_TEMPLATE("a", "bad", "") "], analyses: [" REQUIRED "]");
    ex_wait(s, "1h");
    assert_null(run(s, "try-judge"));
}

static void required_analyses_end_it_before_its_duration(scene *s)
{
    ex_begin(s, "duration: 1h, " EX_TWO ", analyses: [" REQUIRED ", " WATCH "]");
    end_run(s, "try-judge", "Successful");
    assert_experiment_says(s, "waiting for analysis guard: the run has not started yet");
    measure_guard(s);
    assert_experiment(s, "{phase: Successful, message: Required AnalysisRuns completed}");
    assert_json_has(run(s, "try-guard"), "{spec: {terminate: true}}");
}

static void a_required_analysis_outlasts_the_duration(scene *s)
{
    ex_begin(s, "duration: 1m, " EX_TWO ", analyses: [" REQUIRED "]");
    ex_wait(s, "1h");
    assert_experiment(s, "{phase: Running, message: waiting for AnalysisRun try-judge}");
    assert_int_equal(ex_size(s, "try-a"), 0);
    end_run(s, "try-judge", "Inconclusive");
    assert_experiment(s, "{phase: Inconclusive, analysisRuns: [{name: judge, analysisRun: "
                         "try-judge, phase: Inconclusive}]}");
}

static void an_analysis_that_has_measured_nothing_holds_the_end(scene *s)
{
    ex_begin(s, "duration: 1m, " EX_TWO ", analyses: [" WATCH "]");
    ex_wait(s, "10m");
    assert_experiment(s, "{phase: Running}");
    assert_int_equal(ex_size(s, "try-a"), 1);
    measure_guard(s);
    assert_experiment(s, "{phase: Successful}");
}

static void any_analysis_that_fails_ends_it(scene *s)
{
    ex_begin(s, EX_TWO ", analyses: [" REQUIRED ", " WATCH "]");
    end_run(s, "try-guard", "Failed");
    assert_experiment_says(s, "analysis guard: AnalysisRun try-guard is Failed: as measured");
    end_run(s, "try-judge", "Successful");
    assert_experiment(s, "{phase: Failed}");
}

static void a_failure_counts_though_it_is_terminated_at_that_moment(scene *s)
{
    ex_begin(s, EX_TWO ", analyses: [" WATCH "]");
    scene_edit(s, &sl_kind_experiment, "try", "{spec: {terminate: true}}");
    end_run(s, "try-guard", "Failed");
    assert_experiment(s, "{phase: Failed}");
}

static void a_required_run_that_is_deleted_or_terminated_has_not_passed(scene *s)
{
    ex_begin(s, EX_TWO ", analyses: [" REQUIRED "]");
    ex_delete(s, &sl_kind_analysis_run, "try-judge");
    assert_experiment(s, "{phase: Running}");
    ex_edit(s, &sl_kind_analysis_run, "try-judge", "{spec: {terminate: true}}");
    end_run(s, "try-judge", "Successful");
    assert_true(sl_experiment_was_terminated(scene_get(s, &sl_kind_experiment, "try")));
}

static void a_missing_template_is_awaited_for_a_moment(scene *s)
{
    ex_begin(s, EX_TWO ", analyses: [{name: x, templateName: absent}]");
    assert_experiment(s, "{phase: Pending}");
    ex_wait(s, "10s");
    assert_experiment(s, "{phase: Error}");
    assert_experiment_says(s, "spec.analyses[0]: AnalysisTemplate 'absent' not found");
    assert_int_equal(ex_size(s, "try-a"), -1);
}

static void a_rule_must_match_a_metric_of_some_analysis(scene *s)
{
    ex_begin(s, EX_TWO ", analyses: [" WATCH "], dryRun: [{metricName: latency}]");
    assert_experiment_says(s, "spec.dryRun[0].metricName: \"latency\" matches no metric");
}

static const ro_test tests[] = {
    RO_TEST(runs_get_their_arguments_rules_and_metadata),
    RO_TEST(no_run_starts_before_the_pods_are_available),
    RO_TEST(required_analyses_end_it_before_its_duration),
    RO_TEST(a_required_analysis_outlasts_the_duration),
    RO_TEST(an_analysis_that_has_measured_nothing_holds_the_end),
    RO_TEST(any_analysis_that_fails_ends_it),
    RO_TEST(a_failure_counts_though_it_is_terminated_at_that_moment),
    RO_TEST(a_required_run_that_is_deleted_or_terminated_has_not_passed),
    RO_TEST(a_missing_template_is_awaited_for_a_moment),
    RO_TEST(a_rule_must_match_a_metric_of_some_analysis),
};

int main(void)
{
    return RUN_ROWS(tests, ro_run);
}
