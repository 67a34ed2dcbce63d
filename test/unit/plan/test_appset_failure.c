/* Gates, failure, rollback, people's commands and notifications. */
#include "api/meta.h"
#include "base/clock.h"
#include "domain/rollback.h"
#include "plan/appset/appset.h"
#include "plan/source/operation.h"
#include "support/appset_stage.h"

#define TICKET "gates: [{plugin: {name: ticket, config: {queue: ops}}}]"
#define PASS "{phase: PHASE_SUCCESSFUL}"
#define RUNNING "{phase: PHASE_RUNNING, requeue_after_ms: 60000}"

static void a_soak_outlasts_a_restart(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC("", SOAK, ""));
    assert_release(s, "Paused", "wave 1, gate 1 (pause): soaking until");
    web_restart(s);
    web_wait(s, 10 * SL_MINUTE - 1);
    assert_syncing(s, "");
    web_wait(s, 1);
    assert_syncing(s, "b1:b b2:b");
}

static void a_plugin_gate_is_told_what_was_released(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC("", TICKET, ""));
    json_t *request =
        web_reply(s, "Run", "{phase: PHASE_RUNNING, message: OPS-412, requeue_after_ms: 5}");
    assert_json_has(request, "{config_json: '{\"queue\":\"ops\"}', targets: [{application: a1,"
                             " cluster: in-cluster, namespace: a1, stable_versions: [" COMMIT_A "],"
                             " new_versions: [" COMMIT_B "]}, {application: a2}]}");
    assert_release(s, "Progressing", "wave 1, gate 1 (ticket): OPS-412");
    assert_syncing(s, "");
    web_wait(s, 5);
    web_reply(s, "Run", PASS);
    assert_syncing(s, "b1:b b2:b");
}

static void a_failed_analysis_fails_the_release(scene *s)
{
    scene_add(
        s, &sl_kind_analysis_template,
        "{metadata: {name: errors}, spec: {metrics: [{name: rate, provider: {web: {url: x}}}]}}");
    web_first_wave_has_b(
        s, ROLLING_SYNC("", "gates: [{analysis: {templates: [{templateName: errors}]}}]", ""));
    const json_t *wave = json_array_get(sl_json_at(web_status(s), "release", "steps"), 0);
    scene_edit(s, &sl_kind_analysis_run, sl_json_str(wave, "analysisRun", "name"),
               "{status: {phase: Failed, message: rate was 0.5}}");
    web_settle(s);
    assert_release(s, "Halted", "rate was 0.5");
    assert_syncing(s, "");
}

static void gates_run_when_only_a_later_wave_changes(scene *s)
{
    web_released(s, ROLLING_SYNC("", SOAK, ""));
    web_edit(s, "generators: [{list: {elements: [{name: a1, wave: a}, {name: b3, wave: b}]}}]");
    assert_syncing(s, "");
    assert_release(s, "Paused", "soaking");
}

static void a_newer_release_terminates_the_gate(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC("", TICKET, ""));
    json_t *run = web_reply(s, "Run", RUNNING);
    web_push(s, 'c');
    assert_syncing(s, "a1:c a2:c");
    web_succeed(s, "a1 a2");
    web_restart(s);
    json_t *end = web_reply(s, "Terminate", PASS);
    assert_true(json_equal(sl_json_at(run, "execution_id"), sl_json_at(end, "execution_id")));
    assert_true(json_equal(sl_json_at(run, "targets"), sl_json_at(end, "targets")));
    json_t *next = web_reply(s, "Run", PASS);
    assert_false(json_equal(sl_json_at(run, "execution_id"), sl_json_at(next, "execution_id")));
}

static bool is_held(scene *s)
{
    return sl_finalizer(scene_get(s, &sl_kind_application_set, "web"), "sluice.dev/gates");
}

static void only_an_open_gate_holds_a_deletion(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC("", TICKET, TICKET));
    assert_true(is_held(s));
    web_reply(s, "Run", PASS);
    assert_false(is_held(s));

    web_succeed(s, "b1 b2");
    web_reply(s, "Run", RUNNING);
    command(s, SL_COMMAND_ABORT);
    assert_true(is_held(s));
    web_reply(s, "Terminate", PASS);
    assert_false(is_held(s));
}

