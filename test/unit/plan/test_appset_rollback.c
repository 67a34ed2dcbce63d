/* A person's rollback of a set, and how an abort and a retry reach its canaries. */
#include "api/meta.h"
#include "base/clock.h"
#include "plan/source/operation.h"
#include "support/appset_stage.h"

#define ALL "a1 a2 b1 b2"
#define ALL_BACK "b1 b2 a1 a2"

static const char *release_id(scene *s)
{
    return sl_json_str(web_status(s), "release", "id");
}

static const char *finish(scene *s, char commit)
{
    web_push(s, commit);
    web_succeed(s, ALL);
    web_wait(s, SL_MINUTE);
    return release_id(s);
}

/* Releases a and then b, and rolls back to a. Returns the id of a. */
static const char *leave_b(scene *s)
{
    web_released(s, PLAIN);
    const char *first = release_id(s);
    finish(s, 'b');
    command(s, SL_COMMAND_ROLLBACK, .to = first);
    web_succeed(s, ALL_BACK);
    web_wait(s, SL_MINUTE);
    assert_release(s, "RolledBack", "a person asked for a rollback from bbbbbbbb to aaaaaaaa");
    return first;
}

static const char *abort_request(scene *s, const char *name)
{
    return sl_annotation(web_app(s, name), SL_ABORT_CANARIES_ANNOTATION);
}

static bool retries_canaries(scene *s, const char *name)
{
    return sl_operation_info(sl_json_at(web_app(s, name), "operation"), SL_RETRY_CANARIES_INFO);
}

static void a_release_under_way_rolls_back_even_if_it_is_paused(scene *s)
{
    web_released(s, PLAIN);
    const char *first = release_id(s);
    web_push(s, 'b');
    web_succeed(s, "a1 a2 b1");
    web_end_sync(s, "b2", "Succeeded", "Progressing");
    command(s, SL_COMMAND_PAUSE);
    command(s, SL_COMMAND_ROLLBACK, .to = first);
    assert_syncing(s, "b1:a b2:a");
    assert_json_has(sl_json_at(web_status(s), "release", "steps"),
                    "[{phase: Passed}, {phase: Stopped}]");
}

static void a_rollback_under_way_can_be_sent_further_back(scene *s)
{
    web_released(s, PLAIN);
    const char *first = release_id(s), *second = finish(s, 'b');
    finish(s, 'c');
    command(s, SL_COMMAND_ROLLBACK, .to = second);
    assert_contains(web_command(s, (sl_command){SL_COMMAND_ROLLBACK, .to = second}),
                    "on their way back to it already");
    web_succeed(s, "b1 b2");
    command(s, SL_COMMAND_ROLLBACK, .to = first);
    assert_syncing(s, "a1:b a2:b b1:a b2:a");
}

static void other_values_do_not_bring_the_bad_version_back(scene *s)
{
    leave_b(s);
    web_edit(s, VALUES("replicas: 2"));
    assert_syncing(s, "");
    assert_release(s, "RolledBack", "bbbbbbbb is not released again");
    command(s, SL_COMMAND_RETRY);
    assert_syncing(s, "a1:b a2:b");
    assert_null(sl_json_at(web_status(s), "release", "refused"));
}

static void a_newer_version_goes_on_and_the_bad_one_stays_refused(scene *s)
{
    leave_b(s);
    finish(s, 'c');
    assert_release(s, "Healthy", "released");
    web_restart(s);
    web_push(s, 'b');
    assert_syncing(s, "");
    assert_release(s, "RolledBack", "bbbbbbbb is not released again");
}

static void a_return_to_the_bad_version_in_mid_release_goes_to_the_stable_one(scene *s)
{
    leave_b(s);
    web_push(s, 'c');
    web_succeed(s, "a1");
    web_end_sync(s, "a2", "Succeeded", "Progressing");
    web_push(s, 'b');
    assert_syncing(s, "a1:a a2:a");
}

static void every_release_that_is_skipped_is_refused(scene *s)
{
    web_released(s, PLAIN);
    const char *first = release_id(s);
    finish(s, 'b');
    finish(s, 'c');
    command(s, SL_COMMAND_ROLLBACK, .to = first);
    web_succeed(s, ALL_BACK);
    web_push(s, 'b');
    assert_syncing(s, "");
}

