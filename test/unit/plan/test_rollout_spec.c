#include "base/json.h"
#include "domain/rollback.h"
#include "plan/replicaset/hash.h"
#include "plan/rollout/rollout.h"
#include "support/check.h"

static const char valid[] = "spec:\n"
                            "  selector: {matchLabels: {app: web}}\n"
                            "  template:\n"
                            "    metadata: {labels: {app: web}}\n"
                            "    spec: {containers: [{name: main, image: 'web:1'}]}\n"
                            "  strategy: {canary: {}}\n";

#define CANARY(members) "{strategy: {canary: {" members "}}}"
#define BLUE_GREEN(members) "{strategy: {canary: null, blueGreen: {" members "}}}"
#define ROUTED(routing, steps)                                                                     \
    CANARY("stableService: a, canaryService: b, trafficRouting: {" routing "}, steps: [" steps "]")

static const struct spec_row {
    const char *name, *change, *error;
} specs[] = {
    {"a bare canary", "{}", NULL},
    {"what Go clients add", "{restartAt: null, strategy: {canary: {dynamicStableScale: false}}}",
     NULL},
    {"every pause", CANARY("steps: [{pause: {}}, {pause: {duration: 5}}, {pause: {duration: 1h}}]"),
     NULL},
    {"a workload with Go's empty template",
     "{selector: null, workloadRef: {kind: Deployment, name: web}, template: {spec: {containers: "
     "null}}}",
     NULL},
    {"blue-green", BLUE_GREEN("activeService: web"), NULL},
    {"blue-green without a Service", BLUE_GREEN(""), "blueGreen.activeService: is required"},
    {"one Service for active and preview", BLUE_GREEN("activeService: a, previewService: a"),
     "activeService: must differ from previewService"},
    {"both strategies", "{strategy: {blueGreen: {activeService: web}}}",
     "spec.strategy: has both canary and blueGreen"},
    {"a router", ROUTED("nginx: {}", "{setCanaryScale: {weight: 1}}, {setWeight: 5}"), NULL},
    {"a router without Services", CANARY("trafficRouting: {nginx: {}}"),
     "canary.stableService: is required"},
    {"subsets need no Services", CANARY("trafficRouting: {istio: {destinationRule: {}}}"), NULL},
    {"NGINX by ping-pong alone",
     CANARY("trafficRouting: {nginx: {}}, pingPong: {pingService: a, pongService: b}"),
     "canary.stableService: is required"},
    {"no router", ROUTED("", ""), "trafficRouting: needs one of istio, nginx"},
    {"SMI", ROUTED("smi: {}", ""), "trafficRouting.smi: is not supported. SMI is archived. Use"},
    {"App Mesh", ROUTED("appMesh: {}", ""), "trafficRouting.appMesh: is not supported. App Mesh"},
    {"Ambassador", ROUTED("ambassador: {}", ""), "ambassador: is not supported. Use Gateway API"},
    {"APISIX", ROUTED("apisix: {}", ""), "apisix: is not supported. Use Gateway API"},
    {"a plugin outside plugins", ROUTED("gatewayAPI: {}", ""), "gatewayAPI: is no router. Use"},
    {"a key that no router has", ROUTED("nginx: {}, contour: {}", ""), "contour: is not supported"},
    {"a weight of maxTrafficWeight",
     ROUTED("nginx: {}, maxTrafficWeight: 1000", "{setWeight: 999}"), NULL},
    {"a weight for no pods", ROUTED("nginx: {}", "{setCanaryScale: {replicas: 0}}, {setWeight: 5}"),
     "steps[1].setWeight: would send traffic to no pods"},
    {"two scales", ROUTED("nginx: {}", "{setCanaryScale: {replicas: 1, weight: 1}}"),
     "setCanaryScale: needs exactly one of"},
    {"a route that is not managed", ROUTED("istio: {}", "{setHeaderRoute: {name: beta}}"),
     "setHeaderRoute.name: is not in trafficRouting.managedRoutes"},
    {"a header without a value",
     ROUTED("istio: {}, managedRoutes: [{name: b}]",
            "{setHeaderRoute: {name: b, match: [{headerName: x}]}}"),
     "match[0].headerValue: needs exactly one of exact, prefix and regex"},
    {"weights past the total",
     ROUTED("istio: {}", "{setWeight: 50}, {experiment: {templates: [{name: a, specRef: canary, "
                         "weight: 60}]}}"),
     "steps[1].experiment: has weights that, with the canary's, add up to more than 100"},
    {"a router's step", CANARY("steps: [{setHeaderRoute: {}}]"),
     "setHeaderRoute: needs trafficRouting"},
    {"a misspelt field", CANARY("maxSurg: 1"), "spec.strategy.canary.maxSurg: is not supported"},
    {"no strategy", "{strategy: null}", "spec.strategy: needs canary or blueGreen"},
    {"an empty step", CANARY("steps: [{setWeight: 1}, {}]"),
     "steps[1]: needs one of setWeight, pause"},
    {"two steps in one", CANARY("steps: [{setWeight: 1, pause: {}}]"),
     "steps[0]: a step does one thing"},
    {"a weight above 100", CANARY("steps: [{setWeight: 101}]"),
     "setWeight: 101 is not between 0 and 100"},
    {"a bad duration", CANARY("steps: [{pause: {duration: 10x}}]"), "steps[0].pause.duration:"},
    {"a plugin without a name", CANARY("steps: [{plugin: {config: {}}}]"),
     "plugin.name: is required"},
    {"no way to move", CANARY("maxSurge: 0, maxUnavailable: 0%"), "maxSurge: cannot be 0"},
    {"one Service for both", CANARY("canaryService: a, stableService: a"), "must differ"},
    {"a role that moves the selector", CANARY("canaryMetadata: {labels: {app: x}}"),
     "canaryMetadata.labels.app: is part of spec.selector"},
    {"anti-affinity of no kind", CANARY("antiAffinity: {}"), "antiAffinity: must have exactly one"},
    {"a selector of everything", "{selector: {matchLabels: null}}", "spec.selector: is required"},
    {"a selector of other pods", "{selector: {matchLabels: {app: db}}}", "does not match"},
    {"no template", "{template: null}", "spec.template: is required"},
    {"two templates", "{workloadRef: {kind: Deployment, name: web}}",
     "spec.template: must be left out"},
    {"an unknown workload", "{template: null, workloadRef: {kind: Job, name: web}}",
     "workloadRef.kind:"},
    {"negative replicas", "{replicas: -1}", "spec.replicas: -1 is not between"},
    {"a deadline that cannot be met", "{minReadySeconds: 600}",
     "progressDeadlineSeconds: must be greater"},
};

