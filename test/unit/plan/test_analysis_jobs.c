/* The life of a run whose metric is measured by Jobs. */
#include "api/meta.h"
#include "base/clock.h"
#include "base/json.h"
#include "plan/analysis/analysis.h"
#include "support/analysis_scene.h"

#define JOB "provider: {job: {metadata: {labels: {team: web}}, spec: {template: {spec: {a: b}}}}}"

static const sl_kind job_kind = {"batch/v1", "Job", "jobs",
                                 true,       true,  .selector = "analysisrun.argoproj.io/uid"};

/* Makes the Job that the planner must be asking for, and returns its name. */
static const char *create_job(scene *s)
{
    run_settle(s, sl_analysis_plan);
    const sl_async_call *call = scene_find_call(s, "/jobs");
    assert_non_null(call);
    scene_put(s, NULL, &job_kind, call->request.body);
    scene_answer(s, call, "{}");
    run_settle(s, sl_analysis_plan);
    return sl_name(call->request.body);
}

static void end_job(scene *s, const char *name, const char *type)
{
    scene_edit(s, &job_kind, name,
               sl_arena_format(&s->arena,
                               "status: {conditions: [{type: %s, status: 'True', message: why}]}",
                               type));
    run_settle(s, sl_analysis_plan);
}

static void a_complete_job_passes(void **state)
{
    (void)state;
    SCENE(s);
    run_add(&s, "{metrics: [{name: smoke, " JOB "}]}");
    const char *name = create_job(&s);
    assert_json_has(scene_get(&s, &job_kind, name),
                    "metadata: {name: uid-run.smoke.1, ownerReferences: [{uid: uid-run}], labels: "
                    "{team: web, analysisrun.argoproj.io/uid: uid-run}}");
    assert_json_has(run_measurement(&s, 0, 0),
                    "{phase: Running, metadata: {job-name: uid-run.smoke.1}}");
    end_job(&s, name, "Complete");
    assert_json_has(run_status(&s), "{phase: Successful}");
    assert_non_null(scene_get(&s, &job_kind, name));
}

static void a_failed_job_fails_and_the_others_are_deleted(void **state)
{
    (void)state;
    SCENE(s);
    run_add(&s, "{metrics: [{name: Long Test, " JOB "}, {name: b, initialDelay: 1s, " JOB "}]}");
    const char *slow = create_job(&s);
    assert_string_equal(
        slow, sl_arena_format(&s.arena, "uid-run.%.12s.1", sl_sha256("Long Test", 9).hex));
    s.now_ms += SL_SECOND;
    end_job(&s, create_job(&s), "Failed");
    assert_contains(sl_json_str(run_status(&s), "message"), "Job uid-run.b.1 failed: why");
    assert_json_has(run_status(&s), "{phase: Failed, runSummary: {failed: 1, inconclusive: 1}}");
    assert_null(scene_get(&s, &job_kind, slow));
}

static void a_terminated_job_is_inconclusive(void **state)
{
    (void)state;
    SCENE(s);
    run_add(&s, "{metrics: [{name: m, " JOB "}]}");
    const char *name = create_job(&s);
    scene_edit(&s, &sl_kind_analysis_run, "run", "{spec: {terminate: true}}");
    run_settle(&s, sl_analysis_plan);
    assert_json_has(run_status(&s), "{phase: Inconclusive}");
    assert_null(scene_get(&s, &job_kind, name));
}

static void an_image_that_cannot_be_pulled_is_inconclusive(void **state)
{
    (void)state;
    SCENE(s);
    run_add(&s, "{metrics: [{name: m, " JOB "}]}");
    scene_edit(&s, &job_kind, create_job(&s), "{status: {active: 1}}");
    run_settle(&s, sl_analysis_plan);
    scene_answer(&s, scene_find_call(&s, "/pods"),
                 "items: [{metadata: {name: p}, status: {containerStatuses: [{name: c, state: "
                 "{waiting: {reason: ErrImagePull, message: no such tag}}}]}}]");
    run_settle(&s, sl_analysis_plan);
    assert_json_has(run_status(&s), "{phase: Inconclusive}");
    assert_contains(sl_json_str(run_status(&s), "message"), "ErrImagePull: no such tag");
}

