/* What people and scripts are told of a set's rollback. */
#include "base/clock.h"
#include "base/text.h"
#include "status_tree/status_tree.h"
#include "status_tree/version_wait.h"
#include "support/appset_stage.h"

#define ALL "a1 a2 b1 b2"
#define A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"

static json_t *drawn;
static const char *awaited;

static void draw(sl_pass *pass)
{
    drawn = sl_status_tree(pass, pass->self);
    if (awaited)
        sl_version_wait_judge(pass, pass->self, &(sl_version_wait){{NULL, awaited}}, drawn);
}

/* With a version, as `--wait --for-version` has it. */
static json_t *tree(scene *s, const char *version)
{
    awaited = version;
    web_wait(s, SL_DEBOUNCE_MS);
    scene_plan(s, draw, &sl_kind_application_set, "web");
    return drawn;
}

/* Releases a and then b. Returns the id of a. */
static const char *release_two(scene *s)
{
    web_released(s, PLAIN);
    const char *first = sl_json_str(web_status(s), "release", "id");
    web_push(s, 'b');
    web_succeed(s, ALL);
    web_wait(s, SL_MINUTE);
    return first;
}

static void a_wave_that_only_the_rollback_reached_says_so(scene *s)
{
    const char *first = release_two(s);
    web_push(s, 'c');
    command(s, SL_COMMAND_ROLLBACK, .to = first);
    assert_json_has(tree(s, NULL),
                    "children: [{}, {phase: RollingBack, detail: 0 of 2 rolled back}]");
    web_succeed(s, "b1 b2 a1 a2 a1 a2");
    assert_json_has(tree(s, NULL),
                    "children: [{}, {phase: RolledBack, detail: 2 of 2 rolled back}]");
}

static void a_stuck_rollback_offers_to_leave_the_application_out(scene *s)
{
    const char *first = release_two(s);
    command(s, SL_COMMAND_ROLLBACK, .to = first);
    web_succeed(s, "b1");
    web_end_sync(s, "b2", "Succeeded", "Progressing");
    assert_json_has(tree(s, NULL), "next: 'The rollback goes on by itself, the last wave first.'");
    const char *advice = "without b2: kubectl annotate application b2 -n shop "
                         "sluice.dev/leave-out=true";
    web_report(s, "b2",
               "{status: {health: {message: 'no pod can be created in the namespace b2: exceeded "
               "quota (since 2026-01-05T12:00:00Z)'}}}");
    assert_contains(sl_json_str(tree(s, NULL), "next"), "kubectl describe namespace b2");
    assert_contains(sl_json_str(tree(s, NULL), "next"), advice);
    web_report(s, "b2", "{status: {health: {status: Degraded, message: too slow}}}");
    assert_contains(sl_json_str(tree(s, NULL), "next"), advice);
    web_report(s, "b2", LEFT_OUT("'true'"));
    assert_syncing(s, "a1:a a2:a");
}

static void a_wait_for_the_target_succeeds_while_that_runs_healthy(scene *s)
{
    const char *first = release_two(s);
    command(s, SL_COMMAND_ROLLBACK, .to = first);
    web_succeed(s, "b1 b2 a1");
    assert_json_has(tree(s, A), "{phase: RollingBack, outcome: null}");
    web_succeed(s, "a2");
    assert_json_has(tree(s, A), "{phase: RolledBack, outcome: succeeded}");
    assert_json_has(tree(s, B), "{outcome: failed}");
    assert_json_has(tree(s, NULL), "{outcome: failed}");
    web_report(s, "b1", "{status: {health: {status: Progressing}}}");
    assert_json_has(tree(s, A), "{outcome: null}");
    web_report(s, "b1", "{status: {health: {status: Degraded}}}");
    assert_json_has(tree(s, A), "{outcome: failed}");
}

static void a_wait_for_the_target_fails_if_the_rollback_is_given_up(scene *s)
{
    const char *first = release_two(s);
    command(s, SL_COMMAND_ROLLBACK, .to = first);
    command(s, SL_COMMAND_PROMOTE);
    assert_json_has(tree(s, A), "{phase: Halted, outcome: failed}");
}