static void a_deletion_terminates_the_gate(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC("", TICKET, ""));
    json_t *run = web_reply(s, "Run", RUNNING);
    scene_edit(s, &sl_kind_application_set, "web", DELETED);
    web_settle(s);
    web_restart(s);
    assert_true(is_held(s));
    json_t *end = web_reply(s, "Terminate", PASS);
    assert_json_has(end, "{reason: the ApplicationSet is being deleted}");
    assert_true(json_equal(sl_json_at(run, "execution_id"), sl_json_at(end, "execution_id")));
    assert_true(json_equal(sl_json_at(run, "targets"), sl_json_at(end, "targets")));
    assert_false(is_held(s));
}

static void a_deletion_tries_terminate_three_times_even_without_the_snapshot(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC("", TICKET, ""));
    web_reply(s, "Run", RUNNING);
    scene_edit(s, &sl_kind_application_set, "web", DELETED);
    sl_table *parts =
        sl_store_table(&s->store, (sl_ref){NULL, &sl_kind_controller_revision, SCENE_NAMESPACE});
    sl_table_list_begin(parts);
    sl_table_list_end(parts, s->version);
    web_restart(s);
    for (int tries = 0; tries < 3; tries++) {
        assert_true(is_held(s));
        const sl_async_call *call = scene_find_call(s, "StepPlugin/Terminate");
        assert_non_null(call);
        assert_json_has(call->plugin_call.request, "{config_json: '{\"queue\":\"ops\"}'}");
        scene_refuse(s, call, -EIO, "the plugin crashed");
        web_settle(s);
        web_wait(s, SL_MINUTE);
    }
    assert_false(is_held(s));
}

static void a_halted_release_stays_halted_until_retried(scene *s)
{
    web_released(s, ROLLING_SYNC("", "maxUpdate: 1", ""));
    web_push(s, 'b');
    web_end_sync(s, "a1", "Succeeded", "Degraded");
    assert_release(s, "Halted", "wave 1, a1: Degraded: Rollout web said so");
    web_report(s, "a1", "{status: {health: {status: Healthy}}}");
    web_restart(s);
    assert_syncing(s, "");
    command(s, SL_COMMAND_RETRY);
    assert_syncing(s, "a2:b");
}

static void a_retry_repeats_a_failed_sync_once(scene *s)
{
    web_released(s, ROLLING_SYNC("", "maxUpdate: 1", ""));
    web_push(s, 'b');
    web_end_sync(s, "a1", "Failed", "Healthy");
    command(s, SL_COMMAND_RETRY);
    assert_syncing(s, "a1:b");
    web_end_sync(s, "a1", "Error", "Healthy");
    assert_release(s, "Halted", "a1: sync failed");
}

static void a_retry_spreads_nothing_in_a_wave_that_is_still_failing(scene *s)
{
    web_released(s, ROLLING_UPDATE("", "", "maxUpdate: 1"));
    web_edit(s, "template: {spec: {source: {path: new}}}");
    web_succeed(s, "a1 a2");
    web_end_sync(s, "b1", "Succeeded", "Degraded");
    command(s, SL_COMMAND_RETRY);
    assert_release(s, "Halted", "wave 2, b1: Degraded");
    assert_json_has(web_app(s, "b2"), "{spec: {source: {path: web}}}");
}

static void being_degraded_from_before_the_release_does_not_fail_it(scene *s)
{
    web_released(s, ROLLING_SYNC("", "", ""));
    web_report(s, "a1", "{status: {health: {status: Degraded}}}");
    assert_release(s, "Healthy", "a1: Degraded");
    web_push(s, 'b');
    assert_release(s, "Progressing", "wave 1");
    assert_syncing(s, "a1:b a2:b");
}

static void a_timeout_does_not_count_a_pause(scene *s)
{
    web_released(s, ROLLING_SYNC("", "timeout: 1h", ""));
    web_push(s, 'b');
    command(s, SL_COMMAND_PAUSE);
    web_wait(s, 5 * SL_HOUR);
    command(s, SL_COMMAND_PROMOTE);
    web_wait(s, SL_HOUR - 1);
    assert_release(s, "Progressing", "wave 1");
    web_wait(s, 1);
    assert_release(s, "Halted", "timed out after 1h0m0s at wave 1, 0 of 2 Healthy; a1: syncing");
}