static void a_release_of_values_alone_does_not_refuse_its_version(scene *s)
{
    web_released(s, PLAIN);
    const char *first = release_id(s);
    web_edit(s, VALUES("replicas: 0"));
    web_succeed(s, ALL);
    web_wait(s, SL_MINUTE);
    command(s, SL_COMMAND_ROLLBACK, .to = first);
    web_succeed(s, ALL_BACK);
    web_edit(s, VALUES("replicas: 2"));
    assert_syncing(s, "a1:a a2:a");
}

static void a_version_that_an_earlier_wave_keeps_is_refused_where_it_was_left(scene *s)
{
    const char *pins = "generators: [{list: {elements: [{name: a1, wave: a, pin: %s}, "
                       "{name: b1, wave: b, pin: %s}]}}], "
                       "template: {spec: {source: {targetRevision: '{{pin}}'}}}";
    const char *a = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
               *b = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb";
    web_released(s, PLAIN);
    web_edit(s, sl_arena_format(&s->arena, pins, b, a));
    web_succeed(s, "a1 b1");
    const char *mixed = release_id(s);
    web_wait(s, SL_MINUTE);
    web_edit(s, sl_arena_format(&s->arena, pins, b, b));
    web_succeed(s, "b1");
    command(s, SL_COMMAND_ROLLBACK, .to = mixed);
    web_succeed(s, "b1");
    web_edit(s, VALUES("replicas: 2"));
    assert_release(s, "RolledBack", "is not released again");
}

static void a_version_stays_refused_while_any_application_would_get_it_again(scene *s)
{
    const char *pins = "generators: [{list: {elements: [{name: a1, wave: a, pin: %s}, "
                       "{name: b1, wave: b, pin: %s}, {name: b2, wave: b, pin: %s}]}}], "
                       "template: {spec: {source: {targetRevision: '{{pin}}'}}}";
    const char *a = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
               *b = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb";
    web_released(s, PLAIN);
    web_edit(s, sl_arena_format(&s->arena, pins, b, a, a));
    web_succeed(s, "a1 b1 b2");
    const char *mixed = release_id(s);
    web_wait(s, SL_MINUTE);
    web_edit(s, sl_arena_format(&s->arena, pins, b, b, b));
    web_succeed(s, "b1 b2");
    command(s, SL_COMMAND_ROLLBACK, .to = mixed);
    web_succeed(s, "b1 b2");
    web_edit(s, sl_arena_format(&s->arena, pins, b, b, a));
    assert_release(s, "RolledBack", "is not released again");
}

static void a_newer_application_does_not_make_its_version_refused(scene *s)
{
    web_released(s, PLAIN);
    const char *first = release_id(s);
    web_edit(s, "generators: [{list: {elements: [{name: a1, wave: a}, {name: a2, wave: a}, "
                "{name: b1, wave: b}, {name: b2, wave: b}, {name: b3, wave: b}]}}], " VALUES(
                    "replicas: 0"));
    web_succeed(s, "a1 a2 b1 b2 b3");
    command(s, SL_COMMAND_ROLLBACK, .to = first);
    web_succeed(s, ALL_BACK);
    web_edit(s, VALUES("replicas: 2"));
    assert_syncing(s, "a1:a a2:a");
}

static void a_release_that_only_adds_an_application_is_no_step_in_the_history(scene *s)
{
    web_released(s, PLAIN);
    const char *first = release_id(s);
    finish(s, 'b');
    web_edit(s, "generators: [{list: {elements: [{name: a1, wave: a}, {name: a2, wave: a}, "
                "{name: b1, wave: b}, {name: b2, wave: b}, {name: b3, wave: b}]}}]");
    web_succeed(s, "b3");
    assert_release(s, "Healthy", "released");
    const json_t *history = sl_json_at(web_status(s), "history");
    assert_int_equal(json_array_size(history), 2);
    assert_string_equal(sl_json_str(json_array_get(history, 1), "id"), first);
}

static void only_a_person_who_names_a_refused_release_gets_it(scene *s)
{
    web_released(s, PLAIN);
    const char *first = release_id(s), *second = finish(s, 'b');
    finish(s, 'c');
    command(s, SL_COMMAND_ROLLBACK, .to = first);
    web_succeed(s, ALL_BACK);
    assert_contains(
        web_command(s, (sl_command){SL_COMMAND_ROLLBACK, .to = second, .unnamed = true}),
        "a person has rolled it back");
    command(s, SL_COMMAND_ROLLBACK, .to = second);
    assert_syncing(s, "b1:b b2:b");
}

