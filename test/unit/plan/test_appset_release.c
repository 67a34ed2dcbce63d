/* The release's state machine, its history, a rollback on request, and stored statuses. */
#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/appset/release/state.h"
#include "support/appset_stage.h"

/* `to` has the phase that the event leads to from each phase, in the order of appset_phase: None,
 * Progressing, pAused, Healthy, haLted, rollingBack, Rolledback. A dash means that it is refused.
 */
static const char phase_letters[] = "NPAHLBR";
static const struct transition {
    const char *name;
    appset_event event;
    const char *to;
} transitions[] = {
    {"a newer release waits only for a rollback", {APPSET_EVENT_BEGIN}, "PPPPP-P"},
    {"a retry follows a failure", {APPSET_EVENT_RETRY}, "----P-P"},
    {"a release under way pauses", {APPSET_EVENT_PAUSE}, "-AA----"},
    {"a release under way resumes", {APPSET_EVENT_RESUME}, "-PP----"},
    {"a release under way finishes", {APPSET_EVENT_FINISH}, "-HH----"},
    {"a failure without a target halts", {APPSET_EVENT_FAIL}, "-LL----"},
    {"a failure with a target rolls back", {APPSET_EVENT_FAIL, .release.id = "old"}, "-BB----"},
    {"any release rolls back", {APPSET_EVENT_ROLL_BACK}, "-BBBBBB"},
    {"a rollback ends", {APPSET_EVENT_ROLLED_BACK}, "-----R-"},
    {"a rollback that is given up halts", {APPSET_EVENT_GIVE_UP}, "-----L-"},
    {"a set can always lose its waves", {APPSET_EVENT_END}, "NNNNNNN"},
};

static void check_transition(void **state)
{
    const struct transition *row = *state;
    SL_AUTO_ARENA arena = {0};
    char got[sizeof phase_letters] = "-------";
    for (appset_phase from = 0; from <= APPSET_PHASE_ROLLED_BACK; from++) {
        appset_release release = {from};
        if (appset_release_transition(&arena, &release, row->event))
            got[from] = phase_letters[release.phase];
        else
            assert_int_equal(release.phase, from);
    }
    assert_string_equal(got, row->to);
}

#define HUGE "9223372036854775807"

/* Each is merged into status.release while wave 1 is at its gate. */
static const struct stored {
    const char *name, *release;
} stored[] = {
    {"an attempt at the limit", "{attempt: " HUGE "}"},
    {"a wave past the last", "{step: " HUGE "}"},
    {"a wave before the first", "{step: -" HUGE "}"},
    {"a wave's counters at the limit",
     "{steps: [{phase: Gating, startedAt: '2026-01-05T12:00:00Z', pausedMilliseconds: " HUGE ","
     " gatesOver: " HUGE ", gatesPromoted: " HUGE "}], pausedAt: '0001-01-01T00:00:00Z'}"},
    {"no id", "{id: null}"},
    {"a halt without a failure", "{phase: Halted}"},
    {"an abort after the end", "{phase: Healthy, abort: true}"},
    {"a rollback to nowhere", "{phase: RollingBack, stable: null, rollback: {requested: true}}"},
    {"lists of the wrong things",
     "{steps: [1, {gates: [2]}, 3], slots: [4, {application: a1}, {application: a1}],"
     " retired: [6, {step: -" HUGE "}], notices: [7], versions: 8}"},
    {"no lists", "{steps: a, slots: b, retired: d, notices: e, rollback: f}"},
};

static void check_stored(void **state)
{
    const struct stored *row = *state;
    SCENE(s);
    web_released(
        &s,
        ROLLING_SYNC(ROLLS_BACK, "maxUpdate: 1, timeout: 9000h, gates: [{plugin: {name: x}}]", ""));
    web_push(&s, 'b');
    web_succeed(&s, "a1 a2");
    scene_edit(&s, &sl_kind_application_set, "web",
               sl_arena_format(&s.arena, "{status: {release: %s}}", row->release));
    web_settle(&s);
    web_command(&s, (sl_command){SL_COMMAND_PROMOTE});

    const char *before = sl_json_str(web_status(&s), "release", "id");
    web_push(&s, 'c');
    assert_release(&s, "Progressing", "wave 1");
    assert_string_not_equal(sl_json_str(web_status(&s), "release", "id"), before);
    assert_true(sl_json_int(web_status(&s), "release", "attempt") > 0);
}

