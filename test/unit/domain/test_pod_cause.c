/* Why a workload's pods are stuck: the words, and what it costs to find them. */
#include <errno.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/pod_cause.h"
#include "support/scene.h"

#define SINCE " (since 2026-01-05T11:50:00Z)"
#define THE_POD "the pod shop/web-1 "
#define MAIN(status) "containerStatuses: [{name: main, " status "}]"
#define WAITING(reason, message) "state: {waiting: {reason: " reason ", message: '" message "'}}"
#define CRASHED(end) "restartCount: 4, lastState: {terminated: {" end "}}"
#define RUNNING(since) "state: {running: {startedAt: '2026-01-05T" since "Z'}}"
#define PULL THE_POD "cannot pull the image web:2 (ImagePullBackOff)"
#define CRASH THE_POD "keeps crashing in the container main (CrashLoopBackOff, exit code 3)" SINCE
#define BACKING_OFF MAIN(WAITING("CrashLoopBackOff", "back-off 10s") ", " CRASHED("exitCode: 3"))

static const char *said; /* as if it were stored in the status */

static void explain(sl_pass *pass)
{
    said = sl_workload_cause(pass, NULL, pass->self->json, 0, said);
}

static const sl_pass *plan(scene *s)
{
    return scene_plan(s, explain, &sl_kind_deployment, "web");
}

static void add_workload(scene *s, const char *status)
{
    said = NULL;
    scene_add(s, &sl_kind_deployment,
              sl_arena_format(&s->arena,
                              "{kind: Deployment, metadata: {name: web}, status: {%s},"
                              " spec: {replicas: 2, selector: {matchLabels: {app: web}}}}",
                              status));
}

static void stand_still(scene *s, const char *status)
{
    add_workload(s, status);
    plan(s);
    s->now_ms += 10 * SL_SECOND;
    plan(s);
}

static void answer(scene *s, const char *status)
{
    scene_answer(s, scene_find_call(s, "/pods"),
                 sl_arena_format(&s->arena,
                                 "items: [{metadata: {name: web-1, namespace: shop, uid: p,"
                                 " creationTimestamp: '2026-01-05T11:50:00Z'}, status: {%s},"
                                 " spec: {containers: [{name: main, image: 'web:2',"
                                 " readinessProbe: {periodSeconds: 10}}]}}]",
                                 status));
    plan(s);
}

static const struct row {
    const char *name, *status, *want, *command;
} rows[] = {
    {"a missing image", MAIN(WAITING("ErrImagePull", "not found")), PULL ": not found" SINCE,
     "kubectl describe pod web-1 -n shop"},
    {"its back-off", MAIN(WAITING("ImagePullBackOff", "Back-off pulling")), PULL SINCE},
    {"a back-off that has the pull's words",
     MAIN(WAITING("ImagePullBackOff", "Back-off pulling: ErrImagePull: denied")),
     PULL ": denied" SINCE},
    {"a crash loop", BACKING_OFF, CRASH, "kubectl logs web-1 -n shop -c main --previous"},
    {"a crash loop as it starts again", MAIN(RUNNING("11:59:59") ", " CRASHED("exitCode: 3")),
     CRASH},
    {"a crash loop as it ends, without what the container wrote",
     MAIN("restartCount: 4, state: {terminated: {exitCode: 3, message: hunter2}}"), CRASH},
    {"too little memory",
     MAIN(WAITING("CrashLoopBackOff", "") ", " CRASHED("exitCode: 137, reason: OOMKilled")),
     THE_POD "keeps crashing in the container main (CrashLoopBackOff, exit code 137, "
             "OOMKilled)" SINCE},
    {"an init container",
     "phase: Pending, initContainerStatuses: [{name: setup, " WAITING(
         "CrashLoopBackOff", "") ", " CRASHED("exitCode: 1") "}]",
     THE_POD "keeps crashing in the init container setup (CrashLoopBackOff, exit code 1)" SINCE,
     "kubectl logs web-1 -n shop -c setup --previous"},
    {"a missing Secret", MAIN(WAITING("CreateContainerConfigError", "secret \"db\" not found")),
     THE_POD "cannot start the container main (CreateContainerConfigError): secret \"db\" not "
             "found" SINCE},
    {"no node",
     "phase: Pending, conditions: [{type: PodScheduled, status: 'False', message: '0/3 nodes are "
     "available: 3 Insufficient cpu. preemption: 0/3 nodes are available.'}]",
     THE_POD "cannot be scheduled: 0/3 nodes are available: 3 Insufficient cpu" SINCE},
    {"a failing probe", MAIN(RUNNING("11:59:00")),
     THE_POD "fails the readiness probe of the container main" SINCE},
    {"a probe that has tries left", MAIN(RUNNING("11:59:50")), ""},
    {"one restart", MAIN(RUNNING("11:59:59") ", restartCount: 1, lastState: {terminated: {}}"), ""},
    {"a ready pod", "conditions: [{type: Ready, status: 'True'}], " MAIN(CRASHED("")), ""},
};

