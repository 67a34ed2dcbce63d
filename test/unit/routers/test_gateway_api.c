/* The router gateway-api. */
#include "base/json.h"
#include "rows.h"

#define LABEL "rollouts.argoproj.io/gatewayapi-canary"
#define IN_PROGRESS "metadata: {labels: {" LABEL ": in-progress}}"
#define RULES(list) "[{spec: {rules: [" list "]}}]"
#define REFS(stable, canary)                                                                       \
    "backendRefs: [{name: stable, port: 80, weight: " #stable "},"                                 \
    " {name: canary, port: 80, weight: " #canary "}]"
#define ROOT "path: {type: PathPrefix, value: /}"
#define STEP(value) "{match: [{headerName: X-Beta, headerValue: " value "}]}"
#define BETA "routes: [{name: beta, header: " STEP("{exact: a}") "}]"
#define NO_BETA "routes: [{name: beta}]"
#define BETA_HEADER "{name: X-Beta, type: Exact, value: a}"
#define BETA_RULE                                                                                  \
    "matches: [{" ROOT ", headers: [" BETA_HEADER "]}],"                                           \
    " backendRefs: [{name: canary, port: 80, weight: 1}]"
#define STATUS(conditions)                                                                         \
    "status: {parents: [{parentRef: {name: edge}, conditions: [" conditions "]}]}"
#define BOTH (SLUICE_EXPERIMENTS | SLUICE_HEADER_ROUTES)

/* clang-format off */
static const config_row configs[] = {
    {"one route takes header routes",
     "{httpRoute: web, namespace: edge, configMap: old}",
     .needs = "[{kind: HTTPRoute, namespace: edge, name: web}]",
     .features = BOTH},
    {"a listed route takes them if it says so",
     "{grpcRoutes: [{name: a}, {name: b, useHeaderRoutes: true}]}",
     .needs = "[{kind: GRPCRoute, name: a}, {name: b}]",
     .features = BOTH},
    {"selected routes and those of TCP and TLS take none",
     "{httpRouteSelector: {matchLabels: {app: cart}}, tcpRoute: a, tlsRoutes: [{name: b}]}",
     .needs = "[{name: null, selector: {matchLabels: {app: cart}}}, {kind: TCPRoute},"
     " {kind: TLSRoute}]",
     .features = SLUICE_EXPERIMENTS},
    {"a route is required", "{namespace: edge}", "names no route"},
    {"an unknown key is named", "{udpRoute: a}", "udpRoute: no such option"},
    {"a listed route has a name", "{httpRoutes: [{}]}", "httpRoutes[0].name: is required"},
    {"a selector is a LabelSelector",
     "{httpRouteSelector: {app: cart}}",
     "httpRouteSelector.app: no such option"},
    {"a header that a step names twice is refused before the release",
     "{httpRoute: web}",
     "steps[0].setHeaderRoute: Gateway API matches a header once",
     .canary = "{steps: [{setHeaderRoute: {match: [{headerName: a, headerValue: {exact: b}},"
     " {headerName: A, headerValue: {exact: c}}]}}]}"},
    {"an expression has a known operator",
     "{httpRouteSelector: {matchExpressions: [{key: a, operator: Is}]}}",
     "operator must be In"},
};

