/* What a person's abort of a set that halts does to its syncs, and what it records. */
#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/appset/release_log.h"
#include "plan/source/operation.h"
#include "support/appset_stage.h"

#define UPDATES ROLLING_UPDATE("", "", "")

/* One without an operation syncs its spec by itself. */
static void begin_sync(scene *s, const char *name)
{
    json_t *app = web_app(s, name);
    if (!sl_json_at(app, "operation"))
        json_object_set_new(app, "operation",
                            json_pack("{s:{s:b}, s:{s:O}}", "initiatedBy", "automated", true,
                                      "sync", "source", sl_json_at(app, "spec", "source")));
    s->now_ms += SL_SECOND + 1;
    json_object_set_new(sl_json_ensure(app, "status"), "operationState",
                        json_pack("{s:O, s:s, s:s}", "operation", sl_json_at(app, "operation"),
                                  "phase", "Running", "startedAt", sl_time_format(s->now_ms).text));
    scene_put(s, NULL, &sl_kind_application, app);
    web_settle(s);
}

static const char *phase_of(scene *s, const char *name)
{
    return sl_json_str(web_app(s, name), "status", "operationState", "phase");
}

static void end_terminated(scene *s, const char *name)
{
    assert_string_equal(phase_of(s, name), "Terminating");
    s->now_ms += SL_SECOND;
    web_report(s, name,
               sl_arena_format(&s->arena,
                               "{operation: null, status: {operationState: {phase: Failed,"
                               " message: the sync was terminated, finishedAt: '%s'}}}",
                               sl_time_format(s->now_ms).text));
}

static const char *abort_request(scene *s, const char *name)
{
    return sl_annotation(web_app(s, name), SL_ABORT_CANARIES_ANNOTATION);
}

static void an_abort_ends_the_syncs_and_a_retry_sends_them_again(scene *s)
{
    web_released(s, HEALING PLAIN);
    web_push(s, 'b');
    begin_sync(s, "a1");
    command(s, SL_COMMAND_ABORT);
    assert_syncing(s, "a1:b");
    assert_non_null(abort_request(s, "a1"));
    end_terminated(s, "a1");
    web_wait(s, SL_HOUR);
    assert_syncing(s, "");
    assert_non_null(abort_request(s, "a1"));
    assert_release(s, "Halted", "aborted by a person");

    command(s, SL_COMMAND_RETRY);
    web_answer_refreshes(s);
    assert_syncing(s, "a1:b a2:b");
    web_succeed(s, "a1 a2 b1 b2");
    assert_release(s, "Healthy", "released");
}

static void an_abort_ends_a_sync_of_an_earlier_attempt(scene *s)
{
    web_released(s, PLAIN);
    web_push(s, 'b');
    begin_sync(s, "a1");
    web_end_sync(s, "a2", "Failed", "Healthy");
    assert_release(s, "Halted", "a2");
    assert_string_equal(phase_of(s, "a1"), "Running");
    command(s, SL_COMMAND_RETRY);
    command(s, SL_COMMAND_ABORT);
    assert_string_equal(phase_of(s, "a1"), "Terminating");
}

static void an_abort_leaves_repairs_and_the_syncs_of_people(scene *s)
{
    web_released(s, HEALING PLAIN);
    web_push(s, 'b');
    web_succeed(s, "a1");
    web_wait(s, SL_MINUTE);
    web_report(s, "a1", DRIFTED);
    web_report(s, "a2", "{operation: {initiatedBy: {automated: null, username: ops}, info: null}}");
    command(s, SL_COMMAND_ABORT);
    assert_syncing(s, "a1:b a2:b");
}

