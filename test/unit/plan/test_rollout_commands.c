/* What people's commands do to a Rollout, also when its spec is invalid or a write is refused. */
#include "support/rollout_stage.h"

#define TYPO "{typo: 1}"

static void a_pause_waits_for_a_person(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_wait(s, "24h");
    assert_pods(s, "1=2 2=2");
    assert_status(
        s, "{phase: Paused, message: CanaryPauseStep, controllerPause: true, currentStepIndex: 1}");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_pods(s, "2=4");
    assert_status(s, "{phase: Healthy, controllerPause: null, duration: "
                     "{totalManualPauseDurationSeconds: 86400}}");
}

static void one_promotion_ends_one_pause(scene *s)
{
    ro_begin(s, "[{pause: {}}, {pause: {}}]");
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_status(s, "{phase: Paused, currentStepIndex: 1}");
}

static void a_retry_starts_an_aborted_release_again(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "1=4");
    assert_status(s, "{phase: Degraded, currentStepIndex: 0, pauseConditions: null}");
    assert_says(s, "RolloutAborted: Rollout aborted update to revision 2");
    ro_command(s, SL_COMMAND_RETRY);
    assert_pods(s, "1=2 2=2");
    assert_status(s, "{phase: Paused, abortedAt: null}");
}

static void a_full_promotion_overrides_an_abort(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_ABORT);
    ro_edit_status(s, "{promoteFull: true}");
    assert_pods(s, "2=4");
    assert_status(s, "{phase: Healthy, abort: null, promoteFull: null, duration: "
                     "{completionStatus: FastPromoted}}");
}

static void an_abort_overrides_a_full_promotion(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "bad");
    ro_promote_fully(s);
    ro_edit_status(s, "{abort: true}");
    assert_pods(s, "1=4");
    assert_status(s, "{phase: Degraded, promoteFull: null}");
}

static void a_full_promotion_holds_for_a_template_that_the_controller_has_yet_to_see(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_stop(s);
    ro_set_image(s, "2");
    ro_promote_fully(s);
    ro_restart(s);
    assert_pods(s, "2=4");
    ro_set_image(s, "3");
    ro_stop(s);
    ro_set_image(s, "4");
    ro_promote_fully(s);
    ro_restart(s);
    assert_pods(s, "4=4");
    ro_set_image(s, "bad");
    ro_promote_fully(s);
    ro_set_image(s, "5");
    assert_pods(s, "4=2 5=2");
}

static void a_full_promotion_holds_for_a_template_that_has_been_refused_so_far(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_edit_spec(s, "{strategy: {canary: {canaryService: gone}}}");
    ro_set_image(s, "2");
    ro_wait(s, "5s");
    ro_promote_fully(s);
    ro_edit_spec(s, "{strategy: {canary: {canaryService: null}}}");
    assert_pods(s, "2=4");
}

static void a_full_promotion_does_not_hold_for_a_later_template(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_stop(s);
    ro_set_image(s, "2");
    ro_promote_fully(s);
    ro_set_image(s, "3");
    ro_restart(s);
    assert_pods(s, "1=2 3=2");
    ro_stop(s);
    ro_promote_fully(s);
    ro_set_image(s, "2");
    ro_restart(s);
    assert_pods(s, "1=2 2=2");
}

static void between_releases_promote_full_can_only_be_meant_for_the_new_template(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_stop(s);
    ro_set_image(s, "2");
    ro_edit_status(s, "{promoteFull: true}");
    ro_restart(s);
    assert_pods(s, "2=4");
}

static void aborting_a_finished_rollout_does_nothing(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_edit_status(s, "{abort: true}");
    assert_status(s, "{phase: Healthy, abort: null}");
}

static void spec_paused_freezes_everything(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_command(s, SL_COMMAND_PAUSE);
    ro_set_image(s, "2");
    ro_edit_spec(s, "{replicas: 6}");
    ro_wait(s, "1h");
    assert_pods(s, "1=4");
    assert_says(s, "manually paused");
    ro_command(s, SL_COMMAND_PROMOTE);
    assert_pods(s, "1=3 2=3");
    assert_status(s, "{phase: Paused, currentStepIndex: 1}");
}

