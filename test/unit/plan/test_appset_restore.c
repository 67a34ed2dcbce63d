/* Applications that are deleted and made again while a release has stopped or goes back. */
#include "domain/rollback.h"
#include "plan/source/operation.h"
#include "support/appset_stage.h"

static void a_deleted_application_gets_the_release_that_was_rolled_back_to(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC(ROLLS_BACK, SOAK, ""));
    web_delete(s, "b1");
    command(s, SL_COMMAND_ABORT);
    assert_syncing(s, "b1:a");
    web_succeed(s, "b1 a1 a2");
    assert_release(s, "RolledBack", "aborted");
    web_delete(s, "a2");
    assert_syncing(s, "a2:a");
}

static void an_application_made_again_over_its_resources_is_rolled_back(scene *s)
{
    web_first_wave_has_b(s, ROLLING_SYNC(ROLLS_BACK, SOAK, ""));
    web_delete(s, "b1");
    command(s, SL_COMMAND_ABORT);
    web_delete(s, "a1");
    web_report(s, "a1", "status: {health: {status: Healthy}}");
    web_succeed(s, "b1");
    assert_syncing(s, "a1:a a2:a");
}

static void self_heal_goes_ahead_of_a_rollback_only_where_nothing_runs(scene *s)
{
    web_first_wave_has_b(s, HEALING ROLLING_SYNC(ROLLS_BACK, "", ""));
    web_end_sync(s, "b1 b2", "Succeeded", "Degraded");
    web_delete(s, "a1");
    web_delete(s, "a2");
    assert_syncing(s, "b1:a b2:a");
    web_report_unsynced(s, "a1", "[{health: {status: Healthy}}]");
    web_report_unsynced(s, "a2", "[{health: {status: Missing}}]");
    assert_syncing(s, "a2:a b1:a b2:a");
}

static void self_heal_gives_a_deleted_application_the_stable_release(scene *s)
{
    web_first_wave_has_b(
        s, "template: {spec: {syncPolicy: {automated: {selfHeal: true}}}}, " ROLLING_SYNC("", SOAK,
                                                                                          ""));
    web_delete(s, "b1");
    assert_syncing(s, "b1:a");
    assert_non_null(sl_operation_info(sl_json_at(web_app(s, "b1"), "operation"), SL_ROLLBACK_INFO));
    web_succeed(s, "b1");
    command(s, SL_COMMAND_ABORT);
    web_delete(s, "a1");
    assert_syncing(s, "a1:a");
}

static void rolling_update_makes_a_deleted_application_again_with_the_stable_spec(scene *s)
{
    web_released(s, AT_COMMIT(COMMIT_A) ", " ROLLING_UPDATE(ROLLS_BACK, "maxUpdate: 1", ""));
    web_edit(s, AT_COMMIT(COMMIT_B));
    web_delete(s, "b1");
    assert_json_has(web_app(s, "b1"), "{spec: {source: {targetRevision: " COMMIT_A "}}}");
    web_succeed(s, "b1");
    command(s, SL_COMMAND_ABORT);
    web_succeed(s, "a1");
    assert_release(s, "RolledBack", "aborted");
    web_delete(s, "b2");
    assert_json_has(web_app(s, "b2"), "{spec: {source: {targetRevision: " COMMIT_A "}}}");
}

static void a_deleted_application_whose_wave_has_passed_gets_the_release_again(scene *s)
{
    web_first_wave_has_b(s, HEALING PLAIN);
    web_succeed(s, "b1");
    web_end_sync(s, "b2", "Succeeded", "Degraded");
    web_delete(s, "a1");
    assert_syncing(s, "a1:b");
}

static void rolling_update_makes_one_whose_wave_has_passed_again_with_the_new_spec(scene *s)
{
    web_released(s, AT_COMMIT(COMMIT_A) ", " ROLLING_UPDATE("", "", ""));
    web_edit(s, AT_COMMIT(COMMIT_B));
    web_succeed(s, "a1 a2");
    command(s, SL_COMMAND_ABORT);
    web_delete(s, "a1");
    assert_json_has(web_app(s, "a1"), "{spec: {source: {targetRevision: " COMMIT_B "}}}");
}

static void rolling_update_marks_the_first_sync_of_one_that_is_made_again_as_a_rollback(scene *s)
{
    web_released(s, AT_COMMIT(COMMIT_A) ", " ROLLING_UPDATE("", "", ""));
    web_edit(s, HEALING);
    web_succeed(s, "a1 a2 b1 b2");
    web_edit(s, AT_COMMIT(COMMIT_B));
    web_delete(s, "b1");
    assert_non_null(sl_operation_info(sl_json_at(web_app(s, "b1"), "operation"), SL_ROLLBACK_INFO));
}

static const web_story stories[] = {
    STORY(a_deleted_application_gets_the_release_that_was_rolled_back_to),
    STORY(an_application_made_again_over_its_resources_is_rolled_back),
    STORY(self_heal_goes_ahead_of_a_rollback_only_where_nothing_runs),
    STORY(self_heal_gives_a_deleted_application_the_stable_release),
    STORY(rolling_update_makes_a_deleted_application_again_with_the_stable_spec),
    STORY(a_deleted_application_whose_wave_has_passed_gets_the_release_again),
    STORY(rolling_update_makes_one_whose_wave_has_passed_again_with_the_new_spec),
    STORY(rolling_update_marks_the_first_sync_of_one_that_is_made_again_as_a_rollback),
};

int main(void)
{
    return RUN_ROWS(stories, web_tell);
}
