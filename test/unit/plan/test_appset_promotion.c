/* A promotion that names its gate passes that gate, or nothing. */
#include "plan/appset/appset.h"
#include "support/appset_stage.h"

#define promote(s, ...) web_command(s, (sl_command){SL_COMMAND_PROMOTE, .only = {__VA_ARGS__}})

static void reach_the_gates(scene *s)
{
    web_released(s, ROLLING_SYNC("", "gates: [{pause: {}}, {pause: {duration: 1h}}]", ""));
    web_push(s, 'b');
    assert_contains(promote(s, .wave = 1, .step = 1), "its release is in wave 1, at no gate");
    web_succeed(s, "a1 a2");
}

static void a_second_press_skips_no_soak(scene *s)
{
    reach_the_gates(s);
    assert_release(s, "Paused", "sluice promote applicationset/web -n shop --wave 1 --gate 1");
    assert_null(promote(s, .wave = 1, .step = 1));
    assert_contains(promote(s, .wave = 1, .step = 1), "its release is at wave 1, gate 2");
    assert_contains(promote(s, .wave = 2, .step = 2), "its release is at wave 1, gate 2");
    assert_contains(promote(s, .step = 2), "name its gate with --wave and --gate");
    assert_syncing(s, "");
    assert_null(promote(s, .wave = 1, .step = 2));
    assert_syncing(s, "b1:b b2:b");
}

static void a_newer_release_is_not_promoted_in_its_place(scene *s)
{
    reach_the_gates(s);
    sl_promotion shown =
        sl_appset_promotion_due(&s->arena, scene_get(s, &sl_kind_application_set, "web"));
    web_push(s, 'c');
    web_succeed(s, "a1 a2");
    assert_contains(promote(s, .wave = 1, .step = 1, .release = shown.release),
                    "another release has begun");
}

static void resuming_passes_no_gate(scene *s)
{
    reach_the_gates(s);
    command(s, SL_COMMAND_PAUSE);
    assert_contains(promote(s, .wave = 1, .step = 1), "a person has paused it");
    assert_null(promote(s, .resume = true));
    assert_contains(promote(s, .resume = true), "its release is at wave 1, gate 1");
}

static const web_story stories[] = {
    STORY(a_second_press_skips_no_soak),
    STORY(a_newer_release_is_not_promoted_in_its_place),
    STORY(resuming_passes_no_gate),
};

int main(void)
{
    return RUN_ROWS(stories, web_tell);
}