static void check(void **state)
{
    const struct row *row = *state;
    SCENE(s);
    stand_still(&s, "replicas: 2");
    answer(&s, row->status);
    assert_string_equal(sl_or(said, ""), row->want);
    if (row->command)
        assert_string_equal(sl_cause_command(&s.arena, said), row->command);
}

static void a_workload_that_moves_costs_no_request(void **state)
{
    (void)state;
    SCENE(s);
    add_workload(&s, "replicas: 2");
    for (int ready = 0; ready <= 2; ready++) {
        scene_edit(&s, &sl_kind_deployment, "web",
                   sl_arena_format(&s.arena, "{status: {readyReplicas: %d}}", ready));
        assert_int_equal(plan(&s)->calls.count, 0);
        s.now_ms += 9 * SL_SECOND;
        assert_int_equal(plan(&s)->calls.count, 0);
    }
    assert_int_equal(s.pass.wake_ms, 0);
}

static void only_a_page_of_the_new_pods_is_asked_for(void **state)
{
    (void)state;
    SCENE(s);
    stand_still(&s, "replicas: 2, conditions: [{type: Progressing,"
                    " message: 'ReplicaSet \"web-5d6c\" is progressing.'}]");
    assert_json_has(scene_find_call(&s, "/pods")->request.query,
                    "{labelSelector: 'app=web,pod-template-hash=5d6c', limit: '50'}");
    scene_answer(&s, scene_find_call(&s, "/pods"), "{metadata: {continue: more}, items: []}");
    assert_json_has(plan(&s)->calls.items[1].request.query, "fieldSelector: status.phase=Pending");
}

static void the_words_stand_through_back_offs_and_a_restart(void **state)
{
    (void)state;
    SCENE(s);
    stand_still(&s, "replicas: 2");
    answer(&s, MAIN(WAITING("ErrImagePull", "read tcp 10.0.0.1:40112: reset")));
    const char *first = said;
    answer(&s, MAIN(WAITING("ImagePullBackOff", "Back-off pulling")));
    assert_string_equal(said, first);
    answer(&s, MAIN(WAITING("ErrImagePull", "read tcp 10.0.0.1:5873: reset")));
    assert_string_equal(said, first);
    scene_restart(&s);
    plan(&s);
    assert_string_equal(said, first);
    answer(&s, MAIN(WAITING("ErrImagePull", "denied")));
    assert_string_equal(said, PULL ": denied" SINCE);
}

static void a_missing_right_gives_no_cause(void **state)
{
    (void)state;
    SCENE(s);
    stand_still(&s, "replicas: 2");
    scene_refuse(&s, scene_find_call(&s, "/pods"), -EACCES, "pods is forbidden");
    assert_int_equal(plan(&s)->events.count, 0);
    assert_null(said);
}

static void a_missing_volume_is_found_in_the_pods_events(void **state)
{
    (void)state;
    SCENE(s);
    stand_still(&s, "replicas: 2");
    answer(&s, "phase: Pending, " MAIN(WAITING("ContainerCreating", "")));
    assert_null(said);
    scene_answer(&s, scene_find_call(&s, "/events"),
                 "items: [{reason: FailedScheduling, message: earlier},"
                 " {reason: FailedMount, message: 'secret \"tls\" not found'}]");
    plan(&s);
    assert_string_equal(said, THE_POD "cannot start: secret \"tls\" not found" SINCE);
}

static void a_refusal_needs_no_request_and_names_no_pod(void **state)
{
    (void)state;
    SCENE(s);
    add_workload(&s, "conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreate,"
                     " lastTransitionTime: '2026-01-05T11:50:00Z',"
                     " message: 'pods \"web-x\" is forbidden: exceeded quota: pods'}]");
    assert_int_equal(plan(&s)->calls.count, 0);
    assert_string_equal(said,
                        "no pod can be created in the namespace shop: exceeded quota: pods" SINCE);
}

static void a_command_takes_only_names_from_a_message(void **state)
{
    (void)state;
    SCENE(s);
    assert_null(sl_cause_command(&s.arena, "the pod $(id)/x cannot start"));
    assert_null(sl_cause_command(&s.arena, "the pod shop/--all cannot start"));
    assert_string_equal(sl_cause_command(&s.arena, "the pod shop/x;id cannot start"),
                        "kubectl describe pod x -n shop");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_workload_that_moves_costs_no_request),
        cmocka_unit_test(only_a_page_of_the_new_pods_is_asked_for),
        cmocka_unit_test(the_words_stand_through_back_offs_and_a_restart),
        cmocka_unit_test(a_missing_right_gives_no_cause),
        cmocka_unit_test(a_missing_volume_is_found_in_the_pods_events),
        cmocka_unit_test(a_refusal_needs_no_request_and_names_no_pod),
        cmocka_unit_test(a_command_takes_only_names_from_a_message),
    };
    return RUN_ROWS(rows, check) + cmocka_run_group_tests(tests, NULL, NULL);
}
