/* maxUpdate: who holds a slot of a wave, and who gets the next. */
#include "base/clock.h"
#include "base/text.h"
#include "support/appset_stage.h"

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
    web_succeed(s, "a1");
    assert_syncing(s, "a2:b");
    /* As if neither the reply nor the event had come. */
    scene_edit(s, &sl_kind_application, "a2", "{operation: null}");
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

static void of_two_that_look_unwell_the_last_one_synced_goes_first(scene *s)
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

static void one_that_is_being_deleted_gets_nothing(scene *s)
{
    web_released(s, ONE_BY_ONE);
    web_report(s, "a1", "{metadata: {deletionTimestamp: '2026-01-05T13:00:00Z'}}");
    web_push(s, 'b');
    assert_syncing(s, "a2:b");
    assert_null(sl_json_find(sl_json_at(web_status(s), "applicationStatus"), "application", "a1"));
}

static void but_it_keeps_a_slot_that_it_has_until_it_is_gone(scene *s)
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

static void one_that_heals_itself_still_waits_for_a_slot(scene *s)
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

static void and_a_newer_release_goes_first_to_the_running_canary(scene *s)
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

static const web_story stories[] = {
    STORY(max_update_holds_across_a_restart),
    STORY(a_slot_stays_taken_while_its_write_is_unseen),
    STORY(a_newer_revision_goes_first_where_the_last_is_in_flight),
    STORY(of_two_that_look_unwell_the_last_one_synced_goes_first),
    STORY(a_removed_application_gives_up_its_slot),
    STORY(one_that_is_being_deleted_gets_nothing),
    STORY(but_it_keeps_a_slot_that_it_has_until_it_is_gone),
    STORY(max_update_zero_waits_for_a_person),
    STORY(one_that_heals_itself_still_waits_for_a_slot),
    STORY(and_a_newer_release_goes_first_to_the_running_canary),
    STORY(a_stuck_deletion_holds_up_no_repair),
    STORY(a_repair_waits_for_the_canary_of_a_superseded_release),
};

int main(void)
{
    return RUN_ROWS(stories, web_tell);
}