static void a_count_of_repairs_at_the_limit_does_not_overflow(scene *s)
{
    web_released(s, HEALING PLAIN);
    web_report(s, "a1",
               "{status: {conditions: [{type: DriftWarning}], operationState: {operation:"
               " {info: [{name: sluice.dev/repair, value: '" HUGE "'}]}}}}");
    assert_syncing(s, "a1:a");
}

static json_t *release(scene *s)
{
    return sl_json_at(web_status(s), "release");
}

/* Returns the release's id. */
static const char *finish_release(scene *s, char commit)
{
    web_push(s, commit);
    web_succeed(s, "a1 a2 b1 b2");
    assert_release(s, "Healthy", "released");
    web_wait(s, SL_MINUTE);
    return sl_json_str(release(s), "id");
}

/* "cba": the commit of each release in the history. */
static const char *history(scene *s)
{
    const json_t *entries = sl_json_at(web_status(s), "history");
    char *letters = SL_NEW(&s->arena, char, json_array_size(entries) + 1);
    SL_JSON_EACH (entry, entries)
        letters[entry_index] =
            sl_json_str(json_array_get(sl_json_at(entry, "versions"), 0), "revision")[0];
    return letters;
}

static sl_objects snapshots(scene *s)
{
    return sl_list(&s->pass, (sl_ref){NULL, &sl_kind_controller_revision, SCENE_NAMESPACE});
}

/* Returns the name of its ControllerRevision. */
static const char *delete_snapshot(scene *s, const char *id)
{
    const char *name = sl_arena_format(&s->arena, "web-%s-0", id);
    sl_table_remove(
        sl_store_table(&s->store, (sl_ref){NULL, &sl_kind_controller_revision, SCENE_NAMESPACE}),
        scene_get(s, &sl_kind_controller_revision, name));
    return name;
}

static void ask_for_rollback(scene *s, const char *id)
{
    scene_edit(s, &sl_kind_application_set, "web",
               sl_arena_format(&s->arena, "{status: {release: {rollbackTo: '%s'}}}", id));
}

static void roll_back_to(scene *s, const char *id)
{
    ask_for_rollback(s, id);
    web_settle(s);
}

static void the_history_has_the_last_five_finished_releases_and_their_snapshots(scene *s)
{
    web_released(s, PLAIN);
    for (const char *commit = "bcdef"; *commit; commit++)
        finish_release(s, *commit);
    assert_string_equal(history(s), "fedcb");
    finish_release(s, 'd');
    assert_string_equal(history(s), "dfecb");
    web_push(s, '1');
    web_push(s, '2');
    assert_string_equal(history(s), "dfecb");
    assert_int_equal(snapshots(s).count, APPSET_MAX_HISTORY + 1);
}

static void a_status_without_a_history_begins_it_with_the_stable_release(scene *s)
{
    web_released(s, PLAIN);
    scene_edit(s, &sl_kind_application_set, "web", "{status: {history: null}}");
    finish_release(s, 'b');
    assert_string_equal(history(s), "ba");
}

static void a_rollback_without_a_stored_target_goes_to_the_stable_release(scene *s)
{
    web_released(s, ROLLING_SYNC(ROLLS_BACK, "", ""));
    web_push(s, 'b');
    web_succeed(s, "a1 a2 b1");
    web_end_sync(s, "b2", "Succeeded", "Degraded");
    scene_edit(s, &sl_kind_application_set, "web", "{status: {release: {rollback: null}}}");
    web_succeed(s, "b1 b2");
    assert_syncing(s, "a1:a a2:a");
}

static void a_requested_rollback_goes_last_wave_first_and_stays_until_a_retry(scene *s)
{
    web_released(s, ONE_BY_ONE);
    const char *first = sl_json_str(release(s), "id");
    finish_release(s, 'b');
    const char *third = finish_release(s, 'c');
    roll_back_to(s, first);
    assert_release(s, "RollingBack",
                   sl_arena_format(&s->arena, "(release %s); rolling back at wave 2", first));
    assert_syncing(s, "b1:a");
    web_restart(s);
    web_succeed(s, "b1 b2 a1 a2");
    assert_release(s, "RolledBack", "a person asked");
    assert_string_equal(sl_json_str(release(s), "rollback", "from"), third);
    assert_string_equal(sl_json_str(release(s), "stable", "id"), first);

    web_restart(s);
    web_wait(s, SL_HOUR);
    assert_syncing(s, "");
    command(s, SL_COMMAND_RETRY);
    assert_syncing(s, "a1:c");
}

