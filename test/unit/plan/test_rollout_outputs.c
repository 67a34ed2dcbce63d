/* What a Rollout's plugin steps hand to later steps, and what they log. */
#include <string.h>

#include "support/rollout_stage.h"

#define THEN(step) "[{plugin: {name: a}}, " step "]"
#define USES(config) "{plugin: {name: b, config: " config "}}"
#define GIVES(outputs) "{phase: PHASE_SUCCESSFUL, outputs: " outputs "}"
#define MEASURES                                                                                   \
    "{analysis: {templates: [{templateName: errors}], args: [{name: times, value: "                \
    "'{{outputs.id}}'}]}}"
#define HAS_SECRET "{plugin: {name: a, config: {url: {secretKeyRef: {name: db, key: url}}}}}"
#define GIVES_SECRET                                                                               \
    "{phase: PHASE_SUCCESSFUL, outputs: {id: '*****/7'}, masked_outputs: {id: '\"${0:raw}/7\"'}}"

static void release(scene *s, const char *steps)
{
    ro_begin(s, "[]");
    scene_edit(s, &sl_kind_analysis_template, "errors",
               "{spec: {args: [{name: times}], metrics: [{name: errors, count: '{{args.times}}',"
               " interval: 1s, provider: {web: {url: x}}}]}}");
    ro_edit_spec(s, sl_arena_format(&s->arena, "{strategy: {canary: {steps: %s}}}", steps));
    ro_set_image(s, "2");
}

static void a_later_step_gets_them_as_text(scene *s)
{
    release(s, THEN(USES("{urls: ['/{{ outputs.id }}/{{outputs.why}}'], keep: '{{other}}'}")));
    ro_answer(s, "Run", "{phase: PHASE_RUNNING, outputs: {id: '6', why: 'a\"{{outputs.id}}'}}");
    ro_answer(s, "Run", "{phase: PHASE_ERROR, outputs: {why: wrong}}");
    ro_wait(s, "1s");
    ro_answer(s, "Run", GIVES("{id: '7'}"));
    ro_restart(s);
    const char *want =
        "{config_json: '{\"urls\":[\"/7/a\\\"{{outputs.id}}\"],\"keep\":\"{{other}}\"}'}";
    assert_calls(s, "Run", want);
    ro_set_image(s, "3");
    assert_calls(s, "Terminate", want);
}

static void the_latest_of_a_name_counts(scene *s)
{
    release(s, THEN("{plugin: {name: a}}, " USES("'{{outputs.id}}'")));
    ro_answer(s, "Run", GIVES("{id: first}"));
    ro_answer(s, "Run", GIVES("{id: ''}"));
    assert_calls(s, "Run", "{config_json: '\"\"'}");
}

static void a_missing_one_holds_its_step(scene *s)
{
    release(s, THEN(USES("{id: '{{outputs.di}}'}")));
    ro_answer(s, "Run", GIVES("{id: '7'}"));
    assert_no_plugin_call(s);
    assert_says(s, "(plugin b): config: {{outputs.di}}: no earlier step has given that output");
}

static void one_that_no_step_could_give_holds_the_release(scene *s)
{
    release(s, "[{setWeight: 50}, " USES("{id: '{{outputs.id}}'}") "]");
    assert_pods(s, "1=4");
    assert_says(s, "step 2/2 (plugin b): {{outputs.id}}: no plugin step comes before it");
}

static void an_analysis_gets_them_as_arguments(scene *s)
{
    release(s, THEN(MEASURES));
    ro_answer(s, "Run", GIVES("{id: '7'}"));
    assert_runs(s, "[{spec: {args: [{name: times, value: '7'}]}}]");
}

static void give_secret(scene *s)
{
    ro_answer(s, "secrets", "{data: {url: aHVudGVyMg==}}");
    ro_answer(s, "Run", GIVES_SECRET);
}