static void a_wait_for_the_target_fails_if_an_application_could_not_go_back(scene *s)
{
    web_released(s, PLAIN);
    const char *first = sl_json_str(web_status(s), "release", "id");
    scene_edit(s, &sl_kind_application_set, "web",
               "{spec: {generators: [{list: {elements: [{name: a1, wave: a},"
               " {name: b3, wave: b}]}}]}}");
    web_push(s, 'b');
    web_succeed(s, "a1 b3");
    web_wait(s, SL_MINUTE);
    command(s, SL_COMMAND_ROLLBACK, .to = first);
    web_succeed(s, "a1");
    assert_json_has(tree(s, A), "{phase: RolledBack, outcome: failed}");
}

/* ---- Notices. */

/* The body of the last notice. */
static const json_t *last_notice(scene *s)
{
    const json_t *body = NULL;
    for (const sl_async_call *call; (call = scene_find_call(s, "post")); web_settle(s)) {
        body = sl_arena_json(&s->arena, json_deep_copy(sl_json_at(call->job.input, "body")));
        scene_answer(s, call, "{}");
    }
    return body;
}

static void abort_b(scene *s, const char *strategy, const char *format)
{
    web_released(s, strategy);
    scene_add(s, &sl_kind_config_map,
              sl_arena_format(&s->arena,
                              "{metadata: {name: sluice-config}, data: {notifications:"
                              " '[{format: %s, url: \"http://hook.test\"}]'}}",
                              format));
    web_push(s, 'b');
    command(s, SL_COMMAND_ABORT, .user = "bob");
    web_wait(s, SL_MINUTE);
}

static void a_notice_says_what_runs_from_what_and_who_asked(scene *s)
{
    abort_b(s, PLAIN, "json");
    assert_json_has(last_notice(s), "{phase: Halted, user: bob, target: null}");
    const char *first = sl_json_str(web_status(s), "release", "stable", "id");
    command(s, SL_COMMAND_ROLLBACK, .to = first, .user = "alice", .reason = "INC-1");
    const json_t *notice = last_notice(s);
    assert_json_has(notice, "{phase: RolledBack, versions: [{revision: " B "}], user: alice,"
                            " reason: INC-1, target: {versions: [{revision: " A "}]}}");
    assert_string_equal(sl_json_str(notice, "target", "release"), first);
    assert_contains(sl_json_str(notice, "message"),
                    "alice (INC-1) asked for a rollback from bbbbbbbb to aaaaaaaa");
    assert_release(s, "RolledBack", "a person asked for a rollback");
    assert_release(s, "RolledBack", "; before that, wave 1: aborted by a person");
}

static void a_slack_line_names_the_version_that_runs(scene *s)
{
    abort_b(s, ROLLING_SYNC(ROLLS_BACK, "", ""), "slack");
    web_succeed(s, "a1 a2 a1 a2");
    assert_contains(sl_json_str(last_notice(s), "text"),
                    "is RolledBack (" A "): went back from bbbbbbbb to aaaaaaaa: "
                    "wave 1: aborted by bob");
}

static void whoever_aborted_is_not_credited_with_a_later_rollback(scene *s)
{
    abort_b(s, PLAIN, "json");
    command(s, SL_COMMAND_RETRY);
    scene_edit(s, &sl_kind_application_set, "web",
               sl_arena_format(&s->arena, "{status: {release: {rollbackTo: '%s'}}}",
                               sl_json_str(web_status(s), "release", "stable", "id")));
    web_settle(s);
    assert_json_has(last_notice(s), "{phase: RollingBack, user: null}");
}

static const web_story stories[] = {
    STORY(a_wave_that_only_the_rollback_reached_says_so),
    STORY(a_stuck_rollback_offers_to_leave_the_application_out),
    STORY(a_wait_for_the_target_succeeds_while_that_runs_healthy),
    STORY(a_wait_for_the_target_fails_if_the_rollback_is_given_up),
    STORY(a_wait_for_the_target_fails_if_an_application_could_not_go_back),
    STORY(a_notice_says_what_runs_from_what_and_who_asked),
    STORY(a_slack_line_names_the_version_that_runs),
    STORY(whoever_aborted_is_not_credited_with_a_later_rollback),
};

int main(void)
{
    return RUN_ROWS(stories, web_tell);
}