static void a_second_requested_rollback_goes_further_back(scene *s)
{
    web_released(s, PLAIN);
    const char *first = sl_json_str(release(s), "id"), *second = finish_release(s, 'b');
    finish_release(s, 'c');
    roll_back_to(s, second);
    web_succeed(s, "b1 b2 a1 a2");
    roll_back_to(s, first);
    assert_syncing(s, "b1:a b2:a");
}

static void a_failure_after_a_requested_rollback_returns_to_its_target(scene *s)
{
    web_released(s, ROLLING_SYNC(ROLLS_BACK, "", ""));
    const char *first = sl_json_str(release(s), "id");
    finish_release(s, 'b');
    roll_back_to(s, first);
    web_succeed(s, "b1 b2 a1 a2");
    web_push(s, 'c');
    web_succeed(s, "a2");
    web_end_sync(s, "a1", "Succeeded", "Degraded");
    assert_syncing(s, "a1:a a2:a");
}

static void a_halted_release_rolls_back_on_request(scene *s)
{
    web_released(s, PLAIN);
    web_push(s, 'b');
    web_succeed(s, "a2");
    web_end_sync(s, "a1", "Succeeded", "Degraded");
    roll_back_to(s, sl_json_str(release(s), "stable", "id"));
    assert_syncing(s, "a1:a a2:a");
}

static const char *refusal_of_rollback(scene *s, const char *id)
{
    ask_for_rollback(s, id);
    const sl_pass *pass = web_plan_and_lose_writes(s);
    assert_null(sl_json_at(release(s), "rollbackTo"));
    assert_string_equal(pass->events.items[0].reason, "RollbackRefused");
    return pass->events.items[0].message;
}

static void a_rollback_that_cannot_be_is_refused_with_the_reason(scene *s)
{
    web_released(s, PLAIN);
    const char *first = sl_json_str(release(s), "id");
    assert_contains(refusal_of_rollback(s, "other"), "not in status.history");
    assert_contains(refusal_of_rollback(s, first), "run it already");
}

static void a_release_that_was_rolled_back_does_not_restart_when_its_snapshot_is_deleted(scene *s)
{
    web_released(s, PLAIN);
    const char *first = sl_json_str(release(s), "id"), *second = finish_release(s, 'b');
    roll_back_to(s, first);
    web_succeed(s, "b1 b2 a1 a2");
    const char *name = delete_snapshot(s, second);
    web_settle(s);
    assert_release(s, "RolledBack", "a person asked");
    assert_non_null(scene_get(s, &sl_kind_controller_revision, name));
}

static void a_retry_cancels_a_rollback_that_has_not_begun(scene *s)
{
    web_released(s, PLAIN);
    web_push(s, 'b');
    web_end_sync(s, "a1 a2", "Succeeded", "Degraded");
    ask_for_rollback(s, sl_json_str(release(s), "stable", "id"));
    command(s, SL_COMMAND_RETRY);
    assert_syncing(s, "a1:b a2:b");
}

static void an_abort_holds_when_the_snapshot_is_deleted(scene *s)
{
    web_released(s, PLAIN);
    web_push(s, 'b');
    delete_snapshot(s, sl_json_str(release(s), "id"));
    command(s, SL_COMMAND_ABORT);
    assert_release(s, "Halted", "aborted by a person");
}

static void no_failure_returns_to_a_release_that_a_person_has_left(scene *s)
{
    web_released(s, ROLLING_SYNC(ROLLS_BACK, "", ""));
    const char *first = sl_json_str(release(s), "id");
    finish_release(s, 'b');
    roll_back_to(s, first);
    web_succeed(s, "b1 b2 a2");
    web_end_sync(s, "a1", "Succeeded", "Progressing");
    command(s, SL_COMMAND_PROMOTE);
    assert_release(s, "Halted", "given up");
    web_push(s, 'c');
    web_succeed(s, "a2");
    web_end_sync(s, "a1", "Succeeded", "Degraded");
    assert_syncing(s, "a1:a a2:a");
}