static const route_row weights[] = {
    {"weights follow the split",
     "{canary: {weight: 30}}",
     .want = "[{" IN_PROGRESS ", spec: {rules: [{" REFS(70, 30) "}]}}]"},
    {"what Argo's plugin left in mid-release needs no change",
     "{canary: {weight: 30}, " BETA "}",
     "[{" IN_PROGRESS ", spec: {rules: [{" REFS(70, 30) "}, {name: beta, " BETA_RULE "}]}}]"},
    {"the label goes at rest", NULL,
     "[{" IN_PROGRESS "}]",
     "[{metadata: {labels: {" LABEL ": null}}}]"},
    {"the label can be turned off",
     "{canary: {weight: 30}, config: {disableInProgressLabel: true}}",
     .want = "[{metadata: {labels: null}}]"},
    {"only the weighted rule changes, though others name its Services",
     "{canary: {weight: 30}}",
     RULES("{" BETA_RULE "}, {backendRefs: [{name: stable, weight: 1}]}, {" REFS(1, 1) "}"),
     RULES("{" BETA_RULE "}, {backendRefs: [{weight: 1}]}, {" REFS(70, 30) "}")},
    {"a route elsewhere names the Rollout's namespace",
     "{config: {namespace: edge}}",
     "[{metadata: {namespace: edge}, spec: {rules: [{" REFS(5, 5) "}, {backendRefs:"
     " [{name: stable, namespace: shop}, {name: canary, namespace: shop}]}]}}]",
     RULES("{" REFS(5, 5) "}, {backendRefs: [{weight: 100}, {weight: 0}]}")},
    {"experiments come and go, and a stranger stays",
     "{experiments: [{service: b, weight: 10}], former_experiments: [{service: a}]}",
     RULES(
         "{backendRefs: [{name: stable}, {name: canary, port: 80}, {name: a}, {name: x, weight: "
         "3}]}"),
     RULES("{backendRefs: [{weight: 90}, {weight: 0}, {weight: 3}, {name: b, port: 80, weight: "
         "10}]}")},
    {"a rule must have both Services", NULL,
     RULES("{backendRefs: [{name: stable}]}"),
     .fatal = "HTTPRoute shop/web: no rule has both of the Services stable and canary"},
    {"a missing route is named", "{objects: []}", .fatal = "HTTPRoute shop/web does not exist"},
    {"mirroring is refused",
     "{routes: [{name: copy, mirror: {match: [{}]}}]}",
     .fatal = "cannot make the mirror route copy"},
};

static const route_row headers[] = {
    {"a header rule has the server's defaults",
     "{" BETA "}",
     .want = RULES("{" REFS(100, 0) "}, {name: beta, " BETA_RULE "}")},
    {"each weighted rule gets one, with its matches and filters",
     "{" BETA "}",
     RULES(
         "{name: a, matches: [{method: GET, headers: [{name: H, value: v}]}], filters: [{type: F}],"
         " sessionPersistence: {sessionName: s}, " REFS(100, 0) "}, {" REFS(100, 0) "}"),
     RULES("{}, {}, {name: beta, filters: [{type: F}], sessionPersistence: null, matches:"
         " [{method: GET, headers: [{name: H}, " BETA_HEADER "]}]}, {name: beta-1}")},
    {"a GRPCRoute gets no path",
     "{config: {httpRoute: null, grpcRoute: web}, " BETA "}",
     "[{kind: GRPCRoute}]",
     RULES("{}, {matches: [{path: null, headers: [" BETA_HEADER "]}]}")},
    {"a prefix is quoted and anchored",
     "{routes: [{name: beta, header: " STEP("{prefix: v1.}") "}]}",
     .want = RULES("{}, {matches: [{headers: [{type: RegularExpression, value: '^v1\\..*'}]}]}")},
    {"a route that is no longer wanted goes",
     "{" NO_BETA "}",
     RULES("{" REFS(100, 0) "}, {name: beta, " BETA_RULE "}, {name: beta-1, " BETA_RULE
         "},{name: beta-x, " BETA_RULE "}"),
     RULES("{}, {name: beta-x}")},
    {"routes are in the order of managedRoutes",
     "{routes: [{name: a, header: " STEP("{regex: b}") "}, {name: beta, header: "
     STEP("{exact: a}") "}]}",
     RULES("{" REFS(100, 0) "}, {name: beta, " BETA_RULE "}"),
     RULES("{}, {name: a}, {name: beta}")},
    {"a server that drops names causes no second rule",
     "{" BETA "}",
     "[{" IN_PROGRESS ", spec: {rules: [{" REFS(100, 0) "}, {" BETA_RULE "}]}}]"},
    {"a rule without a name is known by its step",
     "{" NO_BETA ", resource: {object: {spec: {strategy: {canary: {steps: [{setHeaderRoute: "
     STEP("{exact: a}") "}]}}}}}}",
     RULES("{" REFS(100, 0) "}, {" BETA_RULE "}"),
     RULES("{}")},
    {"a listed route that does not ask gets none",
     "{config: {httpRoutes: [{name: plain}]}, " BETA "}",
     "[{}, {kind: HTTPRoute, metadata: {name: plain}, spec: {rules: [{" REFS(100, 0) "}]}}]",
     "[{spec: {rules: [{}, {}]}}, {spec: {rules: [{}]}}]"},
    {"a header that the rule already matches is refused",
     "{" BETA "}",
     RULES("{matches: [{headers: [" BETA_HEADER "]}], " REFS(100, 0) "}"),
     .fatal = "header route beta: the weighted rule already matches the header X-Beta"},
    {"a route that no request could take is refused",
     "{" BETA "}",
     RULES("{matches: [{headers: [{name: x-beta, value: b}]}], " REFS(100, 0) "}"),
     .fatal = "demands another value"},
};

