/* A Rollout and its routers: slow and silent ones, drift, and handing routes back. */
#include "api/meta.h"
#include "domain/routed.h"
#include "plan/rollout/rollout.h"
#include "support/traffic_stage.h"

#define STEPS "steps: [{setWeight: 25}, " TR_HEADER ", {pause: {}}]"

static json_t *route(scene *s)
{
    return scene_get(s, &tr_kind_route, "web");
}

static json_t *web(scene *s)
{
    return scene_get(s, &sl_kind_rollout, "web");
}

static tr_router *begin_and_pause(scene *s)
{
    tr_router *router = tr_begin_canary(s, TR_SERVICES ", " STEPS);
    ro_set_image(s, "2");
    assert_traffic(s, "1:75 2:25 beta");
    return router;
}

static void no_step_passes_until_the_router_says_that_it_is_in_effect(scene *s)
{
    tr_router *router = tr_begin_canary(s, TR_SERVICES ", " STEPS);
    ro_break_pods(s, "2");
    ro_set_image(s, "2");
    router->pending = "the gateway lags";
    ro_break_pods(s, NULL);
    ro_wait(s, "10s");
    assert_status(s, "{currentStepIndex: 0, canary: {weights: {verified: false}}}");
    assert_says(s, "router router: the gateway lags");
    router->pending = NULL;
    ro_wait(s, "2s");
    assert_status(s, "{phase: Paused}");
}

static void an_abort_needs_no_router_even_after_a_restart(scene *s)
{
    begin_and_pause(s)->silent = true;
    ro_restart(s);
    ro_command(s, SL_COMMAND_ABORT);
    assert_traffic(s, "1:100 2:0");
    ro_wait(s, "1m");
    assert_pods(s, "1=4");
}

static void an_abort_needs_no_valid_spec(scene *s)
{
    begin_and_pause(s);
    ro_edit_spec(s, "{strategy: {canary: {trafficRouting: null, traficRouting: {}}}}");
    assert_traffic(s, "1:75 2:25 beta");
    ro_command(s, SL_COMMAND_ABORT);
    assert_traffic(s, "1:100 2:0");
    ro_wait(s, "1m");
    assert_pods(s, "1=4");
}

static void the_way_back_keeps_what_others_have_changed_since(scene *s)
{
    begin_and_pause(s)->silent = true;
    scene_edit(s, &tr_kind_route, "web", "{spec: {rules: [{name: docs}, {name: beta}]}}");
    ro_command(s, SL_COMMAND_ABORT);
    assert_traffic(s, "1:100 2:0 docs");
}

static void without_a_way_back_the_canary_service_moves_and_the_pods_stay(scene *s)
{
    tr_set_up(s)->external = true;
    tr_router *router = begin_and_pause(s);
    router->silent = true;
    ro_command(s, SL_COMMAND_ABORT);
    assert_traffic(s, "1:75 1:25 beta");
    ro_wait(s, "10m");
    assert_pods(s, "1=4 2=1");
    assert_says(s, "the canary keeps its pods until its traffic is known to be back");
    router->silent = false;
    ro_restart(s);
    ro_wait(s, "31s");
    assert_traffic(s, "1:100 1:0");
    assert_pods(s, "1=4");
}

static void a_silent_router_leaves_a_healthy_rollout_healthy(scene *s)
{
    tr_begin_canary(s, TR_SERVICES)->silent = true;
    uint64_t version = sl_version(web(s));
    ro_restart(s);
    ro_wait(s, "1h");
    assert_int_equal(sl_version(web(s)), version);
}

static void drift_in_a_route_is_put_right(scene *s)
{
    begin_and_pause(s);
    scene_edit(s, &tr_kind_route, "web", "{spec: {backends: [{name: stable}, {name: canary}]}}");
    ro_settle(s);
    assert_traffic(s, "1:75 2:25 beta");
}

static void a_missing_route_shows_and_holds_the_release(scene *s)
{
    tr_begin_canary(s, TR_SERVICES ", " STEPS);
    json_t *saved = route(s);
    sl_table_remove(sl_store_table(&s->store, (sl_ref){NULL, &tr_kind_route, SCENE_NAMESPACE}),
                    saved);
    ro_settle(s);
    assert_says(s, "router router: Route shop/web not found");
    ro_set_image(s, "2");
    assert_pods(s, "1=4");
    scene_put(s, NULL, &tr_kind_route, saved);
    ro_settle(s);
    ro_wait(s, "1m");
    assert_status(s, "{phase: Paused}");
}

