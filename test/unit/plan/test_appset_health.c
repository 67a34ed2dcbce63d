/* A release moves on only over Applications that are known to be Healthy now. */
#include "base/clock.h"
#include "support/appset_stage.h"

#define UNREADY "{status: {health: {status: Progressing}}}"

static json_t *waves(scene *s)
{
    web_wait(s, SL_DEBOUNCE_MS);
    return sl_json_at(web_status(s), "release", "steps");
}

static void come_back_after_an_hour(scene *s)
{
    s->now_ms += SL_HOUR;
    scene_restart(s);
    web_settle(s);
}

static void a_soak_that_ends_in_an_outage_waits_for_fresh_health(scene *s)
{
    web_released(s, ROLLING_SYNC("", SOAK, ""));
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
    come_back_after_an_hour(s);
    assert_release(s, "Progressing", "a1: checking that it is still Healthy");
    assert_syncing(s, "");
    web_answer_refreshes(s);
    assert_syncing(s, "b1:b b2:b");
}

static void a_release_does_not_finish_on_health_from_before_an_outage(scene *s)
{
    web_released(s, ROLLING_SYNC(ROLLS_BACK, "", SOAK));
    web_push(s, 'b');
    web_succeed(s, "a1 a2 b1 b2");
    come_back_after_an_hour(s);
    web_report(s, "b1", "{status: {health: {status: Degraded}}}");
    assert_release(s, "RollingBack", "b1: Degraded");
}

static void no_further_slot_is_given_on_health_from_before_an_outage(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
    s->now_ms += SL_HOUR;
    scene_restart(s);
    web_succeed(s, "b1");
    assert_syncing(s, "");
    web_answer_refreshes(s);
    assert_syncing(s, "b2:b");
}

static void a_wave_has_a_minute_to_confirm_its_health_before_it_times_out(scene *s)
{
    web_released(s, ROLLING_SYNC("", "timeout: 20m, " SOAK, ""));
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
    come_back_after_an_hour(s);
    assert_release(s, "Progressing", "checking");
    web_wait(s, SL_MINUTE);
    assert_release(s, "Halted", "timed out");
}

static void a_finished_release_asks_for_nothing_after_an_outage(scene *s)
{
    web_released(s, PLAIN);
    uint64_t version = s->version;
    come_back_after_an_hour(s);
    web_wait(s, SL_MINUTE);
    assert_int_equal(s->version, version);
}

static void a_gate_and_its_wave_pass_only_while_the_wave_is_healthy(scene *s)
{
    web_released(s, ROLLING_SYNC("", SOAK, ""));
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
    web_report(s, "a1", UNREADY);
    web_wait(s, SL_HOUR);
    assert_json_has(waves(s), "[{phase: Gating, gates: [{phase: Running}]}, {phase: Waiting}]");
    assert_release(s, "Progressing", "wave 1, 1 of 2 Healthy; a1: Progressing");
    web_report(s, "a1", "{status: {health: {status: Healthy}}}");
    assert_json_has(waves(s), "[{phase: Passed, gates: [{phase: Successful}]}, {}]");
}

static void a_promotion_passes_the_gate_but_not_an_unhealthy_wave(scene *s)
{
    web_released(s, ROLLING_SYNC("", SOAK, ""));
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
    web_report(s, "a1", UNREADY);
    command(s, SL_COMMAND_PROMOTE);
    assert_json_has(waves(s), "[{phase: Gating, gates: [{phase: Skipped}]}, {phase: Waiting}]");
}

static void a_release_waits_while_every_application_is_left_out(scene *s)
{
    web_released(s, ROLLING_SYNC("", "timeout: 5m", ""));
    for (const char *const *name = SL_STRINGS("a1", "a2", "b1", "b2"); *name; name++)
        web_report(s, *name, LEFT_OUT("'true'"));
    web_push(s, 'b');
    web_wait(s, SL_HOUR);
    assert_release(s, "Progressing", "every Application is left out");
    web_report(s, "a1", LEFT_OUT("null"));
    assert_syncing(s, "a1:b");
    assert_release(s, "Progressing", "wave 1, 0 of 1 Healthy");
}

static void a_set_whose_applications_cannot_exist_is_not_healthy(scene *s)
{
    web_add(s, PLAIN ", template: {metadata: {name: '{{nmae}}', labels: {wave: '{{nmae}}'}}}");
    web_settle(s);
    web_wait(s, SL_DEBOUNCE_MS);
    assert_json_has(web_status(s), "health: {status: Error}");
}

static void a_failure_names_the_health_and_not_an_earlier_specs_sync(scene *s)
{
    web_released(s, ROLLING_UPDATE("", "", ""));
    web_edit(s, VALUES("new"));
    web_end_sync(s, "a1", "Succeeded", "Progressing");
    web_report(s, "a1",
               "{status: {operationState: {phase: Failed, message: terminated, operation: {sync: "
               "{source: {repoURL: 'https://git.example.com/old.git'}}}},"
               " health: {status: Degraded, message: bad metric}}}");
    assert_release(s, "Halted", "a1: Degraded: bad metric");
}

static const web_story stories[] = {
    STORY(a_failure_names_the_health_and_not_an_earlier_specs_sync),
    STORY(a_set_whose_applications_cannot_exist_is_not_healthy),
    STORY(a_soak_that_ends_in_an_outage_waits_for_fresh_health),
    STORY(a_release_does_not_finish_on_health_from_before_an_outage),
    STORY(no_further_slot_is_given_on_health_from_before_an_outage),
    STORY(a_wave_has_a_minute_to_confirm_its_health_before_it_times_out),
    STORY(a_finished_release_asks_for_nothing_after_an_outage),
    STORY(a_gate_and_its_wave_pass_only_while_the_wave_is_healthy),
    STORY(a_promotion_passes_the_gate_but_not_an_unhealthy_wave),
    STORY(a_release_waits_while_every_application_is_left_out),
};

int main(void)
{
    return RUN_ROWS(stories, web_tell);
}
