/* maxUpdate: who holds a slot of a wave, and who gets the next. */
#include "base/clock.h"
#include "base/text.h"
#include "plan/appset/appset.h"
#include "support/appset_stage.h"

#define NOW_HEALTHY "{status: {health: {status: Healthy}}}"
#define NO_SLOTS_FIELD "{status: {release: {slots: null}}}"
#define SELF_HEAL "{operation: {initiatedBy: {automated: true}, sync: {autoHealAttemptsCount: 1}}}"

static void max_update_holds_across_a_restart(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_push(s, 'b');
    assert_syncing(s, "a1:b");
    web_end_sync(s, "a1", "Succeeded", "Progressing");
    web_restart(s);
    assert_syncing(s, "");
    web_report(s, "a1", "{status: {health: {status: Healthy}}}");
    web_succeed(s, "a2");
    assert_syncing(s, "b1:b");
}

static void a_slot_stays_taken_while_its_write_is_unseen(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_push(s, 'b');
    web_end_sync(s, "a1", "Succeeded", "Progressing");
    scene_edit(s, &sl_kind_application, "a1", NOW_HEALTHY);
    web_plan_and_lose_writes(s);
    assert_syncing(s, "");
    scene_edit(s, &sl_kind_application_set, "web", "{spec: {" VALUES("x: 1") "}}");
    web_settle(s);
    assert_syncing(s, "a2:b");
}

static void a_newer_revision_goes_first_where_the_last_is_in_flight(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_push(s, 'b');
    web_succeed(s, "a1");
    web_end_sync(s, "a2", "Running", "Progressing");
    web_push(s, 'c');
    assert_syncing(s, "");
    assert_json_has(web_app(s, "a2"), "{status: {operationState: {phase: Terminating}}}");
    web_report(s, "a2", "{status: {operationState: {phase: Failed}}}");
    assert_syncing(s, "a2:c");
}

static void the_holder_goes_before_another_application_that_is_not_healthy(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_push(s, 'b');
    web_succeed(s, "a1");
    web_end_sync(s, "a2", "Succeeded", "Progressing");
    web_report(s, "a1", "{status: {health: {status: Progressing}}}");
    web_push(s, 'c');
    assert_syncing(s, "a2:c");
}

static void a_removed_application_gives_up_its_slot(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_push(s, 'b');
    web_edit(s, "generators: [{list: {elements: [{name: a2, wave: a}, {name: b1, wave: b}]}}]");
    assert_null(web_app(s, "a1"));
    assert_syncing(s, "a2:b");
    assert_json_has(web_status(s), "{release: {attempt: 2},"
                                   " applicationStatus: [{application: a2}, {application: b1}]}");
}

static void an_application_that_is_being_deleted_gets_nothing(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_report(s, "a1", "{metadata: {deletionTimestamp: '2026-01-05T13:00:00Z'}}");
    web_push(s, 'b');
    assert_syncing(s, "a2:b");
    assert_null(sl_json_find(sl_json_at(web_status(s), "applicationStatus"), "application", "a1"));
}

static void a_holder_that_is_being_deleted_keeps_its_slot_until_it_is_gone(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_push(s, 'b');
    web_end_sync(s, "a1", "Succeeded", "Progressing");
    web_report(s, "a1", "{metadata: {deletionTimestamp: '2026-01-05T13:00:00Z'}}");
    assert_syncing(s, "");
    web_delete(s, "a1");
    assert_syncing(s, "a1:b");
}

static void max_update_zero_waits_for_a_person(scene *s)
{
    web_released(s, PLAIN);
    web_edit(s, ROLLING_SYNC("", "", "maxUpdate: 0"));
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
    assert_syncing(s, "");
    assert_release(s, "Progressing", "b1: maxUpdate is 0");
    web_succeed(s, "b1 b2");
    assert_release(s, "Healthy", "released");
}

