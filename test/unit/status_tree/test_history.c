/* The history of each kind: what the planners log, and what is read back. */
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "domain/annotation_list.h"
#include "domain/command_log.h"
#include "domain/measurement.h"
#include "plan/application/release_log.h"
#include "plan/rollout/rollout.h"
#include "status_tree/history.h"
#include "support/rollout_stage.h"

static json_t *history_read;

static void look(sl_pass *pass)
{
    history_read = sl_history(pass, pass->self);
}

static json_t *history(scene *s, const sl_kind *kind)
{
    scene_plan(s, look, kind, "web");
    return history_read;
}

#define assert_history(s, want) assert_json_has(history(s, &sl_kind_rollout), want)

static const char *words_to_log;

static void log_words(sl_pass *pass)
{
    sl_command_log_add(pass, (sl_logged_command){pass->now_ms, words_to_log, "on-call", "why",
                                                 sl_release_started_ms(pass->self->json)});
}

static void log_command(scene *s, const char *words)
{
    words_to_log = words;
    scene_plan(s, log_words, &sl_kind_rollout, "web");
    scene_apply(s);
}

static void release(scene *s, const char *image)
{
    ro_wait(s, "1m");
    ro_set_image(s, image);
}

/* ---- Rollouts. */

static void each_attempt_has_its_outcome_and_its_commands(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    release(s, "2");
    release(s, "3");
    log_command(s, "abort");
    ro_command(s, SL_COMMAND_ABORT);
    ro_wait(s, "1m");
    log_command(s, "retry");
    ro_command(s, SL_COMMAND_RETRY);
    assert_history(s, "[{id: '3', outcome: under way, finishedAt: null}, {}, {}, {}]");
    log_command(s, "promote");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_history(
        s, "[{id: '3', outcome: succeeded, commands: [{command: retry}, {command: promote}]},"
           " {id: '3', outcome: aborted, commands: [{user: on-call, reason: why}]},"
           " {id: '2', outcome: superseded, commands: [], kept: true},"
           " {id: '1', outcome: succeeded}]");
}

static void a_return_to_the_stable_pods_is_an_entry(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    release(s, "2");
    release(s, "1");
    release(s, "3");
    ro_command(s, SL_COMMAND_ABORT);
    release(s, "1");
    assert_history(s, "[{id: '5', outcome: succeeded, rollback: true}, {id: '4', outcome: aborted},"
                      " {id: '3', outcome: succeeded, rollback: true, kept: null},"
                      " {id: '2', outcome: rolled back}, {id: '1', outcome: succeeded}]");
}

static void a_rollback_takes_a_success_back(scene *s)
{
    ro_begin(s, "[]");
    release(s, "2");
    ro_wait(s, "1m");
    assert_string_equal(ro_try(s, (sl_command){SL_COMMAND_ROLLBACK, .to = "1"}), "");
    assert_history(s, "[{id: '3', outcome: succeeded, rollback: true},"
                      " {id: '2', outcome: rolled back}, {id: '1', outcome: succeeded}]");
}

static void a_timeout_is_a_failure_but_a_later_outage_is_not(scene *s)
{
    ro_begin(s, "[]");
    ro_break_pods(s, "1");
    ro_wait(s, "1h");
    assert_history(s, "[{outcome: succeeded}]");
    ro_break_pods(s, NULL);
    release(s, "bad");
    ro_wait(s, "1h");
    release(s, "3");
    assert_history(s, "[{outcome: succeeded}, {id: '2', outcome: failed}, {outcome: succeeded}]");
}

static void an_upgrade_writes_nothing_and_loses_nothing(scene *s)
{
    ro_begin(s, "[]");
    release(s, "2");
    ro_wait(s, "1m");
    ro_stop(s);
    ro_edit(s, "{metadata: {annotations: {sluice.dev/history: null}}}");
    ro_restart(s);
    assert_null(sl_annotation(scene_get(s, &sl_kind_rollout, "web"), SL_HISTORY_ANNOTATION));
    release(s, "3");
    assert_history(s, "[{id: '3'}, {id: '2', outcome: succeeded}, {id: '1', outcome: unknown}]");
}

