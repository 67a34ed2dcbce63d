/* An Experiment's templates, from their start to their end. */
#include "api/argo.h"
#include "base/text.h"
#include "domain/experiment.h"
#include "plan/experiment/experiment.h"
#include "support/experiment_stage.h"

#define EXPERIMENT &sl_kind_experiment, "try"
#define NAMED "templates: [" EX_TEMPLATE("a", "one", "service: {name: trial}") "]"

static json_t *service(scene *s, const char *name)
{
    return scene_get(s, &sl_kind_service, name);
}

static const char *hash_of(scene *s, const char *name)
{
    return sl_label(scene_get(s, &sl_kind_replica_set, name), SL_HASH_LABEL);
}

static void pods_run_for_the_duration_and_outlive_it_by_the_delay(scene *s)
{
    ex_begin(s, "duration: 10m, " EX_TWO);
    assert_experiment(s, "{phase: Running, templateStatuses: [{name: a, status: Running, replicas: "
                         "1, availableReplicas: 1, serviceName: try-a}, {serviceName: null}]}");
    assert_json_has(scene_get(s, &sl_kind_replica_set, "try-b"),
                    "{metadata: {annotations: {experiment.argoproj.io/name: try, "
                    "experiment.argoproj.io/template-name: b}, labels: {app: web}}}");
    uint64_t version = s->version;
    ex_wait(s, "9m59s");
    assert_int_equal(s->version, version);
    ex_wait(s, "30s");
    assert_experiment(s, "{phase: Successful, message: null}");
    assert_non_null(service(s, "try-a"));
    assert_int_equal(ex_size(s, "try-a"), 1);
    ex_wait(s, "1s");
    assert_null(service(s, "try-a"));
    assert_int_equal(ex_size(s, "try-a") + ex_size(s, "try-b"), 0);
    assert_false(sl_experiment_was_terminated(scene_get(s, EXPERIMENT)));
}

static void equal_templates_get_hashes_of_their_own(scene *s)
{
    ex_begin(s, "templates: [" EX_TEMPLATE("a", "one", "service: {}") "," EX_TEMPLATE("b", "one",
                                                                                      "") "]");
    assert_string_not_equal(hash_of(s, "try-a"), hash_of(s, "try-b"));
    assert_string_equal(sl_json_str(service(s, "try-a"), "spec", "selector", SL_HASH_LABEL),
                        hash_of(s, "try-a"));
}

static void a_service_has_the_ports_of_the_pods(scene *s)
{
    ex_begin(s,
             "templates: [{name: a.b, service: {}, selector: {matchLabels: {app: web}}, template: "
             "{metadata: {labels: {app: web}}, spec: {containers: [{ports: [{containerPort: 53, "
             "protocol: UDP}, {containerPort: 9090, name: http}]}, {ports: [{containerPort: "
             "9090}, {containerPort: 9091, name: http}]}]}}}]");
    const char *name =
        sl_json_str(sl_experiment_template_status(scene_get(s, EXPERIMENT), "a.b"), "serviceName");
    assert_contains(name, "try-a-b-");
    assert_json(sl_json_at(service(s, name), "spec", "ports"),
                "[{name: port-53-udp, protocol: UDP, port: 53, targetPort: 53},"
                " {name: http, protocol: TCP, port: 9090, targetPort: 9090},"
                " {name: port-9091-tcp, protocol: TCP, port: 9091, targetPort: 9091}]");
}

static void pods_that_do_not_come_fail_it_at_the_deadline(scene *s)
{
    ex_begin(s, "duration: 1s, progressDeadlineSeconds: 60, templates: [" EX_TEMPLATE(
                    "a", "one", "") "," EX_TEMPLATE("b", "bad", "replicas: 2") "]");
    ex_wait(s, "59s");
    assert_experiment(s, "{phase: Pending, availableAt: null}");
    assert_experiment_says(s, "template b: 0 of 2 pods are available");
    ex_wait(s, "31s");
    assert_experiment(s, "{phase: Failed, templateStatuses: [{replicas: 0}, {status: Failed}]}");
    assert_experiment_says(s, "Template 'b' exceeded its progressDeadlineSeconds (60)");
}

static void pods_that_are_down_at_the_end_do_not_pass(scene *s)
{
    ex_begin(s, "duration: 1h, " EX_TWO);
    ex_wait(s, "59m");
    ex_break_pods(s, "two");
    ex_wait(s, "9m");
    assert_experiment(s, "{phase: Pending}");
    ex_wait(s, "1m");
    assert_experiment(s, "{phase: Failed}");
}