static const route_row statuses[] = {
    {"no status at all is remarked on", .remark = "no gateway has reported on HTTPRoute shop/web"},
    {"a current status passes", NULL,
     "[{" STATUS("{type: Accepted, status: 'True', observedGeneration: 2}") "}]"},
    {"a lagging status is waited for", NULL,
     "[{" STATUS("{type: Accepted, status: 'True', observedGeneration: 1}") "}]",
     .running = "HTTPRoute shop/web: Gateway edge has not yet seen its latest change"},
    {"a refusal is quoted", NULL,
     "[{" STATUS("{type: Accepted, status: 'False', reason: NotAllowed, message: why}") "}]",
     .running = "Gateway edge has not accepted it (NotAllowed: why)"},
    {"a former gateway's entry is passed over", NULL,
     "[{spec: {parentRefs: [{name: new}]}, " STATUS("{type: Accepted, status: 'False'}") "}]"},
    {"an unresolved canary is waited for",
     "{canary: {weight: 30}}",
     "[{" IN_PROGRESS ", spec: {rules: [{" REFS(70, 30) "}]}, "
     STATUS("{type: ResolvedRefs, status: 'False', message: shop/canary not found}") "}]",
     .running = "cannot resolve a backend"},
    {"an unresolved canary does not hold the way back", NULL,
     "[{" STATUS("{type: ResolvedRefs, status: 'False', message: shop/canary not found}") "}]"},
};
/* clang-format on */

#define OTHER "resource: {name: till}, stable: {service: s2}, canary: {service: c2"

static void two_rollouts_share_a_route_without_a_fight(void **state)
{
    (void)state;
    json_auto_t *start = yaml("[{kind: HTTPRoute, metadata: {name: web}, spec: {rules: [{" REFS(
        100, 0) "},"
                " {backendRefs: [{name: s2}, {name: c2}]}]}}]");
    json_auto_t *first = routed("{canary: {weight: 30}, " BETA "}", start);
    json_auto_t *both = routed("{" OTHER ", weight: 5}, " BETA "}", first);
    assert_json_has(both, RULES("{" REFS(70, 30) "}, {}, {name: beta}, {name: beta-1}"));
    json_auto_t *again = routed("{canary: {weight: 30}, " BETA "}", both);
    assert_true(json_equal(again, both));

    json_auto_t *resting = routed("{" NO_BETA "}", both);
    assert_json_has(resting, RULES("{}, {}, {name: beta-1, backendRefs: [{name: c2}]}"));
    json_auto_t *relabelled = routed("{" OTHER ", weight: 5}, " BETA "}", resting);
    json_auto_t *quiet = routed("{" NO_BETA "}", relabelled);
    assert_true(json_equal(quiet, relabelled));
    assert_json_has(quiet, "[{" IN_PROGRESS "}]");
}

int main(void)
{
    use_router(&gateway_api_router,
               "{config: {httpRoute: web}, objects: [{kind: HTTPRoute,"
               " metadata: {name: web, namespace: shop, generation: 2},"
               " spec: {parentRefs: [{name: edge}], rules: [{" REFS(100, 0) "}]}}]}");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_rollouts_share_a_route_without_a_fight)};
    return RUN_ROWS(configs, check_config) + RUN_ROWS(weights, check_route) +
           RUN_ROWS(headers, check_route) + RUN_ROWS(statuses, check_route) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