static void a_promotion_does_not_cancel_a_rollback_that_has_yet_to_begin(scene *s)
{
    web_released(s, PLAIN);
    const char *first = release_id(s);
    web_push(s, 'b');
    scene_edit(s, &sl_kind_application_set, "web",
               sl_arena_format(&s->arena, "{status: {release: {rollbackTo: '%s'}}}", first));
    assert_contains(web_command(s, (sl_command){SL_COMMAND_PROMOTE}), "about to be rolled back");
    assert_release(s, "RollingBack", "a person asked");
}

static void an_automatic_rollback_refuses_nothing(scene *s)
{
    web_released(s, ROLLING_SYNC(ROLLS_BACK, "", ""));
    web_push(s, 'b');
    web_end_sync(s, "a1 a2", "Succeeded", "Degraded");
    web_succeed(s, "a1 a2");
    web_edit(s, VALUES("mended: true"));
    assert_syncing(s, "a1:b a2:b");
}

static void an_abort_that_halts_reaches_the_applications_under_way_until_a_retry(scene *s)
{
    web_released(s, PLAIN);
    web_push(s, 'b');
    web_succeed(s, "a1");
    web_end_sync(s, "a2", "Succeeded", "Suspended");
    command(s, SL_COMMAND_ABORT);
    assert_non_null(abort_request(s, "a2"));
    assert_null(abort_request(s, "a1"));
    assert_null(abort_request(s, "b1"));

    web_report(s, "a2", "{status: {health: {status: Degraded}}}");
    command(s, SL_COMMAND_RETRY);
    assert_null(abort_request(s, "a2"));
    assert_true(retries_canaries(s, "a2"));
    web_succeed(s, "a2");
    assert_syncing(s, "b1:b b2:b");
    assert_false(retries_canaries(s, "b1"));
}

static void a_failure_that_halts_aborts_no_other_canary(scene *s)
{
    web_released(s, PLAIN);
    web_push(s, 'b');
    web_end_sync(s, "a2", "Succeeded", "Suspended");
    web_end_sync(s, "a1", "Succeeded", "Degraded");
    assert_release(s, "Halted", "a1");
    assert_null(abort_request(s, "a2"));
}

static void a_retry_reaches_the_canaries_under_rolling_update_too(scene *s)
{
    web_released(s, ROLLING_UPDATE("", "", ""));
    web_edit(s, VALUES("replicas: 2"));
    web_succeed(s, "a1");
    web_end_sync(s, "a2", "Succeeded", "Degraded");
    web_wait(s, SL_MINUTE);
    command(s, SL_COMMAND_RETRY);
    assert_true(retries_canaries(s, "a2"));
    web_end_sync(s, "a2", "Succeeded", "Degraded");
    assert_release(s, "Halted", "a2");
}

static const web_story stories[] = {
    STORY(a_release_under_way_rolls_back_even_if_it_is_paused),
    STORY(a_rollback_under_way_can_be_sent_further_back),
    STORY(other_values_do_not_bring_the_bad_version_back),
    STORY(a_newer_version_goes_on_and_the_bad_one_stays_refused),
    STORY(a_return_to_the_bad_version_in_mid_release_goes_to_the_stable_one),
    STORY(every_release_that_is_skipped_is_refused),
    STORY(a_release_of_values_alone_does_not_refuse_its_version),
    STORY(a_version_that_an_earlier_wave_keeps_is_refused_where_it_was_left),
    STORY(a_version_stays_refused_while_any_application_would_get_it_again),
    STORY(a_newer_application_does_not_make_its_version_refused),
    STORY(a_release_that_only_adds_an_application_is_no_step_in_the_history),
    STORY(only_a_person_who_names_a_refused_release_gets_it),
    STORY(a_promotion_does_not_cancel_a_rollback_that_has_yet_to_begin),
    STORY(an_automatic_rollback_refuses_nothing),
    STORY(an_abort_that_halts_reaches_the_applications_under_way_until_a_retry),
    STORY(a_failure_that_halts_aborts_no_other_canary),
    STORY(a_retry_reaches_the_canaries_under_rolling_update_too),
};

int main(void)
{
    return RUN_ROWS(stories, web_tell);
}