static void labels_beside_a_workload_are_said_not_to_count(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_edit_spec(s, "{template: {spec: null}, workloadRef: {kind: Deployment, name: other},"
                    " selector: {matchLabels: {app: neither}}}");
    assert_says(s, "those in spec.template do not count");
}

static void a_finished_release_stays_finished_while_it_is_paused(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_command(s, SL_COMMAND_PAUSE);
    assert_status(s, "{phase: Paused, message: manually paused}");
    assert_json_has(sl_json_find(sl_json_at(ro_status(s), "conditions"), "type", "Progressing"),
                    "{reason: NewReplicaSetAvailable}");
}

static void the_abort_command_clears_spec_paused(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_PAUSE);
    ro_edit_status(s, "{abort: true}");
    assert_says(s, "spec.paused keeps");
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "1=4");
}

static void promote_lifts_a_pause_that_came_after_an_abort(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_ABORT);
    ro_command(s, SL_COMMAND_PAUSE);
    ro_command(s, SL_COMMAND_PROMOTE);
    ro_edit_spec(s, "{replicas: 5}");
    assert_pods(s, "1=5");
    assert_status(s, "{abort: true}");
}

static void a_newer_revision_ends_an_abort(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_ABORT);
    ro_set_image(s, "3");
    assert_pods(s, "1=2 3=2");
}

static void an_abort_that_arrives_with_a_revision_holds(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_edit(s, "{spec: {template: {spec: {containers: [{name: main, image: '2'}]}}}, status: "
               "{abort: true}}");
    assert_pods(s, "1=4");
    assert_status(s, "{phase: Degraded}");
    ro_command(s, SL_COMMAND_RETRY);
    assert_pods(s, "1=2 2=2");
}

static void a_second_abort_keeps_the_first_ones_reason(scene *s)
{
    ro_begin(s, "[{plugin: {name: a}}]");
    ro_set_image(s, "2");
    ro_answer(s, "Run", "{phase: PHASE_FAILED, message: nope}");
    ro_command(s, SL_COMMAND_ABORT);
    assert_says(s, "nope");
    ro_edit_status(s, "{abort: null, abortedAt: null}");
    assert_calls(s, "Run", "{}");
}

static void undo_to_the_stable_pods_skips_the_steps(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_UNDO);
    assert_pods(s, "1=4");
    assert_status(s, "{phase: Healthy, duration: {completionStatus: FastRolledBack}}");
}

static void a_missing_service_does_not_stop_an_abort(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_edit_spec(s, "{strategy: {canary: {canaryService: gone}}}");
    ro_wait(s, "5s");
    assert_says(s, "canaryService: Service gone not found");
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "1=4");
}

static void a_missing_service_does_not_stop_an_abort_beside_a_newer_template(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_edit_spec(s, "{strategy: {canary: {canaryService: gone}}}");
    ro_set_image(s, "3");
    ro_wait(s, "5s");
    assert_pods(s, "1=2 2=2");
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "1=4");
}

static void an_abort_keeps_the_last_pods_that_serve(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_delete_set(s, "1");
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "2=2");
}

static void an_abort_under_an_invalid_spec_holds_for_the_corrected_one(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_edit_spec(s, TYPO);
    ro_set_image(s, "3");
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "1=4");
    assert_says(s, "RolloutAborted: Rollout aborted update to revision 2; InvalidSpec: spec.typo");
    ro_edit_spec(s, "{typo: null}");
    assert_pods(s, "1=4");
    assert_status(s, "{phase: Degraded, abort: true}");
    ro_command(s, SL_COMMAND_RETRY);
    assert_pods(s, "1=2 3=2");
}

static void an_abort_under_invalid_replicas_goes_back_to_the_last_valid_count(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_edit_spec(s, "{replicas: -1, template: null, strategy: null}");
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "1=4");
}