static void an_application_that_heals_itself_still_waits_for_a_slot(scene *s)
{
    web_released(s, ROLLING_UPDATE("", "maxUpdate: 1", ""));
    web_edit(s, VALUES("x: 1"));
    web_report(s, "a2", SELF_HEAL);
    assert_non_null(sl_json_at(web_app(s, "a1"), "spec", "source", "helm"));
    assert_null(sl_json_at(web_app(s, "a2"), "spec", "source", "helm"));
    /* It need not end that sync first, which may be stuck on what the release mends. */
    web_succeed(s, "a1");
    assert_non_null(sl_json_at(web_app(s, "a2"), "spec", "source", "helm"));
}

static void a_newer_spec_goes_to_the_holder_before_an_application_that_heals_itself(scene *s)
{
    web_released(s, ROLLING_UPDATE("", "maxUpdate: 1", ""));
    web_edit(s, VALUES("x: 1"));
    web_end_sync(s, "a1", "Succeeded", "Progressing");
    web_report(s, "a2", SELF_HEAL);
    web_edit(s, VALUES("x: 2"));
    assert_json_has(web_app(s, "a1"), "{spec: {source: {helm: {values: 'x: 2'}}}}");
    assert_null(sl_json_at(web_app(s, "a2"), "spec", "source", "helm"));
}

static void a_stuck_deletion_holds_up_no_repair(scene *s)
{
    web_released(s, HEALING ONE_BY_ONE);
    web_report(s, "a1",
               "{metadata: {deletionTimestamp: '2026-01-05T13:00:00Z'},"
               " status: {health: {status: Progressing}}}");
    web_report(s, "a2", DRIFTED);
    assert_syncing(s, "a2:a");
}

static void a_repair_waits_for_the_canary_of_a_superseded_release(scene *s)
{
    web_released(s, HEALING ONE_BY_ONE);
    web_push(s, 'b');
    web_succeed(s, "a1 a2 b1");
    web_end_sync(s, "b2", "Succeeded", "Progressing");
    web_push(s, 'c');
    web_report(s, "b1", DRIFTED);
    web_wait(s, SL_MINUTE);
    assert_syncing(s, "a1:c");
    web_report(s, "b2", "{status: {health: {status: Healthy}}}");
    assert_syncing(s, "a1:c b1:b");
}

#define FOUR_IN_WAVE_B                                                                             \
    "generators: [{list: {elements: [{name: a1, wave: a}, {name: b1, wave: b},"                    \
    " {name: b2, wave: b}, {name: b3, wave: b}, {name: b4, wave: b}]}}], "
#define TWO_AT_ONCE(more) HEALING FOUR_IN_WAVE_B ROLLING_SYNC(more, "", "maxUpdate: 2")

/* b1 and b2 are Healthy on commit b. b3 and b4 have synced it, and their canaries are running. */
static void two_in_flight(scene *s, const char *members)
{
    web_add(s, members);
    web_settle(s);
    web_succeed(s, "a1 b1 b2 b3 b4");
    web_wait(s, SL_HOUR);
    web_push(s, 'b');
    web_succeed(s, "a1");
    assert_syncing(s, "b1:b b2:b");
    web_succeed(s, "b2");
    assert_syncing(s, "b1:b b3:b");
    web_succeed(s, "b1");
    web_end_sync(s, "b3 b4", "Succeeded", "Progressing");
}

static void a_repair_waits_while_two_of_a_superseded_release_fill_a_cap_of_two(scene *s)
{
    two_in_flight(s, TWO_AT_ONCE(""));
    web_push(s, 'c');
    web_report(s, "b1", DRIFTED);
    web_wait(s, SL_MINUTE);
    assert_syncing(s, "a1:c");
    web_report(s, "b3", NOW_HEALTHY);
    assert_syncing(s, "a1:c b1:b");
    assert_json_has(sl_json_at(web_status(s), "release", "slots"),
                    "[{application: b4, reason: Sync}, {application: b1, reason: Repair}]");
}

static void applications_that_drift_has_made_unhealthy_are_repaired_within_the_cap(scene *s)
{
    two_in_flight(s, TWO_AT_ONCE(""));
    const char *drift =
        "{status: {conditions: [{type: DriftWarning}], health: {status: Progressing}}}";
    web_report(s, "b1", drift);
    web_report(s, "b2", drift);
    web_wait(s, SL_MINUTE);
    assert_syncing(s, "");
    web_report(s, "b3", NOW_HEALTHY);
    assert_syncing(s, "b1:b");
}