static void what_is_deleted_comes_back_and_replicas_follow_the_spec(scene *s)
{
    ex_begin(s, EX_TWO);
    const char *hash = hash_of(s, "try-a");
    ex_delete(s, &sl_kind_replica_set, "try-a");
    ex_delete(s, &sl_kind_service, "try-a");
    assert_string_equal(hash_of(s, "try-a"), hash);
    assert_non_null(service(s, "try-a"));
    ex_edit(s, EXPERIMENT, "{spec: {templates: [" EX_TEMPLATE("a", "one", "replicas: 3") "]}}");
    ex_wait(s, "30s");
    assert_int_equal(ex_size(s, "try-a"), 3);
    assert_int_equal(ex_size(s, "try-b"), 0);
    assert_experiment(s, "{phase: Running}");
}

static void a_terminated_experiment_has_not_passed(scene *s)
{
    ex_begin(s, "duration: 1h, scaleDownDelaySeconds: 0, " EX_TWO);
    ex_edit(s, EXPERIMENT, "{spec: {terminate: true}}");
    assert_experiment(s, "{phase: Successful, message: it was terminated}");
    assert_int_equal(ex_size(s, "try-a"), 0);
    ex_edit(s, EXPERIMENT, "{spec: {terminate: false}}");
    assert_true(sl_experiment_was_terminated(scene_get(s, EXPERIMENT)));
    assert_int_equal(ex_size(s, "try-a"), 0);
}

static void abort_as_ann(sl_pass *pass)
{
    sl_command command = {SL_COMMAND_ABORT, .user = "ann", .reason = "too slow"};
    assert_int_equal(sl_experiment_apply_command(pass, &command, NULL), 0);
}

static void an_aborted_experiment_fails(scene *s)
{
    ex_begin(s, EX_TWO);
    ex_plan_all(s, abort_as_ann, &sl_kind_experiment);
    ex_settle(s);
    assert_experiment(s, "{phase: Failed, message: 'it was aborted by ann: too slow'}");
}

static void a_spec_that_is_refused_touches_nothing_and_can_be_terminated(scene *s)
{
    ex_begin(s, "duration: 1m, " EX_TWO);
    ex_edit(s, EXPERIMENT, "{spec: {colour: red}}");
    ex_wait(s, "1h");
    assert_experiment(s, "{phase: Running, conditions: [{type: InvalidSpec, status: 'True'}]}");
    assert_experiment_says(s, "spec.colour: is not supported");
    assert_int_equal(ex_size(s, "try-a"), 1);
    ex_edit(s, EXPERIMENT, "{spec: {terminate: true}}");
    ex_wait(s, "30s");
    assert_int_equal(ex_size(s, "try-a"), 0);
}

static void other_pods_are_refused_once_it_runs(scene *s)
{
    ex_begin(s, "templates: [" EX_TEMPLATE("a", "one", "") "]");
    ex_edit(s, EXPERIMENT, "{spec: {" EX_TWO "}}");
    assert_experiment_says(s, "spec.templates[1]: cannot be added");
    assert_int_equal(ex_size(s, "try-b"), -1);
    ex_edit(s, EXPERIMENT, "{spec: {templates: [" EX_TEMPLATE("a", "new", "") "]}}");
    assert_experiment_says(s, "spec.templates[0].template: cannot change");
    ex_edit(s, EXPERIMENT, "{spec: {templates: [" EX_TEMPLATE("a", "one", "") "]}}");
    assert_experiment(s, "{phase: Running, conditions: [{type: Progressing}]}");
}

static void the_service_of_someone_else_is_left_alone(scene *s)
{
    scene_add(s, &sl_kind_service, "{metadata: {name: trial}, spec: {selector: {app: other}}}");
    ex_begin(s, NAMED);
    ex_wait(s, "1m");
    assert_experiment(s, "{phase: Error}");
    assert_experiment_says(s, "Service trial exists already");
    assert_json(sl_json_at(service(s, "trial"), "spec"), "{selector: {app: other}}");
}

static void a_named_service_is_awaited_for_longer_than_the_deadline(scene *s)
{
    scene_add(s, &sl_kind_experiment,
              "{kind: Experiment, metadata: {name: old}, spec: {scaleDownDelaySeconds: 3600, " NAMED
              "}}");
    ex_settle(s);
    ex_edit(s, &sl_kind_experiment, "old", "{spec: {terminate: true}}");
    ex_begin(s, NAMED);
    ex_wait(s, "1h");
    assert_experiment_says(s, "waiting for Experiment old to let go of Service trial");
    ex_settle(s);
    assert_experiment(s, "{phase: Running, templateStatuses: [{serviceName: trial}]}");
}