static void a_log_that_is_refused_holds_up_no_release(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    release(s, "2");
    scene_edit(s, &sl_kind_rollout, "web",
               "{spec: {template: {spec: {containers: [{name: main, image: '3'}]}}}}");
    scene_refuse_write(s, (sl_ref){NULL, &sl_kind_rollout, SCENE_NAMESPACE, "web"}, REFUSAL);
    const sl_pass *pass = scene_plan(s, sl_rollout_plan, &sl_kind_rollout, "web");
    assert_string_equal(pass->writes.items[0].subresource, "status");
}

static void both_logs_are_bounded(scene *s)
{
    ro_begin(s, "[]");
    ro_edit_spec(s, "{revisionHistoryLimit: 1}");
    for (int i = 2; i <= 23; i++)
        release(s, sl_arena_format(&s->arena, "%d", i));
    for (int i = 0; i < 52; i++)
        log_command(s, "restart");
    json_t *all = history(s, &sl_kind_rollout);
    assert_int_equal(json_array_size(all), 20);
    assert_json_has(json_array_get(all, 0), "{id: '23'}");
    assert_int_equal(json_array_size(sl_json_at(json_array_get(all, 0), "commands")), 50);
}

static void a_log_takes_only_the_room_that_is_left(scene *s)
{
    static const sl_annotation_list list = {"log", 10, SL_KIB};
    char *filler = sl_arena_alloc(&s->arena, 240 * SL_KIB);
    memset(filler, 'x', 240 * SL_KIB - 12);
    json_t *object =
        sl_arena_pack(&s->arena, "{s:{s:{s:s}}}", "metadata", "annotations", "a", filler);
    sl_annotation_list_write(&s->arena, object, &list,
                             sl_arena_json(&s->arena, yaml("[{a: 1}, {a: 2}]")));
    assert_string_equal(sl_annotation(object, "log"), "[{\"a\":2}]");
}

static void damaged_logs_are_passed_over(scene *s)
{
    ro_begin(s, "[]");
    ro_edit(s, "{metadata: {annotations: {sluice.dev/history: '[7, {\"versions\": 3}]',"
               " sluice.dev/commands: '{['}}}");
    assert_history(
        s, "[{id: '1', outcome: succeeded, commands: []}, {versions: [], outcome: unknown}]");
}

static void a_pause_is_known_until_it_is_ended(scene *s)
{
    ro_begin(s, "[]");
    log_command(s, "pause");
    log_command(s, "restart");
    assert_string_equal(sl_command_log_pause(&s->arena, scene_get(s, &sl_kind_rollout, "web")).user,
                        "on-call");
    log_command(s, "promote --resume");
    assert_null(sl_command_log_pause(&s->arena, scene_get(s, &sl_kind_rollout, "web")).command);
}

static const ro_test stories[] = {
    RO_TEST(each_attempt_has_its_outcome_and_its_commands),
    RO_TEST(a_return_to_the_stable_pods_is_an_entry),
    RO_TEST(a_rollback_takes_a_success_back),
    RO_TEST(a_timeout_is_a_failure_but_a_later_outage_is_not),
    RO_TEST(an_upgrade_writes_nothing_and_loses_nothing),
    RO_TEST(a_log_that_is_refused_holds_up_no_release),
    RO_TEST(both_logs_are_bounded),
    RO_TEST(a_log_takes_only_the_room_that_is_left),
    RO_TEST(damaged_logs_are_passed_over),
    RO_TEST(a_pause_is_known_until_it_is_ended),
};

/* ---- Applications: one status after another, each written as the planner would. */

#define AT(minute) "'2026-01-05T12:0" #minute ":00Z'"
#define SOURCE(n) "source: {chart: shop, targetRevision: '*'}, revision: 1." #n ".0"
#define SYNCED(n) "{id: " #n ", deployStartedAt: " AT(n) ", deployedAt: " AT(n) ", " SOURCE(n) "}"
#define SYNC(n, phase, more)                                                                       \
    "operationState: {phase: " phase                                                               \
    ", startedAt: " AT(n) ", finishedAt: " AT(n) ","                                               \
                                                 " operation: {sync: {" SOURCE(n) more "}}}"
#define HEALTH(status) "health: {status: " status "}"
#define FIRST(health) "{" SYNC(1, "Succeeded", "") ", history: [" SYNCED(1) "], " HEALTH(health) "}"

