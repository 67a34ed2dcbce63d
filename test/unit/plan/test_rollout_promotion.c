/* A promotion that names its step passes that step, or nothing. */
#include "support/rollout_stage.h"

#define PAUSE_THEN_SOAK "[{pause: {}}, {pause: {duration: 1h}}]"
#define promote(s, ...) ro_try(s, (sl_command){SL_COMMAND_PROMOTE, .only = {__VA_ARGS__}})

static void release(scene *s, const char *steps)
{
    ro_begin(s, steps);
    ro_set_image(s, "2");
}

static void a_second_press_skips_no_soak(scene *s)
{
    release(s, PAUSE_THEN_SOAK);
    assert_string_equal(promote(s, .step = 1), "");
    assert_contains(promote(s, .step = 1), "nothing was promoted: the release is at step 2/2");
    assert_status(s, "{phase: Paused, currentStepIndex: 1}");
    assert_string_equal(promote(s, .step = 2), "");
    assert_contains(promote(s, .step = 2), "the release is at no step");
    assert_pods(s, "2=4");
}

static void a_second_press_fails_before_the_controller_has_seen_the_first(scene *s)
{
    release(s, PAUSE_THEN_SOAK);
    ro_stop(s);
    assert_string_equal(promote(s, .step = 1), "");
    assert_contains(promote(s, .step = 1), "the release has just been promoted");
    assert_contains(promote(s, .step = 2), "the release has just been promoted");
}

static void a_step_that_is_no_pause_is_skipped_once(scene *s)
{
    release(s, "[{plugin: {name: a}}, {plugin: {name: b}}]");
    assert_string_equal(promote(s, .step = 1), "");
    assert_contains(promote(s, .step = 1), "the release is at step 2/2 (plugin b)");
}

static void a_newer_release_is_not_promoted_in_its_place(scene *s)
{
    release(s, PAUSE_THEN_SOAK);
    const char *shown =
        sl_arena_format(&s->arena, "%s-%s", sl_json_str(ro_status(s), "currentPodHash"),
                        sl_json_str(ro_status(s), "currentStepHash"));
    ro_stop(s);
    ro_set_image(s, "3");
    assert_contains(promote(s, .step = 1), "has not yet seen the last change");
    ro_restart(s);
    assert_contains(promote(s, .step = 1, .release = shown), "another release has begun");
    ro_set_image(s, "2");
    assert_string_equal(promote(s, .step = 1, .release = shown), "");
}

static void resuming_passes_no_step(scene *s)
{
    release(s, PAUSE_THEN_SOAK);
    ro_command(s, SL_COMMAND_PAUSE);
    assert_contains(promote(s, .step = 1), "a person has paused it, which --resume ends");
    assert_string_equal(promote(s, .resume = true), "");
    assert_contains(promote(s, .resume = true), "the release is at step 1/2");
    assert_status(s, "{phase: Paused, currentStepIndex: 0}");
}

static void an_aborted_release_is_at_no_step(scene *s)
{
    release(s, PAUSE_THEN_SOAK);
    ro_command(s, SL_COMMAND_ABORT);
    assert_contains(promote(s, .step = 1), "the release is aborted");
    assert_contains(promote(s, .wave = 1, .step = 1), "it has no waves");
}

static const ro_test tests[] = {
    RO_TEST(a_second_press_skips_no_soak),
    RO_TEST(a_second_press_fails_before_the_controller_has_seen_the_first),
    RO_TEST(a_step_that_is_no_pause_is_skipped_once),
    RO_TEST(a_newer_release_is_not_promoted_in_its_place),
    RO_TEST(resuming_passes_no_step),
    RO_TEST(an_aborted_release_is_at_no_step),
};

int main(void)
{
    return RUN_ROWS(tests, ro_run);
}