static void an_abort_under_an_invalid_spec_undoes_plugin_steps(scene *s)
{
    ro_begin(s, "[{setWeight: 50}, {plugin: {name: a, config: {k: 1}}}]");
    ro_set_image(s, "2");
    ro_edit_spec(s, TYPO);
    ro_command(s, SL_COMMAND_ABORT);
    assert_calls(s, "Abort", "{config_json: '{\"k\":1}'}");
}

static void a_retry_under_an_invalid_spec_starts_from_the_first_step(scene *s)
{
    ro_begin(s, "[{setWeight: 25}, {pause: {}}, {setWeight: 75}, {pause: {}}]");
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_PROMOTE);
    ro_edit_spec(s, TYPO);
    ro_command(s, SL_COMMAND_ABORT);
    ro_edit_status(s, "{abort: null}");
    ro_edit_spec(s, "{typo: null}");
    assert_pods(s, "1=3 2=1");
}

static void a_newer_template_ends_an_abort_that_came_before_the_typo(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_ABORT);
    ro_edit_spec(s, TYPO);
    ro_set_image(s, "3");
    assert_pods(s, "1=4");
    ro_edit_spec(s, "{typo: null}");
    assert_pods(s, "1=2 3=2");
}

static void an_abort_leaves_the_pods_to_which_another_controller_routes_traffic(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_edit_spec(s, "{strategy: {canary: {trafficRouting: {smi: {}}}}}");
    ro_edit_status(s, "{canary: {weights: {canary: {weight: 50}}}}");
    ro_command(s, SL_COMMAND_ABORT);
    ro_wait(s, "1h");
    assert_says(s, "the canary keeps its pods until its traffic is known to be back");
    assert_says(s, "trafficRouting.smi: is not supported");
    assert_pods(s, "1=4 2=2");
}

static void undo_goes_back_one_revision_from_a_template_that_was_refused(scene *s)
{
    ro_begin(s, "[]");
    ro_set_image(s, "2");
    ro_edit_spec(s, TYPO);
    ro_set_image(s, "3");
    ro_command(s, SL_COMMAND_UNDO);
    ro_edit_spec(s, "{typo: null}");
    assert_pods(s, "2=4");
    assert_status(s, "{phase: Healthy}");
}

static void undo_without_a_workload_can_only_go_back_to_the_stable_pods(scene *s)
{
    ro_begin(s, "[]");
    ro_set_image(s, "2");
    ro_edit_spec(s, "{template: null, workloadRef: {kind: Deployment, name: gone}}");
    assert_contains(
        ro_try(s, (sl_command){SL_COMMAND_UNDO}),
        "cannot put back revision 1: spec.workloadRef: Deployment shop/gone: not found");
}

static void an_abort_that_the_server_refuses_says_so(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_refuse(s, "ReplicaSet");
    ro_command(s, SL_COMMAND_ABORT);
    assert_says(s, "the abort is blocked, and 2 of its pods remain: " REFUSAL);
    ro_refuse(s, NULL);
    assert_pods(s, "1=4");
    assert_status(s, "{message: 'RolloutAborted: Rollout aborted update to revision 2'}");
}

static void an_abort_goes_on_past_a_service_that_cannot_be_switched(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_add_canary_service(s);
    ro_set_image(s, "2");
    ro_refuse(s, "Service");
    ro_command(s, SL_COMMAND_ABORT);
    ro_wait(s, "2s");
    assert_pods(s, "1=4");
    assert_says(s, REFUSAL);
}

static void assert_service_selects_stable_pods(scene *s, const char *name)
{
    assert_string_equal(sl_json_str(scene_get(s, &sl_kind_service, name), "spec", "selector",
                                    "rollouts-pod-template-hash"),
                        sl_json_str(ro_status(s), "stableRS"));
}