static void what_cannot_be_read_is_said_and_decides_nothing(scene *s)
{
    ex_begin(s, "duration: 1m, " EX_TWO);
    sl_table *services =
        sl_store_table(&s->store, (sl_ref){NULL, &sl_kind_service, SCENE_NAMESPACE});
    sl_table_set_state(services, SL_TABLE_FAILED, "no answer");
    s->now_ms += SL_HOUR;
    ex_settle(s);
    assert_experiment(s, "{phase: Running, message: 'cannot read Services: no answer'}");
}

static void what_argo_left_running_is_taken_over_as_it_is(scene *s)
{
#define OF_A                                                                                       \
    "annotations: {experiment.argoproj.io/name: try, experiment.argoproj.io/template-name: a},"    \
    "ownerReferences: [{kind: Experiment, name: try, uid: uid-try, controller: true}]"
    scene_add(s, &sl_kind_replica_set,
              "{metadata: {name: try-a, labels: {rollouts-pod-template-hash: argos}, " OF_A
              "}, spec: {replicas: 1, template: {spec: {containers: [{image: one}]}}}, status: "
              "{replicas: 1, readyReplicas: 1, availableReplicas: 1}}");
    scene_add(s, &sl_kind_service, "{metadata: {name: trial, " OF_A "}}");
    uint64_t set_version = sl_version(scene_get(s, &sl_kind_replica_set, "try-a"));
    uint64_t service_version = sl_version(service(s, "trial"));
    scene_add(s, &sl_kind_experiment,
              sl_arena_format(&s->arena,
                              "{metadata: {name: try}, spec: {duration: 1h, " NAMED "}, status: "
                              "{phase: Running, availableAt: '%s', templateStatuses: [{name: a, "
                              "status: Running, serviceName: trial}]}}",
                              sl_time_format(s->now_ms - 50 * SL_MINUTE).text));
    ex_settle(s);
    ex_wait(s, "9m59s");
    assert_experiment(s, "{phase: Running, templateStatuses: [{podTemplateHash: argos}]}");
    assert_int_equal(sl_version(scene_get(s, &sl_kind_replica_set, "try-a")), set_version);
    assert_int_equal(sl_version(service(s, "trial")), service_version);
    ex_wait(s, "1s");
    assert_experiment(s, "{phase: Successful}");
}

/* ---- With traffic. */

static void set_weights(scene *s, bool named, bool verified)
{
    ex_edit(s, &sl_kind_rollout, "web",
            sl_arena_format(
                &s->arena, "{status: {canary: {weights: {additional: %s, verified: %s}}}}",
                named ? "[{serviceName: try-a, weight: 5}]" : "null", verified ? "true" : "false"));
}

static void begin_weighted(scene *s, const char *spec)
{
    scene_add(s, &sl_kind_rollout,
              "{metadata: {name: web}, status: {canary: {weights: {verified: true}}}}");
    ex_begin_with(s,
                  "ownerReferences: [{kind: Rollout, name: web, uid: uid-web, controller: true}],"
                  "annotations: {sluice.dev/traffic: '{\"templates\": [\"a\"], \"ports\": "
                  "[{\"port\": 80, \"name\": \"http\", \"targetPort\": 9090}]}'}",
                  spec);
}

static void the_clock_starts_when_the_traffic_has_come(scene *s)
{
    begin_weighted(s, "duration: 1m, " EX_TWO);
    assert_json_has(service(s, "try-a"), "{spec: {ports: [{port: 80}, {port: 9090}]}}");
    set_weights(s, true, false);
    ex_wait(s, "1h");
    assert_experiment(s, "{phase: Pending, availableAt: null}");
    assert_experiment_says(s, "template a: waiting for its share of the traffic");
    set_weights(s, true, true);
    ex_wait(s, "59s");
    assert_experiment(s, "{phase: Running}");
}

static void assert_leaves_in_order(scene *s)
{
    ex_wait(s, "2m");
    assert_contains(
        sl_json_str(sl_experiment_template_status(scene_get(s, EXPERIMENT), "a"), "message"),
        "its pods stay until its traffic has left");
    set_weights(s, false, false);
    ex_wait(s, "2m");
    set_weights(s, false, true);
    set_weights(s, false, false); /* the next step's weight does not hold it up */
    ex_wait(s, "29s");
    assert_non_null(service(s, "try-a"));
    assert_int_equal(ex_size(s, "try-a"), 1);

    s->now_ms += SL_SECOND;
    const sl_pass *pass = scene_plan(s, sl_experiment_plan, EXPERIMENT);
    const sl_request *writes = pass->writes.items;
    assert_int_equal(pass->writes.count, 2);
    assert_int_equal(writes[0].verb, SL_DELETE);
    assert_string_equal(writes[1].ref.kind->name, "ReplicaSet");
    assert_int_equal(writes[0].group, writes[1].group);
    ex_settle(s);
}

