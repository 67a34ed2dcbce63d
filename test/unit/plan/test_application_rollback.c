/* A person's rollback of an Application. */
#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "domain/rolled_back.h"
#include "support/application_stage.h"

#define roll_back(s, id) try_command(s, (sl_command){SL_COMMAND_ROLLBACK, .to = (id)})

/* Returns the command's error, or "". */
static const char *try_command(stage *staged, sl_command command)
{
    scene *s = &staged->scene;
    sl_pass_done(&s->pass);
    s->pass = (sl_pass){&s->arena, &s->settings, s->now_ms, .store = &s->store};
    s->pass.self = sl_get(&s->pass, (sl_ref){NULL, &sl_kind_application, SCENE_NAMESPACE, "web"});
    sl_error err;
    int r = sl_application_apply_command(&s->pass, &command, &err);
    scene_apply(s);
    stage_run(staged);
    return r < 0 ? sl_arena_strdup(&s->arena, err.text) : "";
}

static void release_two(stage *s)
{
    stage_commit(s, CONFIG("a", "1"));
    stage_run(s);
    stage_commit(s, CONFIG("a", "2") "," CONFIG("new", "2"));
    stage_run(s);
    stage_changes(s);
}

static const char *value(stage *s)
{
    return sl_json_str(stage_object(s, "configmaps", "a"), "data", "v");
}

static void it_goes_back_and_neither_git_nor_a_restart_undoes_that(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    release_two(&s);
    assert_string_equal(roll_back(&s, "0"), "");
    assert_changes(&s, "delete new, apply a");
    stage_restart(&s);
    stage_wait(&s, SL_HOUR);
    assert_changes(&s, "");
    assert_status(&s, "{sync: {status: OutOfSync}}");
    assert_contains(sl_rolled_back_message(stage_app(&s)),
                    "To release that again: sluice retry application/web -n shop");
    assert_contains(try_command(&s, (sl_command){SL_COMMAND_SYNC}), "a person rolled back");
}

static void self_heal_repairs_the_release_that_it_went_back_to(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    release_two(&s);
    roll_back(&s, "0");
    stage_changes(&s);
    stage_change(&s, "configmaps", "a", "data: {v: edited}");
    stage_run(&s);
    stage_wait(&s, SL_MINUTE);
    assert_changes(&s, "apply a");
    assert_string_equal(value(&s), "1");
}

static void a_newer_commit_goes_on_as_usual(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    release_two(&s);
    roll_back(&s, "0");
    stage_commit(&s, CONFIG("a", "3"));
    stage_run(&s);
    assert_string_equal(value(&s), "3");
    assert_status(&s, "{sync: {status: Synced}, conditions: null}");
}

static void a_retry_releases_the_spec_again(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    release_two(&s);
    roll_back(&s, "0");
    assert_string_equal(try_command(&s, (sl_command){SL_COMMAND_RETRY}), "");
    assert_string_equal(value(&s), "2");
    assert_null(sl_annotation(stage_app(&s), SL_ROLLED_BACK_ANNOTATION));
    assert_contains(try_command(&s, (sl_command){SL_COMMAND_RETRY}), "nothing to retry");
}

static void a_sync_does_not_replace_a_rollback_that_has_yet_to_begin(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    release_two(&s);
    stage_edit(&s, PINNED(", {name: sluice.dev/requested, value: 'true'}"));
    assert_contains(try_command(&s, (sl_command){SL_COMMAND_SYNC}), "is being rolled back");
}

static void what_cannot_be_done_is_refused(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    release_two(&s);
    assert_contains(roll_back(&s, "7"), "release 7 is not in status.history");
    assert_contains(roll_back(&s, "x"), "release x is not in status.history");
    assert_contains(roll_back(&s, "1"), "it runs c0000000 already");
}

static void a_damaged_annotation_refuses_nothing(void **state)
{
    (void)state;
    STAGE(s, AUTOMATED);
    stage_edit(&s, "metadata: {annotations: {sluice.dev/rolled-back: '{\"refused\": [7, {}]}'}}");
    release_two(&s);
    assert_string_equal(value(&s), "2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_goes_back_and_neither_git_nor_a_restart_undoes_that),
        cmocka_unit_test(self_heal_repairs_the_release_that_it_went_back_to),
        cmocka_unit_test(a_newer_commit_goes_on_as_usual),
        cmocka_unit_test(a_retry_releases_the_spec_again),
        cmocka_unit_test(a_sync_does_not_replace_a_rollback_that_has_yet_to_begin),
        cmocka_unit_test(what_cannot_be_done_is_refused),
        cmocka_unit_test(a_damaged_annotation_refuses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
