/* A set's plugin gates: validation, outputs and clean-up. */
#include "api/meta.h"
#include "plan/step/plugin_command.h"
#include "support/appset_stage.h"

#define GATE(config) "gates: [{plugin: {name: ticket, config: " config "}}]"
#define ROLLS_BACK_WITH_GATE ROLLING_SYNC(ROLLS_BACK, GATE("{queue: ops}"), "")
#define PASS "{phase: PHASE_SUCCESSFUL}"
#define RUNNING "{phase: PHASE_RUNNING, requeue_after_ms: 60000, message: busy}"

static void answer_validate(scene *s, const char *reply)
{
    scene_answer(s, scene_find_call(s, "Validate"), reply);
    web_settle(s);
}

static void a_refusal_of_the_last_gate_holds_the_first_wave(scene *s)
{
    web_released(s, ROLLING_SYNC("", "", GATE("{qeueu: ops}")));
    s->validates = true;
    web_push(s, 'b');
    assert_syncing(s, "");
    answer_validate(s, "{problems: [{field: qeueu, unknown_key: true}]}");
    web_wait(s, SL_MINUTE);
    assert_syncing(s, "");
    assert_release(s, "Progressing", "held by wave 2, gate 1 (ticket): config.qeueu: unknown key");
    answer_validate(s, "{}");
    assert_syncing(s, "a1:b a2:b");
}

static void a_plugin_that_hangs_is_not_waited_for(scene *s)
{
    web_released(s, ROLLING_SYNC("", "", GATE("{}")));
    s->validates = true;
    web_push(s, 'b');
    web_wait(s, 5 * SL_SECOND);
    assert_syncing(s, "a1:b a2:b");
}

static void a_first_release_that_runs_no_gate_needs_no_plugin(scene *s)
{
    scene_configure_plugin(s, "ticket", "{missing: true}");
    web_released(s, ROLLING_SYNC("", GATE("{}"), ""));
    assert_release(s, "Healthy", "released");
}

static void a_gate_gets_the_outputs_of_an_earlier_wave(scene *s)
{
    web_released(s, ROLLING_SYNC("", GATE("{}"), GATE("{close: '{{outputs.ticket}}'}")));
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
    web_reply(s, "Run", "{phase: PHASE_SUCCESSFUL, outputs: {ticket: CHG-7}}");
    web_succeed(s, "b1 b2");
    assert_json_has(web_reply(s, "Run", PASS), "{config_json: '{\"close\":\"CHG-7\"}'}");
}

static void roll_back(scene *s)
{
    web_released(s, ROLLS_BACK_WITH_GATE);
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
    web_reply(s, "Run", RUNNING);
    command(s, SL_COMMAND_ABORT);
    web_succeed(s, "a1 a2");
}

static void a_long_abort_delays_neither_the_rollback_nor_the_next_release(scene *s)
{
    roll_back(s);
    web_reply(s, "Abort", RUNNING);
    web_wait(s, SL_MINUTE);
    assert_release(s, "RolledBack", "Abort of plugin ticket is under way: busy");
    web_push(s, 'c');
    assert_syncing(s, "a1:c a2:c");
    web_succeed(s, "a1 a2");
    assert_release(s, "Progressing", "waiting for the last attempt's steps to end");
    assert_json_has(web_reply(s, "Abort", PASS), "{config_json: '{\"queue\":\"ops\"}'}");
    web_reply(s, "Run", PASS);
}

static void retry_calls(sl_pass *pass)
{
    assert_int_equal(
        sl_plugin_calls_retry(pass, (sl_plugin_choice){.force = true}, &(sl_strings){0}, NULL), 0);
}