/* An older `sluice pause` rewrites status.release without the members that it does not know. */
static void an_older_command_turns_no_rollback_round_and_loses_no_history(scene *s)
{
    web_released(s, PLAIN);
    const char *first = sl_json_str(release(s), "id");
    finish_release(s, 'b');
    roll_back_to(s, first);
    web_succeed(s, "b1 b2");
    scene_edit(s, &sl_kind_application_set, "web", "{status: {release: {rollback: null}}}");
    web_succeed(s, "a1 a2");
    assert_null(strstr(web_syncing(s), ":b"));
    assert_string_equal(sl_json_str(release(s), "rollback", "target", "id"), first);
    assert_string_equal(history(s), "ba");
}

#define PINNED                                                                                     \
    "template: {spec: {source: {targetRevision: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}}, "

static void no_rollback_crosses_a_change_of_strategy(scene *s)
{
    web_released(s, PINNED ROLLING_UPDATE("", "", ""));
    const char *first = sl_json_str(release(s), "id");
    web_edit(s, VALUES("x: 1") ", " ROLLING_SYNC(ROLLS_BACK "rollingUpdate: null,", "", ""));
    web_end_sync(s, "a1", "Succeeded", "Degraded");
    assert_release(s, "Halted", "cannot roll back to the stable release: it had another strategy");
    assert_contains(refusal_of_rollback(s, first), "it had another strategy.type");
}

static void rolling_update_does_not_return_to_a_release_that_followed_a_branch(scene *s)
{
    web_released(s, ROLLING_UPDATE("", "", ""));
    const char *first = sl_json_str(release(s), "id");
    web_edit(s, VALUES("x: 1"));
    web_succeed(s, "a1 a2 b1 b2");
    assert_contains(refusal_of_rollback(s, first), "a1 followed a branch or a range");
}

#define FIVE_APPS                                                                                  \
    "generators: [{list: {elements: [{name: a1, wave: a}, {name: a2, wave: a},"                    \
    " {name: b1, wave: b}, {name: b2, wave: b}, {name: b3, wave: b}]}}]"

static void a_new_application_does_not_bring_back_a_release_that_was_rolled_back(scene *s)
{
    web_released(s, PLAIN);
    const char *first = sl_json_str(release(s), "id");
    finish_release(s, 'b');
    roll_back_to(s, first);
    web_succeed(s, "b1 b2 a1 a2");
    web_edit(s, FIVE_APPS);
    assert_release(s, "RolledBack", "waiting for a retry or a newer release: b3");
    assert_syncing(s, "");
    command(s, SL_COMMAND_RETRY);
    assert_syncing(s, "a1:b a2:b");
    assert_non_null(web_app(s, "b3"));
}

static void a_new_application_does_not_restart_a_release_that_has_halted(scene *s)
{
    web_released(s, PLAIN);
    web_push(s, 'b');
    web_succeed(s, "a2");
    web_end_sync(s, "a1", "Succeeded", "Degraded");
    web_edit(s, FIVE_APPS);
    assert_release(s, "Halted", "waiting for a retry or a newer release: b3");
    assert_syncing(s, "");
}

static const web_story stories[] = {
    STORY(a_count_of_repairs_at_the_limit_does_not_overflow),
    STORY(the_history_has_the_last_five_finished_releases_and_their_snapshots),
    STORY(a_status_without_a_history_begins_it_with_the_stable_release),
    STORY(a_rollback_without_a_stored_target_goes_to_the_stable_release),
    STORY(a_requested_rollback_goes_last_wave_first_and_stays_until_a_retry),
    STORY(a_second_requested_rollback_goes_further_back),
    STORY(a_failure_after_a_requested_rollback_returns_to_its_target),
    STORY(a_halted_release_rolls_back_on_request),
    STORY(a_rollback_that_cannot_be_is_refused_with_the_reason),
    STORY(a_release_that_was_rolled_back_does_not_restart_when_its_snapshot_is_deleted),
    STORY(a_retry_cancels_a_rollback_that_has_not_begun),
    STORY(an_abort_holds_when_the_snapshot_is_deleted),
    STORY(no_failure_returns_to_a_release_that_a_person_has_left),
    STORY(an_older_command_turns_no_rollback_round_and_loses_no_history),
    STORY(no_rollback_crosses_a_change_of_strategy),
    STORY(rolling_update_does_not_return_to_a_release_that_followed_a_branch),
    STORY(a_new_application_does_not_bring_back_a_release_that_was_rolled_back),
    STORY(a_new_application_does_not_restart_a_release_that_has_halted),
};

int main(void)
{
    return RUN_ROWS(transitions, check_transition) + RUN_ROWS(stored, check_stored) +
           RUN_ROWS(stories, web_tell);
}
