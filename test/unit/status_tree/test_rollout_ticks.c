/* Which of a Rollout's steps and ReplicaSets the status tree shows as good. */
#include "base/text.h"
#include "status_tree/status_tree.h"
#include "support/rollout_stage.h"

#define ANALYSIS "{analysis: {templates: [{templateName: errors}]}}"
#define STEP_RUN "currentStepAnalysisRunStatus"

static json_t *drawn;

static void draw(sl_pass *pass)
{
    drawn = sl_status_tree(pass, pass->self);
}

/* The phases of the root's children of that kind, in order. */
static const char *phases(scene *s, const char *kind)
{
    scene_plan(s, draw, &sl_kind_rollout, "web");
    sl_strings found = {0};
    SL_JSON_EACH (node, sl_json_at(drawn, "children"))
        if (sl_equal(sl_json_str(node, "kind"), kind))
            *SL_PUSH(&s->arena, found) = sl_json_str(node, "phase");
    return sl_join(&s->arena, found, " ");
}

static void steps_that_a_full_promotion_skips_get_no_tick(scene *s)
{
    ro_begin(s, "[{setWeight: 50}, {plugin: {name: a}}, " ANALYSIS ", {setWeight: 75}]");
    assert_string_equal(phases(s, "Step"), "Skipped Skipped Skipped Skipped");
    ro_set_image(s, "2");
    ro_answer(s, "Run", "{phase: PHASE_RUNNING, requeue_after_ms: 5000}");
    assert_string_equal(phases(s, "Step"), "Done Running Pending Pending");
    ro_promote_fully(s);
    assert_string_equal(phases(s, "Step"), "Done Stopped Skipped Skipped");
}

static void a_weight_that_a_person_skips_gets_no_tick(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "bad");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_string_equal(phases(s, "Step"), "Skipped Paused");
}

static void an_analysis_of_an_earlier_attempt_gives_no_tick(scene *s)
{
    ro_begin(s, "[" ANALYSIS ", {pause: {}}]");
    ro_set_image(s, "2");
    ro_end_run(s, STEP_RUN, "Successful");
    assert_string_equal(phases(s, "Step"), "Successful Paused");
    ro_command(s, SL_COMMAND_ABORT);
    ro_promote_fully(s);
    assert_string_equal(phases(s, "Step"), "Skipped Skipped");
}

static void a_template_that_the_controller_has_not_seen_has_passed_no_step(scene *s)
{
    ro_begin(s, "[{setWeight: 50}]");
    ro_set_image(s, "2");
    assert_string_equal(phases(s, "Step"), "Done");
    ro_stop(s);
    ro_set_image(s, "3");
    assert_string_equal(phases(s, "Step"), "Pending");
}

static void steps_from_before_the_record_began_are_neither_passed_nor_skipped(scene *s)
{
    ro_begin(s, "[{setWeight: 50}, {pause: {}}, {pause: {}}]");
    ro_set_image(s, "2");
    ro_edit_status(s, "{conditions: null}");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_string_equal(phases(s, "Step"), "Ended Done Paused");
}

static void no_replica_set_of_an_abort_that_is_refused_gets_a_tick(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    assert_string_equal(phases(s, "ReplicaSet"), "Healthy Healthy");
    ro_refuse(s, "ReplicaSet");
    ro_command(s, SL_COMMAND_ABORT);
    assert_true(sl_one_of(phases(s, "ReplicaSet"),
                          SL_STRINGS("Aborted Progressing", "Progressing Aborted")));
}

static const ro_test tests[] = {
    RO_TEST(steps_that_a_full_promotion_skips_get_no_tick),
    RO_TEST(a_weight_that_a_person_skips_gets_no_tick),
    RO_TEST(an_analysis_of_an_earlier_attempt_gives_no_tick),
    RO_TEST(a_template_that_the_controller_has_not_seen_has_passed_no_step),
    RO_TEST(steps_from_before_the_record_began_are_neither_passed_nor_skipped),
    RO_TEST(no_replica_set_of_an_abort_that_is_refused_gets_a_tick),
};

int main(void)
{
    return RUN_ROWS(tests, ro_run);
}