static void both_holders_get_a_newer_release_first(scene *s)
{
    two_in_flight(s, TWO_AT_ONCE(""));
    web_report(s, "b1", "{status: {health: {status: Progressing}}}");
    web_push(s, 'c');
    web_restart(s);
    web_succeed(s, "a1");
    assert_syncing(s, "b3:c b4:c");
}

static void both_holders_get_the_rollback_first(scene *s)
{
    two_in_flight(s, TWO_AT_ONCE(ROLLS_BACK));
    web_report(s, "b4", "{status: {health: {status: Degraded}}}");
    assert_syncing(s, "b3:a b4:a");
    web_succeed(s, "b4");
    assert_syncing(s, "b1:a b3:a");
    web_succeed(s, "b1 b3 b2 a1");
    assert_release(s, "RolledBack", "b4: Degraded");
    assert_string_equal(web_slots(s), "");
}

static void holders_go_one_by_one_once_the_cap_is_lowered_to_one(scene *s)
{
    two_in_flight(s, TWO_AT_ONCE(""));
    web_edit(s, ROLLING_SYNC("", "", "maxUpdate: 1"));
    web_push(s, 'c');
    web_succeed(s, "a1");
    assert_syncing(s, "b3:c");
    web_succeed(s, "b3");
    assert_syncing(s, "b4:c");
}

static void a_status_without_slots_is_seeded_from_the_last_syncs(scene *s)
{
    two_in_flight(s, TWO_AT_ONCE(""));
    web_report(s, "b1", "{status: {health: {status: Progressing}}}");
    web_wait(s, SL_DEBOUNCE_MS);
    scene_edit(s, &sl_kind_application_set, "web", NO_SLOTS_FIELD);
    web_restart(s);
    assert_string_equal(web_slots(s), "b4 b3");
}

static void the_cap_holds_when_the_server_prunes_the_slots(scene *s)
{
    two_in_flight(s, TWO_AT_ONCE(""));
    web_push(s, 'c');
    web_end_sync(s, "a1", "Succeeded", "Progressing");
    scene_edit(s, &sl_kind_application, "a1", NOW_HEALTHY);
    scene_edit(s, &sl_kind_application, "b1", DRIFTED);
    for (int passes = 0; passes < 5; passes++) {
        scene_edit(s, &sl_kind_application_set, "web", NO_SLOTS_FIELD);
        scene_plan(s, sl_appset_plan, &sl_kind_application_set, "web");
        scene_apply(s);
        assert_syncing(s, "b3:c b4:c");
    }
}

static void a_slot_is_stored_before_its_operation_is_sent(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_push(s, 'b');
    web_end_sync(s, "a1", "Succeeded", "Progressing");
    scene_edit(s, &sl_kind_application, "a1", NOW_HEALTHY);
    const sl_pass *pass = web_plan_and_lose_writes(s);
    assert_json_has(pass->writes.items[0].body,
                    "{status: {release: {slots: [{application: a2, reason: Sync}]}}}");
    assert_string_equal(pass->writes.items[1].ref.name, "a2");
}

static void a_holder_whose_write_is_unseen_gets_the_rollback_first(scene *s)
{
    web_released(s, ROLLING_SYNC(ROLLS_BACK, "maxUpdate: 1", ""));
    web_push(s, 'b');
    web_end_sync(s, "a1", "Succeeded", "Progressing");
    scene_edit(s, &sl_kind_application, "a1", NOW_HEALTHY);
    web_plan_and_lose_writes(s);
    command(s, SL_COMMAND_ABORT);
    assert_syncing(s, "a2:a");
    web_succeed(s, "a2");
    assert_syncing(s, "a1:a");
}