static void one_that_is_given_up_outlasts_the_release(scene *s)
{
    roll_back(s);
    json_t *first = web_reply(s, "Abort", "{phase: PHASE_FAILED, message: stuck}");
    web_push(s, 'c');
    web_succeed(s, "a1 a2");
    web_reply(s, "Run", PASS);
    web_succeed(s, "b1 b2");
    assert_release(s, "Healthy", "stuck. To send it again: sluice plugin retry applicationset/web");

    scene_plan(s, retry_calls, &sl_kind_application_set, "web");
    scene_apply(s);
    web_settle(s);
    json_t *again = web_reply(s, "Abort", PASS);
    assert_true(json_equal(sl_json_at(first, "execution_id"), sl_json_at(again, "execution_id")));
    assert_true(json_equal(sl_json_at(first, "targets"), sl_json_at(again, "targets")));
    web_wait(s, SL_MINUTE);
    assert_json_has(web_status(s), "{release: {message: released, retired: null}}");
}

static void a_deletion_outwaits_errors_with_cleanup_on_delete(scene *s)
{
    scene_configure_plugin(s, "ticket", "{cleanupOnDelete: true}");
    roll_back(s);
    scene_edit(s, &sl_kind_application_set, "web", DELETED);
    for (int tries = 0; tries < 5; tries++) {
        web_wait(s, SL_MINUTE);
        web_settle(s);
        web_reply(s, "Abort", "{phase: PHASE_ERROR}");
    }
    assert_non_null(
        sl_finalizer(scene_get(s, &sl_kind_application_set, "web"), "sluice.dev/gates"));
}

static void a_refusal_outlasts_a_restart(scene *s)
{
    web_released(s, ROLLING_SYNC("", "", GATE("{qeueu: ops}")));
    s->validates = true;
    web_push(s, 'b');
    answer_validate(s, "{problems: [{field: qeueu, unknown_key: true}]}");
    web_restart(s);
    web_wait(s, SL_MINUTE);
    assert_syncing(s, "");
    answer_validate(s, "{}");
    assert_syncing(s, "a1:b a2:b");
}

static void start_gate(scene *s)
{
    web_released(s, ROLLS_BACK_WITH_GATE);
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
    web_reply(s, "Run", RUNNING);
}

static void a_set_without_waves_shows_its_cleanups_until_they_end_well(scene *s)
{
    start_gate(s);
    web_edit(s, "strategy: null");
    web_reply(s, "Terminate", "{phase: PHASE_FAILED, message: stuck}");
    web_wait(s, SL_MINUTE);
    assert_contains(sl_json_str(web_status(s), "release", "message"),
                    "the set no longer has waves; Terminate of plugin ticket failed: stuck");
    scene_plan(s, retry_calls, &sl_kind_application_set, "web");
    scene_apply(s);
    web_settle(s);
    web_reply(s, "Terminate", PASS);
    assert_null(sl_json_at(web_status(s), "release"));
}

static void an_abort_that_is_found_beside_a_deletion_undoes_the_gates(scene *s)
{
    start_gate(s);
    scene_edit(s, &sl_kind_application_set, "web", "{status: {release: {abort: true}}}");
    scene_edit(s, &sl_kind_application_set, "web", DELETED);
    web_settle(s);
    assert_non_null(scene_find_call(s, "Abort"));
}

static const web_story stories[] = {
    STORY(a_refusal_of_the_last_gate_holds_the_first_wave),
    STORY(a_plugin_that_hangs_is_not_waited_for),
    STORY(a_first_release_that_runs_no_gate_needs_no_plugin),
    STORY(a_gate_gets_the_outputs_of_an_earlier_wave),
    STORY(a_long_abort_delays_neither_the_rollback_nor_the_next_release),
    STORY(one_that_is_given_up_outlasts_the_release),
    STORY(a_deletion_outwaits_errors_with_cleanup_on_delete),
    STORY(a_refusal_outlasts_a_restart),
    STORY(start_gate),
    STORY(a_set_without_waves_shows_its_cleanups_until_they_end_well),
    STORY(an_abort_that_is_found_beside_a_deletion_undoes_the_gates),
};

int main(void)
{
    return RUN_ROWS(stories, web_tell);
}