static void a_job_says_why_its_pod_is_stuck_and_how_it_failed(void **state)
{
    (void)state;
    SCENE(s);
    run_add(&s, "{metrics: [{name: m, " JOB "}]}");
    const char *name = create_job(&s);
    scene_edit(&s, &job_kind, name,
               "{spec: {selector: {matchLabels: {a: b}}}, status: {active: 1}}");
    run_settle(&s, sl_analysis_plan);
    s.now_ms += 10 * SL_SECOND;
    run_settle(&s, sl_analysis_plan);
    scene_answer(&s, &s.pass.calls.items[s.pass.calls.count - 1],
                 "items: [{metadata: {name: p}, status: {conditions: [{type: PodScheduled,"
                 " status: 'False', message: no node}]}}]");
    run_settle(&s, sl_analysis_plan);
    assert_contains(sl_json_str(run_status(&s), "message"), "cannot be scheduled: no node");

    end_job(&s, name, "Failed");
    scene_answer(
        &s, scene_find_call(&s, "/pods"),
        "items: [{metadata: {name: p}, status: {phase: Failed, containerStatuses: [{name: c,"
        " state: {terminated: {exitCode: 137, reason: OOMKilled}}}]}}]");
    run_settle(&s, sl_analysis_plan);
    assert_json_has(run_status(&s), "{phase: Failed}");
    assert_contains(sl_json_str(run_status(&s), "message"), "(exit code 137, OOMKilled)");
}

static void a_refused_job_is_an_error(void **state)
{
    (void)state;
    SCENE(s);
    run_add(&s, "{metrics: [{name: m, " JOB "}]}");
    run_settle(&s, sl_analysis_plan);
    scene_refuse(&s, scene_find_call(&s, "/jobs"), -EACCES, "exceeded quota");
    run_settle(&s, sl_analysis_plan);
    assert_json_has(run_measurement(&s, 0, 0),
                    "{phase: Error, message: 'cannot create Job uid-run.m.1: exceeded quota'}");
}

static void a_job_is_lost_only_if_the_server_says_so(void **state)
{
    (void)state;
    SCENE(s);
    run_add(&s, "{metrics: [{name: m, " JOB "}]}");
    run_settle(&s, sl_analysis_plan);
    scene_refuse(&s, scene_find_call(&s, "/jobs"), -EEXIST, "made before a restart");
    run_settle(&s, sl_analysis_plan);
    assert_json_has(run_measurement(&s, 0, 0), "{phase: Running}");
    scene_refuse(&s, scene_find_call(&s, "/jobs"), -ENOENT, "not found");
    run_settle(&s, sl_analysis_plan);
    assert_contains(sl_json_str(run_measurement(&s, 0, 0), "message"), "was deleted");
}

static void a_job_goes_with_its_measurement(void **state)
{
    (void)state;
    SCENE(s);
    run_add(&s, "{measurementRetention: [{metricName: m, limit: 1}], metrics: [{name: m, "
                "interval: 0s, " JOB "}]}");
    end_job(&s, create_job(&s), "Complete");
    create_job(&s);
    assert_null(scene_get(&s, &job_kind, "uid-run.m.1"));
    assert_non_null(scene_get(&s, &job_kind, "uid-run.m.2"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_complete_job_passes),
        cmocka_unit_test(a_failed_job_fails_and_the_others_are_deleted),
        cmocka_unit_test(a_terminated_job_is_inconclusive),
        cmocka_unit_test(an_image_that_cannot_be_pulled_is_inconclusive),
        cmocka_unit_test(a_job_says_why_its_pod_is_stuck_and_how_it_failed),
        cmocka_unit_test(a_refused_job_is_an_error),
        cmocka_unit_test(a_job_is_lost_only_if_the_server_says_so),
        cmocka_unit_test(a_job_goes_with_its_measurement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