static void check_spec(void **state)
{
    const struct spec_row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *base = yaml(valid), *change = json_pack("{s:o}", "spec", yaml(row->change));
    json_auto_t *object = sl_json_merge(base, change);
    sl_error err = {0};
    int r = sl_rollout_validate(&arena, object, &err);
    assert_contains(err.text, row->error ? row->error : "");
    assert_int_equal(r, row->error ? -EINVAL : 0);
}

static void hashes_are_those_of_argo_rollouts(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    sl_pass pass = {&arena};
    json_auto_t *steps = yaml("[{setWeight: 50}, {pause: {}}]");
    json_auto_t *template =
        yaml("{spec: {containers: [{image: foo/bar, name: container-name, resources: {requests: "
             "{memory: 8192M, cpu: 150m}, limits: {cpu: '2', memory: 8192M}}}]}, metadata: "
             "{creationTimestamp: null, labels: {foo: bar}}}");
    assert_string_equal(sl_steps_hash(&pass, steps), "757f5f97b");
    assert_string_equal(sl_steps_hash(&pass, NULL), "5ffbfbbd64");
    assert_string_equal(sl_template_hash(&pass, template, 0), "6f496f9f78");
    assert_string_not_equal(sl_template_hash(&pass, template, 1), "6f496f9f78");
}

static void a_rollback_mark_holds_for_its_template_only(void **state)
{
    (void)state;
    json_auto_t *manifests =
        yaml("- {apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: a},\n"
             "   spec: {template: {spec: {volumes: null, containers: [{ports: [{containerPort: "
             "80}]}]}}}}\n"
             "- {apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: b},\n"
             "   spec: {workloadRef: {kind: Deployment, name: b}}}\n"
             "- {kind: Deployment, metadata: {name: b}, spec: {template: {spec: {}}}}\n"
             "- {kind: Deployment, metadata: {name: c}, spec: {template: {spec: {}}}}\n");
    sl_rollback_mark(manifests);
    assert_true(sl_rollback_marked(json_array_get(manifests, 2)));
    assert_false(sl_rollback_marked(json_array_get(manifests, 3)));

    json_auto_t *as_stored = yaml("{spec: {template: {spec: {volumes: null, containers: "
                                  "[{ports: [{containerPort: 80, protocol: TCP}]}]}}}}");
    json_auto_t *edit = yaml("{spec: {template: {spec: {hostname: x}}}}");
    json_auto_t *stored = sl_json_merge(json_array_get(manifests, 0), as_stored);
    json_auto_t *edited = sl_json_merge(stored, edit);
    assert_true(sl_rollback_marked(stored));
    assert_false(sl_rollback_marked(edited));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_are_those_of_argo_rollouts),
        cmocka_unit_test(a_rollback_mark_holds_for_its_template_only)};
    return RUN_ROWS(specs, check_spec) + cmocka_run_group_tests(tests, NULL, NULL);
}