static void a_rollback_goes_last_wave_first(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC(ROLLS_BACK, TICKET, "maxUpdate: 1"));
    web_reply(s, "Run", PASS);
    web_end_sync(s, "b1", "Succeeded", "Degraded");
    assert_syncing(s, "b1:a");
    assert_non_null(sl_operation_info(sl_json_at(web_app(s, "b1"), "operation"), SL_ROLLBACK_INFO));
    web_end_sync(s, "b1", "Succeeded", "Progressing");
    web_restart(s);
    assert_syncing(s, "");
    web_report(s, "b1", "{status: {health: {status: Healthy}}}");
    assert_syncing(s, "a1:a a2:a");
    web_succeed(s, "a1 a2");
    assert_release(s, "RollingBack", "the gates");
    assert_json_has(web_reply(s, "Abort", PASS),
                    "{reason: 'wave 2, b1: Degraded: Rollout web said so'}");
    assert_release(s, "RolledBack", "wave 2, b1: Degraded");
    web_restart(s);
    assert_syncing(s, "");
    web_push(s, 'c');
    assert_syncing(s, "a1:c a2:c");
}

static void a_rollback_returns_the_template_and_leaves_the_set(scene *s)
{
    web_released(s, ROLLING_SYNC(ROLLS_BACK, "maxUpdate: 1", ""));
    web_edit(s, AT_COMMIT(COMMIT_B));
    web_end_sync(s, "a1", "Failed", "Healthy");
    assert_json_has(web_app(s, "b2"), "{spec: {source: {targetRevision: main}}}");
    web_end_sync(s, "a1", "Failed", "Healthy");
    assert_syncing(s, "");
    web_wait(s, SL_MINUTE);
    assert_syncing(s, "a1:a");
    web_succeed(s, "a1");
    assert_release(s, "RolledBack", "sync failed");
    assert_json_has(scene_get(s, &sl_kind_application_set, "web"),
                    "{spec: {" AT_COMMIT(COMMIT_B) "}}");
}

static void a_rollback_names_what_it_leaves_added_and_removed(scene *s)
{
    web_released(s, ROLLING_SYNC(ROLLS_BACK, "", ""));
    web_edit(s, "generators: [{list: {elements: [{name: a1, wave: a}, {name: a3, wave: a},"
                " {name: b1, wave: b}, {name: b3, wave: b}]}}]");
    web_end_sync(s, "a3", "Succeeded", "Degraded");
    assert_release(s, "RolledBack",
                   "; not rolled back, as they have no earlier release: a3"
                   "; not rolled back, as the set no longer has them: a2, b2");
}

static void a_rollback_undoes_a_superseded_release_too(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC(ROLLS_BACK, "", "maxUpdate: 1"));
    web_push(s, 'c');
    web_succeed(s, "b1 a2");
    web_end_sync(s, "a1", "Succeeded", "Degraded");
    assert_syncing(s, "b1:a");
}

static void a_rollback_needs_neither_source_nor_valid_spec(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC(ROLLS_BACK, SOAK, ""));
    web_edit(s, "generators: [{plugin: {}}]");
    command(s, SL_COMMAND_ABORT);
    assert_syncing(s, "a1:a a2:a");
    assert_non_null(web_app(s, "b1"));
}

static void a_newer_release_waits_for_the_rollback_unless_promoted(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC(ROLLS_BACK, SOAK, ""));
    command(s, SL_COMMAND_ABORT);
    web_end_sync(s, "a1 a2", "Succeeded", "Degraded");
    web_push(s, 'c');
    assert_release(s, "RollingBack", "a newer release waits");
    command(s, SL_COMMAND_PROMOTE);
    assert_syncing(s, "a1:c a2:c");
}

static void a_first_release_can_only_halt(scene *s)
{
    web_add(s, ROLLING_SYNC(ROLLS_BACK, "", ""));
    web_settle(s);
    web_end_sync(s, "a1", "Succeeded", "Degraded");
    assert_release(s, "Halted", "no earlier release");
}

static void rolling_update_rolls_back_with_a_marked_sync(scene *s)
{
    web_released(s, AT_COMMIT(COMMIT_A) ", " ROLLING_UPDATE(ROLLS_BACK, "maxUpdate: 1", ""));
    web_edit(s, AT_COMMIT(COMMIT_B));
    web_end_sync(s, "a1", "Succeeded", "Degraded");
    assert_syncing(s, "a1:-");
    assert_json_has(web_app(s, "a1"), "{spec: {source: {targetRevision: " COMMIT_A "}}}");
    web_succeed(s, "a1");
    assert_release(s, "RolledBack", "a1: Degraded");
}