static void one_that_holds_a_secret_reaches_a_step_whole_and_is_never_stored(scene *s)
{
    release(s, "[" HAS_SECRET ", " USES("{job: 'at {{outputs.id}}'}") "]");
    give_secret(s);
    assert_calls(s, "Run", "{config_json: '{\"job\":\"at hunter2/7\"}'}");
    assert_json(scene_find_call(s, "Run")->plugin_call.secrets, "[hunter2]");
    assert_null(strstr(sl_arena_own(&s->arena, sl_json_dump(ro_status(s))), "hunter2"));
}

static void one_that_holds_a_secret_is_no_argument(scene *s)
{
    release(s, "[" HAS_SECRET ", " MEASURES "]");
    give_secret(s);
    assert_runs(s, "[]");
    assert_says(s, "args.times: an output that it names holds the value of a Secret");
}

static void they_cannot_grow_without_limit(scene *s)
{
    release(s, THEN("{pause: {}}"));
    for (int i = 0; i < 3; i++)
        ro_answer(
            s, "Run",
            sl_arena_format(&s->arena, "{phase: PHASE_RUNNING, outputs: {n%d: x%015000d}}", i, 0));
    assert_says(s, "outputs: the step's are larger than 32 KiB in all");
}

static void the_last_lines_of_the_log_are_kept(scene *s)
{
    release(s, THEN("{pause: {}}"));
    for (int i = 0; i < 15; i++)
        ro_answer(s, "Run",
                  sl_arena_format(&s->arena, "{phase: PHASE_RUNNING, log: [a%d, b%d]}", i, i));
    ro_answer(s, "Run", "{phase: PHASE_ERROR, log: [broken]}");
    json_t *entry = json_array_get(sl_json_at(ro_status(s), "canary", "stepPluginStatuses"), 0);
    json_t *log = sl_json_at(entry, "status", "sluice.dev/step", "log");
    assert_int_equal(json_array_size(log), 20);
    assert_json(json_array_get(log, 0), "2026-01-05T12:00:00Z b5");
    assert_json(json_array_get(log, 19), "2026-01-05T12:00:00Z broken");
}

static void an_analysis_that_lacks_one_meets_the_progress_deadline(scene *s)
{
    release(s, THEN(MEASURES));
    ro_answer(s, "Run", GIVES("{di: '7'}"));
    ro_wait(s, "11m");
    assert_status(s, "{phase: Degraded}");
    assert_says(s, "{{outputs.id}}: no earlier step has given that output");
}

static void a_step_that_was_skipped_gives_none(scene *s)
{
    release(s, THEN(USES("{id: '{{outputs.id}}'}")));
    ro_answer(s, "Run", "{phase: PHASE_RUNNING, requeue_after_ms: 9000, outputs: {id: half}}");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_says(s, "{{outputs.id}}: no earlier step has given that output");
}

static void one_that_holds_a_plugins_own_variable_goes_no_further(scene *s)
{
    release(s, THEN(USES("{id: '{{outputs.id}}'}")));
    ro_answer(s, "Run", GIVES("{id: '*****/7'}, masked_outputs: {id: '\"$$${env.URL:raw}/7\"'}"));
    assert_no_plugin_call(s);
    assert_says(s,
                "{{outputs.id}} holds the value of URL, which envFrom gives to one plugin alone");
}

static const ro_test tests[] = {
    RO_TEST(a_later_step_gets_them_as_text),
    RO_TEST(the_latest_of_a_name_counts),
    RO_TEST(a_missing_one_holds_its_step),
    RO_TEST(one_that_no_step_could_give_holds_the_release),
    RO_TEST(an_analysis_gets_them_as_arguments),
    RO_TEST(one_that_holds_a_secret_reaches_a_step_whole_and_is_never_stored),
    RO_TEST(one_that_holds_a_secret_is_no_argument),
    RO_TEST(they_cannot_grow_without_limit),
    RO_TEST(the_last_lines_of_the_log_are_kept),
    RO_TEST(an_analysis_that_lacks_one_meets_the_progress_deadline),
    RO_TEST(a_step_that_was_skipped_gives_none),
    RO_TEST(one_that_holds_a_plugins_own_variable_goes_no_further),
};

int main(void)
{
    return RUN_ROWS(tests, ro_run);
}