static void an_abort_ends_the_syncs_that_rolling_update_has_caused(scene *s)
{
    web_released(s, UPDATES);
    web_edit(s, VALUES("replicas: 2"));
    begin_sync(s, "a1");
    begin_sync(s, "b1");
    command(s, SL_COMMAND_ABORT);
    assert_string_equal(phase_of(s, "a1"), "Terminating");
    assert_string_equal(phase_of(s, "b1"), "Running");
    assert_non_null(abort_request(s, "a2"));
    begin_sync(s, "a2");
    end_terminated(s, "a2");

    command(s, SL_COMMAND_RETRY);
    end_terminated(s, "a1");
    assert_release(s, "Progressing", "wave 1");
    assert_syncing(s, "a1:- a2:- b1:-");
}

static void an_abort_reaches_a_new_spec_behind_an_older_sync(scene *s)
{
    web_released(s, UPDATES);
    begin_sync(s, "a1");
    web_edit(s, VALUES("replicas: 2"));
    command(s, SL_COMMAND_ABORT);
    assert_non_null(abort_request(s, "a1"));
}

static void an_application_that_has_the_aborted_spec_still_follows_its_branch(scene *s)
{
    web_released(s, UPDATES);
    web_edit(s, VALUES("replicas: 2"));
    web_succeed(s, "a1");
    web_report(s, "a1",
               "{status: {history: [{source: {repoURL: 'https://git.test/ops.git', path: web,"
               " targetRevision: main, helm: {values: 'replicas: 2'}}}]}}");
    command(s, SL_COMMAND_ABORT);
    begin_sync(s, "a1");
    assert_string_equal(phase_of(s, "a1"), "Running");
}

static void an_application_of_a_passed_wave_is_restored_after_an_abort(scene *s)
{
    web_released(s, UPDATES);
    web_edit(s, VALUES("replicas: 2"));
    web_succeed(s, "a1 a2");
    command(s, SL_COMMAND_ABORT);
    web_delete(s, "a1");
    begin_sync(s, "a1");
    assert_string_equal(phase_of(s, "a1"), "Running");
    assert_null(abort_request(s, "a1"));
}

static const char *logged_cause(scene *s)
{
    appset_release release = appset_release_read(&s->arena, web_status(s));
    json_t *set = scene_get(s, &sl_kind_application_set, "web");
    return appset_present_release(&s->arena, set, &release).items[0].cause;
}

static void an_abort_keeps_what_the_release_was_stuck_on(scene *s)
{
    web_released(s, PLAIN);
    web_push(s, 'b');
    web_succeed(s, "a1");
    web_end_sync(s, "a2", "Succeeded", "Progressing");
    web_report(s, "a2", "{status: {health: {message: cannot pull the image}}}");
    command(s, SL_COMMAND_ABORT);
    assert_string_equal(logged_cause(s), "wave 1: aborted by a person while it waited for "
                                         "a2: Progressing: cannot pull the image");
}

static void an_abort_keeps_the_gate_that_the_release_was_at(scene *s)
{
    web_released(s, ROLLING_SYNC("", "gates: [{pause: {}}]", ""));
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
    command(s, SL_COMMAND_ABORT);
    assert_string_equal(logged_cause(s),
                        "wave 1: aborted by a person while it waited for gate 1 (pause)");
    assert_null(strstr(logged_cause(s), "sluice promote"));
}

static const web_story stories[] = {
    STORY(an_abort_ends_the_syncs_and_a_retry_sends_them_again),
    STORY(an_abort_ends_a_sync_of_an_earlier_attempt),
    STORY(an_abort_leaves_repairs_and_the_syncs_of_people),
    STORY(an_abort_ends_the_syncs_that_rolling_update_has_caused),
    STORY(an_abort_reaches_a_new_spec_behind_an_older_sync),
    STORY(an_application_that_has_the_aborted_spec_still_follows_its_branch),
    STORY(an_application_of_a_passed_wave_is_restored_after_an_abort),
    STORY(an_abort_keeps_what_the_release_was_stuck_on),
    STORY(an_abort_keeps_the_gate_that_the_release_was_at),
};

int main(void)
{
    return RUN_ROWS(stories, web_tell);
}
