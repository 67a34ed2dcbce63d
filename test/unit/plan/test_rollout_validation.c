/* Plugins are asked about their configs before a Rollout moves a pod. */
#include "support/rollout_stage.h"

#define LATE(config) "[{setWeight: 50}, {pause: {}}, {plugin: {name: a, config: " config "}}]"
#define TYPO "{problems: [{field: ulr, message: unknown key, unknown_key: true}]}"
#define ANALYSIS "{templates: [{templateName: errors}]}"

static void release(scene *s, const char *steps)
{
    s->validates = true;
    ro_begin(s, steps);
    assert_null(scene_find_call(s, "Validate"));
    ro_set_image(s, "2");
}

static void no_pod_moves_before_the_answer(scene *s)
{
    release(s, LATE("{url: x}"));
    assert_pods(s, "1=4");
    assert_says(s, "validating step 3/3 (plugin a)");
    assert_calls(s, "Validate",
                 "{plugin_name: a, config_json: '{\"url\":\"x\"}', resource: {kind: Rollout,"
                 " namespace: shop, name: web}}");
    ro_answer(s, "Validate", "{}");
    assert_pods(s, "1=2 2=2");
}

static void a_refusal_holds_the_release_until_the_step_is_mended(scene *s)
{
    release(s, LATE("{ulr: x}"));
    ro_answer(s, "Validate", TYPO);
    assert_says(s, "the release is held by step 3/3 (plugin a): config.ulr: unknown key");
    ro_restart(s);
    ro_answer(s, "Validate", TYPO);
    ro_wait(s, "5m");
    assert_pods(s, "1=4");
    ro_edit_spec(s, "{replicas: 6}");
    assert_pods(s, "1=6");

    ro_edit_spec(s, "{strategy: {canary: {steps: " LATE("{url: x}") "}}}");
    assert_pods(s, "1=6");
    ro_answer(s, "Validate", "{}");
    assert_pods(s, "1=3 2=3");
}

static void a_held_release_meets_its_progress_deadline(scene *s)
{
    release(s, LATE("{ulr: x}"));
    ro_answer(s, "Validate", TYPO);
    ro_wait(s, "11m");
    assert_status(s, "{phase: Degraded}");
    assert_says(s, "config.ulr");
}

static void a_refusal_holds_no_way_back_and_no_full_promotion(scene *s)
{
    release(s, LATE("{ulr: x}"));
    ro_answer(s, "Validate", TYPO);
    ro_set_image(s, "1");
    assert_status(s, "{phase: Healthy}");
    ro_set_image(s, "3");
    ro_promote_fully(s);
    assert_pods(s, "3=4");
}

static void a_plugin_that_hangs_is_not_waited_for(scene *s)
{
    release(s, LATE("{ulr: x}"));
    ro_wait(s, "5s");
    assert_pods(s, "1=2 2=2");
    /* Its refusal still keeps the next step from beginning. */
    ro_answer(s, "Validate", TYPO);
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_null(scene_find_call(s, "Run"));
    assert_says(s, "config.ulr");
    assert_pods(s, "1=2 2=2");
}

static void a_plugin_that_fails_has_refused_nothing(scene *s)
{
    release(s, LATE("{url: x}"));
    ro_fail_call(s, "Validate", -EIO, "down");
    assert_pods(s, "1=2 2=2");
}

static void an_unknown_name_holds_the_release(scene *s)
{
    scene_configure_plugin(s, "a", "{missing: true}");
    release(s, LATE("{}"));
    assert_pods(s, "1=4");
    assert_says(s, "step 3/3 (plugin a): not configured");
}

static void a_value_that_is_not_known_yet_is_no_problem(scene *s)
{
    release(s,
            LATE("{url: {secretKeyRef: {name: hook, key: url}}, tags: ['{{x}}'], ulr: '{{x}}'}"));
    assert_calls(s, "Validate", "{pending: [url, 'tags[0]', ulr]}");
    assert_null(scene_find_call(s, "secrets"));
    ro_answer(s, "Validate",
              "{problems: [{field: url, message: bad}, {field: 'tags[0].a', unknown_key: true},"
              " {field: ulr, unknown_key: true}, {field: urls, message: bad}]}");
    assert_says(s, "(plugin a): config.ulr: unknown key; config.urls: bad");
}