static void a_step_that_the_router_cannot_do_is_refused_by_name(scene *s)
{
    tr_set_up(s)->lacks_routes = true;
    ro_create(s, "{canary: {" TR_ROUTER ", " TR_SERVICES ", " STEPS "}}");
    ro_set_image(s, "1");
    assert_says(s, "router router: it cannot do step 2/3 (setHeaderRoute beta)");
}

static void a_router_that_is_not_configured_is_named(scene *s)
{
    tr_begin_canary(s, TR_SERVICES ", " STEPS);
    scene_configure_plugin(s, "router", "{missing: true}");
    ro_set_image(s, "2");
    assert_says(s, "router router: ");
    assert_status(s, "{phase: Progressing, currentStepIndex: 0}");
}

static void a_refused_write_shows_in_the_servers_words(scene *s)
{
    tr_begin_canary(s, TR_SERVICES ", " STEPS);
    ro_refuse(s, "Route");
    ro_set_image(s, "2");
    assert_says(s, REFUSAL);
    assert_status(s, "{currentStepIndex: 0}");
}

static void the_finalizer_lasts_while_traffic_is_shifted_and_puts_it_back(scene *s)
{
    tr_router *router = tr_begin_canary(s, TR_SERVICES ", " STEPS);
    assert_json_has(web(s), "{metadata: {finalizers: null}}");
    ro_set_image(s, "2");
    assert_json_has(web(s), "{metadata: {finalizers: [sluice.dev/traffic]}}");
    router->silent = true;
    ro_edit(s, "{metadata: {deletionTimestamp: '2026-01-05T12:00:00Z'}}");
    assert_traffic(s, "1:100 2:0");
    assert_false(sl_is_routed(route(s)));
    assert_null(sl_finalizer(web(s), "sluice.dev/traffic"));
}

static void a_spec_that_drops_its_router_has_its_subsets_widened(scene *s)
{
    tr_set_up(s)->by_hash = true;
    tr_begin_canary(s, "steps: [{setWeight: 25}, {pause: {}}]");
    ro_set_image(s, "2");
    ro_edit_spec(s, "{strategy: {canary: {trafficRouting: null}}}");
    assert_traffic(s, "*:100 *:0");
    ro_wait(s, "29s");
    assert_pods(s, "1=4 2=1");
    ro_wait(s, "2s");
    assert_pods(s, "1=3 2=1");
    assert_json_has(web(s),
                    "{metadata: {annotations: {sluice.dev/routing: null}}, status: {canary: "
                    "{weights: null}}}");
    assert_null(sl_finalizer(web(s), "sluice.dev/traffic"));
}

static void a_manifest_keeps_what_the_router_has_changed(scene *s)
{
    begin_and_pause(s);
    json_auto_t *manifest = yaml("{apiVersion: routes.test/v1, kind: Route, metadata: {name: web}, "
                                 "spec: {backends: [{name: canary, port: 81}, {name: stable}]}}");
    assert_json(sl_json_at(sl_routed_overlay(&s->arena, route(s), manifest), "spec"),
                "{backends: [{name: canary, port: 81, weight: 25}, {name: stable, weight: 75}], "
                "rules: [{name: beta}]}");
}

static void a_record_that_names_other_kinds_reaches_nothing(scene *s)
{
    tr_begin(s, "{canary: {}}");
    ro_edit(
        s, "{metadata: {annotations: {sluice.dev/routing: '{\"x\": {\"objects\": [{\"apiVersion\": "
           "\"v1\", \"kind\": \"Secret\", \"resource\": \"secrets\", \"namespace\": \"shop\", "
           "\"name\": \"a\"}]}}'}}}");
    assert_null(
        sl_store_find(&s->store, (sl_ref){NULL, &(sl_kind){"v1", "Secret", "secrets", true}}));
    assert_null(sl_annotation(web(s), SL_ROUTING_ANNOTATION));
}

static void a_deletion_does_not_wait_for_a_kind_that_has_been_uninstalled(scene *s)
{
    tr_router *router = begin_and_pause(s);
    ro_break_watch(s, &tr_kind_route, "no route to host");
    ro_edit(s, "{metadata: {deletionTimestamp: '2026-01-05T12:00:00Z'}}");
    assert_says(s,
                "being deleted; its routes are being put back: router router: cannot read routes");
    router->kind_is_gone = true;
    ro_restart(s);
    assert_null(sl_finalizer(web(s), "sluice.dev/traffic"));
}