static void rolling_update_refuses_to_roll_back_a_branch(scene *s)
{
    web_add(s, ROLLING_UPDATE(ROLLS_BACK, "", ""));
    web_settle(s);
    assert_contains(web_condition(s, "ErrorOccurred"), "spec.strategy.onFailure");
    assert_null(web_app(s, "a1"));
}

static void promote_passes_one_gate_and_full_all(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC("", "gates: [{pause: {}}, {pause: {}}]", SOAK));
    command(s, SL_COMMAND_PROMOTE);
    assert_release(s, "Paused", "gate 2");
    command(s, SL_COMMAND_PROMOTE, .full = true);
    assert_contains(web_command(s, (sl_command){SL_COMMAND_PROMOTE}), "sluice.dev/leave-out");
    web_succeed(s, "b1 b2");
    assert_release(s, "Healthy", "released");
    assert_contains(web_command(s, (sl_command){SL_COMMAND_ABORT}), "nothing to abort");
    web_push(s, 'c');
    web_succeed(s, "a1 a2");
    assert_release(s, "Paused", "gate 1");
}

static void a_pause_holds_the_next_release(scene *s)
{
    web_released(s, ROLLING_SYNC("", "", ""));
    command(s, SL_COMMAND_PAUSE);
    web_push(s, 'b');
    assert_syncing(s, "");
    assert_release(s, "Paused", "paused by a person");
    command(s, SL_COMMAND_PROMOTE);
    assert_syncing(s, "a1:b a2:b");
}

static void notices_are_retried_in_order_and_hold_nothing_up(scene *s)
{
    web_released(s, ROLLING_SYNC("", "", ""));
    scene_add(s, &sl_kind_secret,
              "{metadata: {name: hook}, data: {url: aHR0cDovL2hvb2sudGVzdC94Cg==}}");
    scene_add(s, &sl_kind_config_map,
              "{metadata: {name: sluice-config}, data: {notifications:"
              " '[{format: slack, url: {secretKeyRef: {name: hook, key: url}}}]'}}");
    web_push(s, 'b');
    web_end_sync(s, "a1", "Succeeded", "Progressing");
    web_report(s, "a1", "{status: {health: {status: Degraded, message: <!channel>}}}");
    scene_refuse(s, scene_find_call(s, "post"), -EIO, "it answered HTTP 500");
    web_settle(s);
    web_wait(s, SL_SECOND - 1);
    assert_null(scene_find_call(s, "post"));

    web_wait(s, 1);
    const sl_async_call *call = scene_find_call(s, "post");
    assert_json_has(call->job.input, "{url: 'http://hook.test/x'}");
    assert_contains(sl_json_str(call->job.input, "body", "text"), "shop/web is Progressing");
    scene_answer(s, call, "{}");
    web_settle(s);
    web_restart(s);
    call = scene_find_call(s, "post");
    assert_contains(sl_json_str(call->job.input, "body", "text"), "Degraded: &lt;!channel&gt;");
    scene_answer(s, call, "{}");
    web_settle(s);
    assert_null(sl_json_at(web_status(s), "release", "notices"));
}

/* The engine sends the events once the required writes have succeeded. */
static void only_the_status_stands_between_a_failure_and_its_event(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC(ROLLS_BACK, TICKET, ""));
    web_reply(s, "Run", RUNNING);
    scene_edit(s, &sl_kind_application, "a1", "{status: {health: {status: Degraded}}}");
    scene_edit(s, &sl_kind_application_set, "web", "{metadata: {finalizers: null}}");
    const sl_pass *pass = scene_plan(s, sl_appset_plan, &sl_kind_application_set, "web");

    assert_int_equal(pass->writes.count, 4); /* the status, the finalizer, a1 and a2 */
    assert_string_equal(pass->writes.items[0].subresource, "status");
    assert_int_equal(pass->writes.items[0].group, 0);
    for (size_t i = 1; i < pass->writes.count; i++)
        assert_true(pass->writes.items[i].group > pass->writes.items[i - 1].group);
    assert_string_equal(pass->events.items[0].reason, "ReleaseRollingBack");
    assert_int_equal(pass->events.items[0].after_write, 0);
}

