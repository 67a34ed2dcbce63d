/* When a gate or a wave is skipped, and how that is shown. */
#include "base/clock.h"
#include "plan/step/step.h"
#include "support/appset_stage.h"

#define HOLD "gates: [{pause: {}}]"

static json_t *waves(scene *s)
{
    return sl_json_at(web_status(s), "release", "steps");
}

static void first_wave_of_first_release(scene *s, const char *members)
{
    web_add(s, members);
    web_settle(s);
    web_succeed(s, "a1 a2");
}

static void a_first_release_skips_a_gate_once_later_waves_report_that_they_run_nothing(scene *s)
{
    first_wave_of_first_release(s, ROLLING_SYNC("", HOLD, ""));
    web_report_unsynced(s, "b1", NOTHING_RUNS);
    assert_release(s, "Progressing", "waiting for b2 to report whether it runs anything");
    assert_syncing(s, "");
    web_report_unsynced(s, "b2", NOTHING_RUNS);
    assert_syncing(s, "b1:a b2:a");
    assert_json_has(waves(s), "[{gates: [{phase: Skipped}]}, {}]");
}

static void gates_run_although_no_release_has_ever_finished(scene *s)
{
    first_wave_of_first_release(s, ROLLING_SYNC("", HOLD, "maxUpdate: 0"));
    web_report_unsynced(s, "b1 b2", NOTHING_RUNS);
    web_succeed(s, "b1");
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
    assert_release(s, "Paused", "To go on: sluice promote applicationset/web -n shop");
}

static void gates_run_when_a_new_set_finds_some_of_a_later_waves_objects(scene *s)
{
    first_wave_of_first_release(s, ROLLING_SYNC("", HOLD, ""));
    web_report_unsynced(s, "b1", "[{health: {status: Missing}}, {status: OutOfSync}]");
    assert_release(s, "Paused", "wave 1, gate 1");
    assert_syncing(s, "");
}

static void gates_run_when_a_later_wave_cannot_be_looked_at(scene *s)
{
    first_wave_of_first_release(s, ROLLING_SYNC("", HOLD, ""));
    web_report(s, "b1", "{status: {conditions: [{type: ComparisonError, message: no route}]}}");
    assert_release(s, "Paused", "wave 1, gate 1");
}

static void rolling_update_runs_gates_before_applications_that_do_not_exist_yet(scene *s)
{
    first_wave_of_first_release(s, ROLLING_UPDATE("", HOLD, ""));
    assert_release(s, "Paused", "wave 1, gate 1");
    assert_null(web_app(s, "b1"));
}

static void the_gate_of_a_disabled_plugin_is_skipped_and_not_successful(scene *s)
{
    web_released(s, ROLLING_SYNC("", "gates: [{plugin: {name: ticket}}]", ""));
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
    scene_refuse(s, scene_find_call(s, "StepPlugin/Run"), -SL_EDISABLED, "it is disabled");
    web_settle(s);
    assert_syncing(s, "b1:b b2:b");
    assert_json_has(waves(s), "[{gates: [{phase: Skipped}]}, {}]");
}

static void a_wave_whose_applications_are_all_left_out_is_skipped_and_not_passed(scene *s)
{
    web_released(s, PLAIN);
    web_report(s, "a1", LEFT_OUT("'true'"));
    web_report(s, "a2", LEFT_OUT("'true'"));
    web_push(s, 'b');
    assert_json_has(waves(s), "[{phase: Skipped}, {phase: Progressing}]");
}

static void the_open_wave_and_its_gate_are_cut_short_when_an_earlier_wave_fails(scene *s)
{
    web_released(s, ROLLING_SYNC("", "", HOLD));
    web_push(s, 'b');
    web_succeed(s, "a1 a2 b1 b2");
    web_report(s, "a1", "{status: {health: {status: Degraded}}}");
    assert_json_has(waves(s), "[{phase: Failed}, {phase: Stopped, gates: [{phase: Skipped}]}]");
}

static void a_new_set_adopts_no_failed_release_that_outlived_its_application(scene *s)
{
    web_add(s, "");
    web_settle(s);
    web_succeed(s, "a1 a2 b1 b2");
    web_report(s, "a1", "{status: {operationState: null, health: {status: Degraded}}}");
    web_edit(s, PLAIN);
    assert_syncing(s, "a1:a");
}

static const web_story stories[] = {
    STORY(a_first_release_skips_a_gate_once_later_waves_report_that_they_run_nothing),
    STORY(gates_run_although_no_release_has_ever_finished),
    STORY(gates_run_when_a_new_set_finds_some_of_a_later_waves_objects),
    STORY(gates_run_when_a_later_wave_cannot_be_looked_at),
    STORY(rolling_update_runs_gates_before_applications_that_do_not_exist_yet),
    STORY(the_gate_of_a_disabled_plugin_is_skipped_and_not_successful),
    STORY(a_wave_whose_applications_are_all_left_out_is_skipped_and_not_passed),
    STORY(the_open_wave_and_its_gate_are_cut_short_when_an_earlier_wave_fails),
    STORY(a_new_set_adopts_no_failed_release_that_outlived_its_application),
};

int main(void)
{
    return RUN_ROWS(stories, web_tell);
}