static void an_abort_goes_on_past_services_that_cannot_be_read(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_add_canary_service(s);
    ro_set_image(s, "2");
    ro_break_watch(s, &sl_kind_service, "forbidden");
    assert_says(s, "canaryService: cannot read Service canary: forbidden");
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "1=4");
    assert_says(s, "cannot read Services, so one may select pods that are gone: forbidden");
    ro_break_watch(s, &sl_kind_service, NULL);
    assert_service_selects_stable_pods(s, "canary");
}

static void an_abort_holds_for_a_workloads_template_that_arrives_after_it(scene *s)
{
    static const char *const edit = "{metadata: {generation: %d}, spec: {template: {spec: "
                                    "{containers: [{name: main, image: %s}]}}}}";
    ro_begin(s, HALF_THEN_PAUSE);
    ro_edit_spec(s, "{template: null, workloadRef: {kind: Deployment, name: other}}");
    ro_stop(s);
    scene_edit(s, &sl_kind_deployment, "other", sl_arena_format(&s->arena, edit, 2, "newer"));
    ro_command(s, SL_COMMAND_ABORT);
    /* The controller's watch of Deployments lags behind that of Rollouts. */
    scene_edit(s, &sl_kind_deployment, "other", sl_arena_format(&s->arena, edit, 1, "other"));
    ro_restart(s);
    scene_edit(s, &sl_kind_deployment, "other", sl_arena_format(&s->arena, edit, 2, "newer"));
    ro_settle(s);
    assert_pods(s, "1=4");
    assert_json_has(scene_get(s, &sl_kind_rollout, "web"),
                    "{metadata: {annotations: {sluice.dev/abort-template: null}}}");
}

static void an_abort_that_has_begun_goes_on_without_the_workload(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_edit_spec(s, "{template: null, workloadRef: {kind: Deployment, name: other}}");
    ro_stop(s);
    ro_edit_status(s, "{abort: true, abortedAt: '2026-01-05T12:00:00Z', phase: Progressing}");
    ro_break_watch(s, &sl_kind_deployment, "forbidden");
    ro_restart(s);
    assert_pods(s, "1=4");
    assert_says(s, "forbidden");
}

static void an_outage_does_not_end_an_abort_whose_steps_argo_hashed_differently(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_edit_spec(s, "{template: null, workloadRef: {kind: Deployment, name: other}}");
    ro_command(s, SL_COMMAND_ABORT);
    ro_stop(s);
    ro_edit_status(s, "{currentStepHash: other}");
    ro_break_watch(s, &sl_kind_deployment, "no answer");
    ro_restart(s);
    ro_break_watch(s, &sl_kind_deployment, NULL);
    assert_pods(s, "1=4");
}

static void an_abort_switches_a_service_that_a_misspelt_strategy_hides(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_add_canary_service(s);
    scene_add(s, &sl_kind_service, "{metadata: {name: all}, spec: {selector: {app: web}}}");
    ro_set_image(s, "2");
    ro_edit_spec(s, "{strategy: {canary: null, cannary: {canaryService: canary}}}");
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "1=4");
    assert_service_selects_stable_pods(s, "canary");
    assert_json_has(scene_get(s, &sl_kind_service, "all"),
                    "{spec: {selector: {rollouts-pod-template-hash: null}}}");
}

static void an_abort_under_misspelt_replicas_goes_back_to_the_last_valid_count(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_edit_spec(s, "{replicas: null, replica: 4}");
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "1=4");
}

static void an_invalid_spec_never_shrinks_the_stable_pods(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_command(s, SL_COMMAND_ABORT);
    ro_edit_spec(s, "{replicas: null, replica: 4}");
    assert_pods(s, "1=4");
    ro_edit_spec(s, "{replicas: 1}");
    assert_pods(s, "1=4");
    ro_break_pods(s, "1");
    assert_pods(s, "1=4");
    ro_edit_spec(s, "{replica: null}");
    assert_pods(s, "1=1");
}