static json_t *listed(scene *s, const char *name)
{
    web_wait(s, SL_DEBOUNCE_MS);
    return sl_json_find(sl_json_at(web_status(s), "applicationStatus"), "application", name);
}

static void an_application_let_back_in_after_a_rollback_gets_the_stable_release(scene *s)
{
    web_released(s, ROLLING_SYNC(ROLLS_BACK, "", ""));
    web_report(s, "b1", LEFT_OUT("'true'"));
    web_push(s, 'b');
    web_succeed(s, "a1 a2 b2");
    assert_release(s, "Healthy", "released; left out: b1");
    web_wait(s, SL_MINUTE);
    web_push(s, 'c');
    command(s, SL_COMMAND_ABORT);
    web_succeed(s, "a1 a2 a1 a2");
    assert_release(s, "RolledBack", "aborted");

    web_report(s, "b1", LEFT_OUT("null"));
    assert_syncing(s, "b1:b");
    assert_json_has(listed(s, "b1"), "{status: Pending}");
}

static void a_rollback_neither_waits_for_an_untouched_application_nor_calls_it_healthy(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC(ROLLS_BACK, SOAK, ""));
    web_report(s, "b1", "{status: {health: {status: Degraded}}}");
    command(s, SL_COMMAND_ABORT);
    assert_syncing(s, "a1:a a2:a");
    web_succeed(s, "a1 a2");
    assert_release(s, "RolledBack", "aborted");
    assert_json_has(listed(s, "b1"),
                    "{status: Progressing, message: 'Degraded: Rollout web said so'}");
}

static void a_halted_release_rolls_back_once_on_failure_says_so(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC("", SOAK, ""));
    command(s, SL_COMMAND_ABORT);
    assert_release(s, "Halted", "To try again: sluice retry applicationset/web -n shop");
    web_edit(s, ROLLING_SYNC(ROLLS_BACK, SOAK, ""));
    assert_syncing(s, "a1:a a2:a");
    command(s, SL_COMMAND_PROMOTE);
    web_restart(s);
    assert_release(s, "Halted", "the rollback was given up");
}

static const web_story stories[] = {
    STORY(a_soak_outlasts_a_restart),
    STORY(a_plugin_gate_is_told_what_was_released),
    STORY(a_failed_analysis_fails_the_release),
    STORY(gates_run_when_only_a_later_wave_changes),
    STORY(a_newer_release_terminates_the_gate),
    STORY(only_an_open_gate_holds_a_deletion),
    STORY(a_deletion_terminates_the_gate),
    STORY(a_deletion_tries_terminate_three_times_even_without_the_snapshot),
    STORY(a_halted_release_stays_halted_until_retried),
    STORY(a_retry_repeats_a_failed_sync_once),
    STORY(a_retry_spreads_nothing_in_a_wave_that_is_still_failing),
    STORY(being_degraded_from_before_the_release_does_not_fail_it),
    STORY(a_timeout_does_not_count_a_pause),
    STORY(a_rollback_goes_last_wave_first),
    STORY(a_rollback_returns_the_template_and_leaves_the_set),
    STORY(a_rollback_names_what_it_leaves_added_and_removed),
    STORY(a_rollback_undoes_a_superseded_release_too),
    STORY(a_rollback_needs_neither_source_nor_valid_spec),
    STORY(a_newer_release_waits_for_the_rollback_unless_promoted),
    STORY(a_first_release_can_only_halt),
    STORY(rolling_update_rolls_back_with_a_marked_sync),
    STORY(rolling_update_refuses_to_roll_back_a_branch),
    STORY(promote_passes_one_gate_and_full_all),
    STORY(a_pause_holds_the_next_release),
    STORY(notices_are_retried_in_order_and_hold_nothing_up),
    STORY(only_the_status_stands_between_a_failure_and_its_event),
    STORY(an_application_let_back_in_after_a_rollback_gets_the_stable_release),
    STORY(a_rollback_neither_waits_for_an_untouched_application_nor_calls_it_healthy),
    STORY(a_halted_release_rolls_back_once_on_failure_says_so),
};

int main(void)
{
    return RUN_ROWS(stories, web_tell);
}