static void the_message_tells_of_the_split_that_is_stored_with_it(scene *s)
{
    tr_begin_canary(s, TR_SERVICES ", " STEPS);
    ro_set_image(s, "2");
    ro_stop(s);
    ro_command(s, SL_COMMAND_PROMOTE);
    scene_plan(s, sl_rollout_plan, &sl_kind_rollout, "web");
    scene_apply(s);
    ro_restart(s);
    ro_wait(s, "6s");
    ro_stop(s);
    s->now_ms += 5 * SL_SECOND;
    scene_plan(s, sl_rollout_plan, &sl_kind_rollout, "web");
    scene_apply(s);
    assert_status(s, "{canary: {weights: {verified: false}}}");
    assert_says(s, "traffic is being routed (stable 100, canary 0)");
}

static void one_stable_pod_that_is_down_does_not_keep_a_dropped_router(scene *s)
{
    begin_and_pause(s);
    ro_limit_pods(s, "1", 3);
    ro_edit_spec(s, "{strategy: {canary: {trafficRouting: null, steps: [{pause: {}}]}}}");
    assert_false(sl_is_routed(route(s)));
}

static void subsets_that_another_rollout_holds_are_left_to_it(scene *s)
{
    tr_set_up(s)->by_hash = true;
    scene_edit(s, &tr_kind_route, "web",
               "{metadata: {annotations: {sluice.dev/routed-0: '{\"rollout\": \"shop/other\", "
               "\"destinations\": [{\"hash\": \"7f7f7f\"}]}'}}, spec: {backends: [{name: stable, "
               "rollouts-pod-template-hash: 7f7f7f}, {name: canary}]}}");
    uint64_t version = sl_version(route(s));
    ro_create(s, "{canary: {" TR_ROUTER "}}");
    ro_set_image(s, "1");
    assert_says(s, "Route shop/web sends that traffic to the pods of Rollout shop/other");
    assert_int_equal(sl_version(route(s)), version);
}

static void the_stable_template_again_needs_no_router_either(scene *s)
{
    begin_and_pause(s)->silent = true;
    ro_set_image(s, "1");
    assert_traffic(s, "1:100 2:0");
}

static void a_header_route_that_argo_left_stays_in_a_paused_rollout(scene *s)
{
    begin_and_pause(s);
    ro_stop(s);
    ro_command(s, SL_COMMAND_PAUSE);
    ro_edit_status(s, "{conditions: null}");
    tr_trail(s);
    ro_restart(s);
    assert_trail(s, "");
}

static void a_fault_that_comes_with_the_template_lets_no_pod_start(scene *s)
{
    tr_router *router = tr_begin_canary(s, TR_SERVICES ", " STEPS);
    ro_stop(s);
    router->lacks_routes = true;
    ro_edit_spec(s, "{strategy: {canary: {trafficRouting: {plugins: {router: {old: true}}}}}}");
    ro_set_image(s, "2");
    ro_restart(s);
    assert_says(s, "it cannot do step 2/3");
    assert_pods(s, "1=4");
}

static const ro_test tests[] = {
    RO_TEST(no_step_passes_until_the_router_says_that_it_is_in_effect),
    RO_TEST(an_abort_needs_no_router_even_after_a_restart),
    RO_TEST(an_abort_needs_no_valid_spec),
    RO_TEST(the_way_back_keeps_what_others_have_changed_since),
    RO_TEST(without_a_way_back_the_canary_service_moves_and_the_pods_stay),
    RO_TEST(a_silent_router_leaves_a_healthy_rollout_healthy),
    RO_TEST(drift_in_a_route_is_put_right),
    RO_TEST(a_missing_route_shows_and_holds_the_release),
    RO_TEST(a_step_that_the_router_cannot_do_is_refused_by_name),
    RO_TEST(a_router_that_is_not_configured_is_named),
    RO_TEST(a_refused_write_shows_in_the_servers_words),
    RO_TEST(the_finalizer_lasts_while_traffic_is_shifted_and_puts_it_back),
    RO_TEST(a_spec_that_drops_its_router_has_its_subsets_widened),
    RO_TEST(a_manifest_keeps_what_the_router_has_changed),
    RO_TEST(a_record_that_names_other_kinds_reaches_nothing),
    RO_TEST(a_deletion_does_not_wait_for_a_kind_that_has_been_uninstalled),
    RO_TEST(the_message_tells_of_the_split_that_is_stored_with_it),
    RO_TEST(one_stable_pod_that_is_down_does_not_keep_a_dropped_router),
    RO_TEST(subsets_that_another_rollout_holds_are_left_to_it),
    RO_TEST(the_stable_template_again_needs_no_router_either),
    RO_TEST(a_header_route_that_argo_left_stays_in_a_paused_rollout),
    RO_TEST(a_fault_that_comes_with_the_template_lets_no_pod_start),
};

int main(void)
{
    return RUN_ROWS(tests, ro_run);
}