static void a_slot_whose_write_was_never_sent_is_freed_after_a_halt(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_push(s, 'b');
    web_end_sync(s, "a1", "Succeeded", "Progressing");
    scene_edit(s, &sl_kind_application, "a1", NOW_HEALTHY);
    web_plan_and_lose_writes(s);
    web_report(s, "a1", "{status: {health: {status: Degraded}}}");
    assert_release(s, "Halted", "a1");
    assert_string_equal(web_slots(s), "a2");
    web_wait(s, SL_MINUTE);
    assert_string_equal(web_slots(s), "");
}

static void a_sync_by_hand_takes_up_room_and_holds_no_slot(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_report(s, "a2", "{operation: {initiatedBy: {username: ops}, sync: {}}}");
    web_push(s, 'b');
    assert_syncing(s, "a2:-");
    assert_string_equal(web_slots(s), "");
}

static void a_holder_that_is_left_out_gives_up_its_slot(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_push(s, 'b');
    web_end_sync(s, "a1", "Succeeded", "Progressing");
    web_report(s, "a1", LEFT_OUT("'true'"));
    assert_string_equal(web_slots(s), "a2");
}

static void a_repair_waits_for_a_holder_that_has_failed_and_says_so(scene *s)
{
    web_released(s, HEALING ONE_BY_ONE);
    web_push(s, 'b');
    web_end_sync(s, "a1", "Succeeded", "Degraded");
    web_report(s, "a2", DRIFTED);
    assert_string_equal(web_slots(s), "a1");
    assert_json_has(
        sl_json_at(web_status(s), "applicationStatus"),
        "[{}, {message: 'it has drifted, and its repair waits for a slot of maxUpdate'},"
        " {}, {}]");
    web_report(s, "a1", LEFT_OUT("'true'"));
    assert_syncing(s, "a2:a");
}

static void waves_without_a_cap_store_no_slots(scene *s)
{
    web_released(s, ROLLING_SYNC("", "", "maxUpdate: 2"));
    web_push(s, 'b');
    web_succeed(s, "a1 a2");
    assert_null(sl_json_at(web_status(s), "release", "slots"));
}

static const web_story stories[] = {
    STORY(max_update_holds_across_a_restart),
    STORY(a_slot_stays_taken_while_its_write_is_unseen),
    STORY(a_newer_revision_goes_first_where_the_last_is_in_flight),
    STORY(the_holder_goes_before_another_application_that_is_not_healthy),
    STORY(a_removed_application_gives_up_its_slot),
    STORY(an_application_that_is_being_deleted_gets_nothing),
    STORY(a_holder_that_is_being_deleted_keeps_its_slot_until_it_is_gone),
    STORY(max_update_zero_waits_for_a_person),
    STORY(an_application_that_heals_itself_still_waits_for_a_slot),
    STORY(a_newer_spec_goes_to_the_holder_before_an_application_that_heals_itself),
    STORY(a_stuck_deletion_holds_up_no_repair),
    STORY(a_repair_waits_for_the_canary_of_a_superseded_release),
    STORY(a_repair_waits_while_two_of_a_superseded_release_fill_a_cap_of_two),
    STORY(applications_that_drift_has_made_unhealthy_are_repaired_within_the_cap),
    STORY(both_holders_get_a_newer_release_first),
    STORY(both_holders_get_the_rollback_first),
    STORY(holders_go_one_by_one_once_the_cap_is_lowered_to_one),
    STORY(a_status_without_slots_is_seeded_from_the_last_syncs),
    STORY(the_cap_holds_when_the_server_prunes_the_slots),
    STORY(a_slot_is_stored_before_its_operation_is_sent),
    STORY(a_holder_whose_write_is_unseen_gets_the_rollback_first),
    STORY(a_slot_whose_write_was_never_sent_is_freed_after_a_halt),
    STORY(a_sync_by_hand_takes_up_room_and_holds_no_slot),
    STORY(a_holder_that_is_left_out_gives_up_its_slot),
    STORY(a_repair_waits_for_a_holder_that_has_failed_and_says_so),
    STORY(waves_without_a_cap_store_no_slots),
};

int main(void)
{
    return RUN_ROWS(stories, web_tell);
}