static void a_template_that_ends_first_loses_its_weight_then_its_service_then_its_pods(scene *s)
{
    begin_weighted(s, "duration: 1m, " EX_TWO);
    set_weights(s, true, true);
    ex_break_pods(s, "two");
    assert_leaves_in_order(s);
    assert_experiment(s, "{phase: Pending, templateStatuses: [{status: Successful, replicas: 0}, "
                         "{status: Progressing, replicas: 1}]}");
}

static void a_deletion_waits_for_the_traffic_to_leave(scene *s)
{
    begin_weighted(s, EX_TWO);
    set_weights(s, true, true);
    assert_non_null(sl_json_at(scene_get(s, EXPERIMENT), "metadata", "finalizers"));
    ex_edit(s, EXPERIMENT, "{metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}}");
    assert_true(sl_experiment_was_terminated(scene_get(s, EXPERIMENT)));
    assert_leaves_in_order(s);
    assert_int_equal(
        json_array_size(sl_json_at(scene_get(s, EXPERIMENT), "metadata", "finalizers")), 0);
}

static const ro_test tests[] = {
    RO_TEST(pods_run_for_the_duration_and_outlive_it_by_the_delay),
    RO_TEST(equal_templates_get_hashes_of_their_own),
    RO_TEST(a_service_has_the_ports_of_the_pods),
    RO_TEST(pods_that_do_not_come_fail_it_at_the_deadline),
    RO_TEST(pods_that_are_down_at_the_end_do_not_pass),
    RO_TEST(what_is_deleted_comes_back_and_replicas_follow_the_spec),
    RO_TEST(a_terminated_experiment_has_not_passed),
    RO_TEST(an_aborted_experiment_fails),
    RO_TEST(a_spec_that_is_refused_touches_nothing_and_can_be_terminated),
    RO_TEST(other_pods_are_refused_once_it_runs),
    RO_TEST(the_service_of_someone_else_is_left_alone),
    RO_TEST(a_named_service_is_awaited_for_longer_than_the_deadline),
    RO_TEST(what_cannot_be_read_is_said_and_decides_nothing),
    RO_TEST(what_argo_left_running_is_taken_over_as_it_is),
    RO_TEST(the_clock_starts_when_the_traffic_has_come),
    RO_TEST(a_template_that_ends_first_loses_its_weight_then_its_service_then_its_pods),
    RO_TEST(a_deletion_waits_for_the_traffic_to_leave),
};

/* ---- Specs. */

#define ONE(more) "templates: [" EX_TEMPLATE("a", "one", more) "]"
#define ARG(arg) ONE("") ", analyses: [{name: x, templateName: t, args: [" arg "]}]"

static const struct row {
    const char *name, *spec, *error;
} rows[] = {
    {"no templates", "", "spec.templates: must have at least one template"},
    {"an unknown field", ONE("weight: 5"), "spec.templates[0].weight: is not supported"},
    {"a name twice", "templates: [{name: a}, {name: a}]", "[1].name: \"a\" is used twice"},
    {"a name that no object can have", "templates: [{name: A_b}]", "[0].name: must be at most 63"},
    {"a name with an empty part", "templates: [{name: a..b}]", "[0].name: must be at most 63"},
    {"a Service's name", ONE("service: {name: 1a}"), "service.name: must be at most 63"},
    {"no pods", "templates: [{name: a}]", "spec.templates[0].template: is required"},
    {"a duration", ONE("") ", duration: soon", "spec.duration: \"soon\" is not a duration"},
    {"minReadySeconds", ONE("minReadySeconds: 601"), "must not be more than progressDeadline"},
    {"a tag of no template", ARG("{name: h, value: '{{templates.b.podTemplateHash}}'}"),
     "templates.b.podTemplateHash"},
    {"an end without a duration", ARG("{name: h, value: '{{experiment.finishedAt}}'}"),
     "spec.analyses[0].args[0].value"},
    {"what only a Rollout knows", ARG("{name: h, valueFrom: {podTemplateHashValue: Latest}}"),
     "valueFrom.podTemplateHashValue: is not supported"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *object = yaml(sl_arena_format(&arena, "{spec: {%s}}", row->spec));
    sl_error err = {""};
    assert_int_equal(sl_experiment_validate(&arena, object, &err), -EINVAL);
    assert_contains(err.text, row->error);
}

int main(void)
{
    return RUN_ROWS(tests, ro_run) + RUN_ROWS(rows, check_row);
}
