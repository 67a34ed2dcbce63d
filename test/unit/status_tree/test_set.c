/* What `sluice status` and the dashboard show of a set, from the status that its planner writes. */
#include "base/clock.h"
#include "status_tree/status_tree.h"
#include "support/appset_stage.h"

static json_t *drawn;

static void draw(sl_pass *pass)
{
    drawn = sl_status_tree(pass, pass->self);
}

static json_t *tree(scene *s)
{
    scene_plan(s, draw, &sl_kind_application_set, "web");
    return drawn;
}

static void deploy_without_waves(scene *s)
{
    web_add(s, HEALING);
    web_settle(s);
    assert_json_has(tree(s), "{phase: Progressing, outcome: null}");
    web_succeed(s, "a1 a2 b1 b2");
    assert_json_has(tree(s), "{phase: Healthy, tone: good, outcome: succeeded}");
}

static void a_set_without_waves_is_as_well_as_its_worst_application(scene *s)
{
    deploy_without_waves(s);
    web_report(s, "a2", "{status: {conditions: [{type: ComparisonError, message: no chart}]}}");
    assert_json_has(tree(s),
                    "{phase: Error, outcome: null,"
                    " message: '3 of 4 Applications Healthy; a2: ComparisonError: no chart'}");
    web_end_sync(s, "b1", "Succeeded", "Degraded");
    assert_json_has(tree(s),
                    "{phase: Degraded, tone: bad, outcome: failed,"
                    " message: '2 of 4 Applications Healthy; b1: Degraded: Rollout web said so'}");
}

static void a_set_without_waves_fails_with_a_sync(scene *s)
{
    deploy_without_waves(s);
    web_end_sync(s, "b1", "Failed", "Healthy");
    assert_json_has(tree(s), "{phase: Degraded, outcome: failed}");
}

static void an_edit_has_no_outcome_until_the_applications_have_synced_it(scene *s)
{
    deploy_without_waves(s);
    web_end_sync(s, "b1", "Succeeded", "Degraded");
    scene_edit(s, &sl_kind_application_set, "web", "{spec: {" VALUES("x: 1") "}}");
    web_plan_and_lose_writes(s);
    assert_json_has(tree(s), "{phase: Progressing, outcome: null}");
    web_settle(s);
    web_succeed(s, "a1 a2 b2");
    assert_json_has(tree(s), "{phase: Progressing, outcome: null}");
    web_succeed(s, "b1");
    assert_json_has(tree(s), "{phase: Healthy, outcome: succeeded}");
}

static void a_finished_release_is_not_green_while_an_application_is_degraded(scene *s)
{
    web_released(s, PLAIN);
    assert_json_has(tree(s), "{phase: Healthy, message: released, outcome: succeeded}");
    web_report(s, "b1", "{status: {health: {status: Degraded}}}");
    assert_json_has(tree(s), "{phase: Degraded, outcome: failed}");
    web_report(s, "b1", LEFT_OUT("'true'"));
    assert_json_has(tree(s), "{phase: Healthy, message: 'released; left out: b1'}");
}

static void a_wave_that_was_rolled_back_has_no_tick(scene *s)
{
    web_released(s, ROLLING_SYNC(ROLLS_BACK, "", ""));
    web_push(s, 'b');
    web_succeed(s, "a1 a2 b1");
    web_end_sync(s, "b2", "Succeeded", "Degraded");
    web_succeed(s, "b1 b2 a1 a2");
    assert_json_has(tree(s), "{phase: RolledBack, children: [{phase: RolledBack, tone: bad},"
                             " {phase: Failed}]}");
}

static void a_finished_release_is_not_green_while_an_application_has_an_error(scene *s)
{
    web_released(s, PLAIN);
    web_report(s, "a1", "{status: {conditions: [{type: ComparisonError, message: no chart}]}}");
    assert_json_has(tree(s), "{phase: Error, outcome: null}");
}

static void a_stored_healthy_yields_to_an_application_that_is_not(scene *s)
{
    web_released(s, PLAIN);
    scene_edit(s, &sl_kind_application, "b1", "{status: {health: {status: Degraded}}}");
    assert_json_has(tree(s), "{phase: Progressing, outcome: null,"
                             " message: Application b1 is Degraded}");
}

static void an_application_that_is_let_back_in_ends_the_green_at_once(scene *s)
{
    web_released(s, PLAIN);
    web_report(s, "b2", LEFT_OUT("'true'"));
    web_push(s, 'b');
    web_succeed(s, "a1 a2 b1");
    assert_json_has(tree(s), "{outcome: succeeded}");
    scene_edit(s, &sl_kind_application, "b2", LEFT_OUT("null"));
    assert_json_has(tree(s), "{phase: Progressing, outcome: null}");
}

static void a_request_for_a_rollback_ends_the_green_at_once(scene *s)
{
    web_released(s, PLAIN);
    scene_edit(s, &sl_kind_application_set, "web", "{status: {release: {rollbackTo: abc}}}");
    assert_json_has(tree(s), "{phase: Pending, outcome: null}");
}

static void under_an_older_controller_the_applications_decide(scene *s)
{
    deploy_without_waves(s);
    scene_edit(s, &sl_kind_application_set, "web", "{status: {health: null}}");
    assert_json_has(tree(s), "{phase: Healthy, outcome: succeeded}");
    scene_edit(s, &sl_kind_application, "b1", "{status: {health: {status: Degraded}}}");
    assert_json_has(tree(s), "{phase: Progressing, outcome: null}");
}

/* Argo CD's CRD drops observedGeneration and status.release, and keeps the conditions. */
static void a_foreign_crd_is_named_as_the_cause(scene *s)
{
    web_add(s, PLAIN);
    scene_edit(s, &sl_kind_application_set, "web",
               "{status: {conditions: [{type: ErrorOccurred, status: 'True',"
               " reason: UnsupportedCRD, message: the CRD drops gates}]}}");
    assert_json_has(tree(s), "{phase: Error, message: the CRD drops gates}");
    assert_string_equal(web_command(s, (sl_command){SL_COMMAND_ABORT}),
                        "it has no release: the CRD drops gates");
}

static const web_story stories[] = {
    STORY(a_set_without_waves_is_as_well_as_its_worst_application),
    STORY(a_set_without_waves_fails_with_a_sync),
    STORY(an_edit_has_no_outcome_until_the_applications_have_synced_it),
    STORY(a_finished_release_is_not_green_while_an_application_is_degraded),
    STORY(a_wave_that_was_rolled_back_has_no_tick),
    STORY(a_finished_release_is_not_green_while_an_application_has_an_error),
    STORY(a_stored_healthy_yields_to_an_application_that_is_not),
    STORY(an_application_that_is_let_back_in_ends_the_green_at_once),
    STORY(a_request_for_a_rollback_ends_the_green_at_once),
    STORY(under_an_older_controller_the_applications_decide),
    STORY(a_foreign_crd_is_named_as_the_cause),
};

int main(void)
{
    return RUN_ROWS(stories, web_tell);
}