static void the_metrics_of_a_step_are_asked_with_their_arguments(scene *s)
{
    s->validates = true;
    ro_begin(
        s, "[{setWeight: 50}, {analysis: {templates: [{templateName: errors}], args: ["
           "{name: app, value: cart}, {name: pod, valueFrom: {podTemplateHashValue: Latest}}]}}]");
    scene_edit(s, &sl_kind_analysis_template, "errors",
               "{spec: {args: [{name: app}, {name: pod}], metrics: [{name: errors, provider: "
               "{web: {ulr: '{{args.app}}', body: '{{args.pod}}'}}}]}}");
    ro_set_image(s, "2");
    assert_calls(s, "Validate",
                 "{plugin_name: web, config_json: '{\"ulr\":\"cart\",\"body\":\"{{args.pod}}\"}',"
                 " pending: [body]}");
    ro_answer(s, "Validate", TYPO);
    assert_pods(s, "1=4");
    assert_says(s, "step 2/2 (analysis), metric errors: plugin web: provider.web.ulr: unknown key");
}

static void a_background_analysis_does_not_start_before_it_is_accepted(scene *s)
{
    s->validates = true;
    ro_begin(s, "[]");
    ro_edit_spec(s, "{strategy: {canary: {analysis: " ANALYSIS "}}}");
    ro_set_image(s, "2");
    ro_answer(s, "Validate", TYPO);
    assert_pods(s, "1=4");
    assert_runs(s, "[]");
    assert_says(s, "the background analysis, metric errors");
}

static void metrics_that_cannot_stop_the_release_are_not_asked(scene *s)
{
    release(s, "[{setWeight: 50}, {analysis: {templates: [{templateName: errors}],"
               " dryRun: [{metricName: errors}]}}]");
    assert_pods(s, "1=2 2=2");
}

static void metrics_are_left_to_the_controller_that_measures_them(scene *s)
{
    s->settings.analyses_elsewhere = true;
    release(s, "[{setWeight: 50}, {analysis: " ANALYSIS "}]");
    assert_pods(s, "1=2 2=2");
}

static void a_refusal_outlasts_a_restart_until_its_plugin_answers(scene *s)
{
    release(s, LATE("{ulr: x}"));
    ro_answer(s, "Validate", TYPO);
    ro_restart(s);
    ro_wait(s, "1m");
    ro_fail_call(s, "Validate", -EIO, "down");
    assert_pods(s, "1=4");
    assert_says(s, "config.ulr: unknown key");
    ro_wait(s, "1m");
    ro_answer(s, "Validate", "{}");
    assert_pods(s, "1=2 2=2");
    assert_null(sl_json_find(sl_json_at(ro_status(s), "conditions"), "type", "PluginRefused"));
}

static void a_stored_refusal_does_not_hold_another_config(scene *s)
{
    release(s, LATE("{ulr: x}"));
    ro_answer(s, "Validate", TYPO);
    ro_edit_spec(s, "{strategy: {canary: {steps: " LATE("{url: x}") "}}}");
    ro_fail_call(s, "Validate", -EIO, "down");
    assert_pods(s, "1=2 2=2");
}

static void a_reference_without_a_key_holds_the_release(scene *s)
{
    release(s, LATE("{url: {secretKeyRef: {name: a, kye: b}}}"));
    ro_answer(s, "Validate", "{}");
    assert_pods(s, "1=4");
    assert_says(s, "config.url.secretKeyRef: needs a name and a key");
}

static const ro_test tests[] = {
    RO_TEST(no_pod_moves_before_the_answer),
    RO_TEST(a_refusal_holds_the_release_until_the_step_is_mended),
    RO_TEST(a_held_release_meets_its_progress_deadline),
    RO_TEST(a_refusal_holds_no_way_back_and_no_full_promotion),
    RO_TEST(a_plugin_that_hangs_is_not_waited_for),
    RO_TEST(a_plugin_that_fails_has_refused_nothing),
    RO_TEST(an_unknown_name_holds_the_release),
    RO_TEST(a_value_that_is_not_known_yet_is_no_problem),
    RO_TEST(the_metrics_of_a_step_are_asked_with_their_arguments),
    RO_TEST(a_background_analysis_does_not_start_before_it_is_accepted),
    RO_TEST(metrics_that_cannot_stop_the_release_are_not_asked),
    RO_TEST(metrics_are_left_to_the_controller_that_measures_them),
    RO_TEST(a_refusal_outlasts_a_restart_until_its_plugin_answers),
    RO_TEST(a_stored_refusal_does_not_hold_another_config),
    RO_TEST(a_reference_without_a_key_holds_the_release),
};

int main(void)
{
    return RUN_ROWS(tests, ro_run);
}