static const struct app_row {
    const char *name;
    const char *statuses[4];
    const char *want;
} app_rows[] = {
    {"a sync alone is no success", {FIRST("Progressing")}, "[{id: '1', outcome: under way}]"},
    {"a canary that fails, fails the release",
     {FIRST("Progressing"), FIRST("Degraded, message: boom"), "{" SYNC(2, "Running", "") "}"},
     "[{id: null, outcome: under way}, {id: '1', outcome: failed, cause: boom}]"},
    {"a failure that is mended is remembered",
     {FIRST("Degraded, message: boom"), FIRST("Progressing"), FIRST("Healthy")},
     "[{outcome: succeeded, cause: 'it went on after this failure: boom'}]"},
    {"a later outage fails nothing",
     {FIRST("Healthy"), FIRST("Degraded")},
     "[{outcome: succeeded, versions: [{name: shop, version: 1.1.0}]}]"},
    {"a sync that fails has no id",
     {FIRST("Healthy"), "{" SYNC(2, "Failed, message: denied", "") "}"},
     "[{id: null, outcome: failed, cause: denied}, {id: '1', outcome: succeeded, kept: true}]"},
    {"a terminated sync is aborted",
     {"{" SYNC(1, "Failed, message: the sync was terminated", "") "}"},
     "[{outcome: aborted}]"},
    {"a newer sync supersedes",
     {FIRST("Suspended"), "{" SYNC(2, "Running", "") "}"},
     "[{outcome: under way}, {outcome: superseded}]"},
    {"a repair is no release, and ends none",
     {FIRST("Suspended"), "{" SYNC(2, "Succeeded", ", autoHealAttemptsCount: 1") "}",
      "{" HEALTH("Healthy") "}"},
     "[{id: '1', outcome: succeeded}]"},
    {"a dry run does not revive a superseded release",
     {FIRST("Suspended"), "{" SYNC(2, "Failed", "") "}",
      "{" SYNC(3, "Succeeded", ", dryRun: true") ", " HEALTH("Healthy") "}"},
     "[{outcome: failed}, {outcome: superseded}]"},
    {"earlier syncs are listed with what is known",
     {"{" SYNC(2, "Succeeded",
               "") ", history: [" SYNCED(1) ", " SYNCED(2) "], " HEALTH("Healthy") "}"},
     "[{id: '2', outcome: succeeded}, {id: '1', outcome: unknown, kept: true}]"},
};

static const char *status_to_write;

static void write_status(sl_pass *pass)
{
    json_t *change = sl_pack(pass, "{s:o}", "status", yaml(status_to_write));
    json_t *next = sl_keep(pass, sl_json_merge(pass->self->json, change));
    app_log_releases(pass, next);
    sl_patch(pass, pass->self, sl_keep(pass, sl_json_diff(pass->self->json, next)));
}

static void check_application(void **state)
{
    const struct app_row *row = *state;
    SCENE(s);
    scene_add(&s, &sl_kind_application, "{metadata: {name: web}}");
    for (size_t i = 0; (status_to_write = row->statuses[i]); i++) {
        scene_plan(&s, write_status, &sl_kind_application, "web");
        scene_apply(&s);
    }
    assert_json_has(history(&s, &sl_kind_application), row->want);
}

/* ---- Measurements. */

#define FAILED "step 2: Metric \"errors\" assessed Failed due to failed (1) > failureLimit (0)"

static const struct text_row {
    const char *name, *text, *want;
} text_rows[] = {
    {"a condition with quotes, and advice after it",
     FAILED ": the value [0.5] meets failureCondition \"result.s == \"bad\"\". To retry: sluice",
     "{metric: errors, value: '[0.5]', condition: 'result.s == \"bad\"',"
     " conditionField: failureCondition}"},
    {"a plugin's own verdict", FAILED ": the value is 0.25; more",
     "{metric: errors, value: '0.25'}"},
    {"Argo's words", FAILED, "{metric: errors}"},
    {"no metric", "the value is 3", "null"},
};

static void check_text(void **state)
{
    const struct text_row *row = *state;
    SL_AUTO_ARENA arena = {0};
    assert_json(sl_measurement_in(&arena, row->text), row->want);
}

int main(void)
{
    return RUN_ROWS(stories, ro_run) + RUN_ROWS(app_rows, check_application) +
           RUN_ROWS(text_rows, check_text);
}