static void routing_that_argo_left_in_the_status_ends_with_a_spec_that_has_none(scene *s)
{
    ro_begin(s, HALF_THEN_PAUSE);
    ro_set_image(s, "2");
    ro_edit_status(s, "{canary: {weights: {canary: {weight: 0}}}, blueGreen: {activeSelector: a}}");
    assert_status(s, "{canary: {weights: null}, blueGreen: {activeSelector: null}}");
    ro_command(s, SL_COMMAND_PROMOTE);
    ro_set_image(s, "3");
    ro_edit_spec(s, TYPO);
    ro_command(s, SL_COMMAND_ABORT);
    assert_pods(s, "2=4");
}

static const ro_test tests[] = {
    RO_TEST(a_pause_waits_for_a_person),
    RO_TEST(one_promotion_ends_one_pause),
    RO_TEST(a_retry_starts_an_aborted_release_again),
    RO_TEST(a_full_promotion_overrides_an_abort),
    RO_TEST(an_abort_overrides_a_full_promotion),
    RO_TEST(a_full_promotion_holds_for_a_template_that_the_controller_has_yet_to_see),
    RO_TEST(a_full_promotion_holds_for_a_template_that_has_been_refused_so_far),
    RO_TEST(a_full_promotion_does_not_hold_for_a_later_template),
    RO_TEST(between_releases_promote_full_can_only_be_meant_for_the_new_template),
    RO_TEST(aborting_a_finished_rollout_does_nothing),
    RO_TEST(spec_paused_freezes_everything),
    RO_TEST(labels_beside_a_workload_are_said_not_to_count),
    RO_TEST(a_finished_release_stays_finished_while_it_is_paused),
    RO_TEST(the_abort_command_clears_spec_paused),
    RO_TEST(promote_lifts_a_pause_that_came_after_an_abort),
    RO_TEST(a_newer_revision_ends_an_abort),
    RO_TEST(an_abort_that_arrives_with_a_revision_holds),
    RO_TEST(a_second_abort_keeps_the_first_ones_reason),
    RO_TEST(undo_to_the_stable_pods_skips_the_steps),
    RO_TEST(a_missing_service_does_not_stop_an_abort),
    RO_TEST(a_missing_service_does_not_stop_an_abort_beside_a_newer_template),
    RO_TEST(an_abort_keeps_the_last_pods_that_serve),
    RO_TEST(an_abort_under_an_invalid_spec_holds_for_the_corrected_one),
    RO_TEST(an_abort_under_invalid_replicas_goes_back_to_the_last_valid_count),
    RO_TEST(an_abort_under_an_invalid_spec_undoes_plugin_steps),
    RO_TEST(a_retry_under_an_invalid_spec_starts_from_the_first_step),
    RO_TEST(a_newer_template_ends_an_abort_that_came_before_the_typo),
    RO_TEST(an_abort_leaves_the_pods_to_which_another_controller_routes_traffic),
    RO_TEST(undo_goes_back_one_revision_from_a_template_that_was_refused),
    RO_TEST(undo_without_a_workload_can_only_go_back_to_the_stable_pods),
    RO_TEST(an_abort_that_the_server_refuses_says_so),
    RO_TEST(an_abort_goes_on_past_a_service_that_cannot_be_switched),
    RO_TEST(an_abort_goes_on_past_services_that_cannot_be_read),
    RO_TEST(an_abort_holds_for_a_workloads_template_that_arrives_after_it),
    RO_TEST(an_abort_that_has_begun_goes_on_without_the_workload),
    RO_TEST(an_outage_does_not_end_an_abort_whose_steps_argo_hashed_differently),
    RO_TEST(an_abort_switches_a_service_that_a_misspelt_strategy_hides),
    RO_TEST(an_abort_under_misspelt_replicas_goes_back_to_the_last_valid_count),
    RO_TEST(an_invalid_spec_never_shrinks_the_stable_pods),
    RO_TEST(routing_that_argo_left_in_the_status_ends_with_a_spec_that_has_none),
};

int main(void)
{
    return RUN_ROWS(tests, ro_run);
}
