/* The router alb. */
#include "rows.h"

#define ALB "alb.ingress.kubernetes.io/"
#define GROUP(service, weight)                                                                     \
    "{\"ServiceName\":\"" service "\",\"ServicePort\":\"80\",\"Weight\":" #weight "}"
#define FORWARD(groups, more)                                                                      \
    "'{\"Type\":\"forward\",\"ForwardConfig\":{\"TargetGroups\":[" groups "]" more "}}'"
#define SPLIT(canary, stable) FORWARD(GROUP("canary", canary) "," GROUP("stable", stable), "")
#define NOTES(list) "metadata: {annotations: {" list "}}"
#define PATH(path, service)                                                                        \
    "{path: " path ", pathType: Prefix, backend: {service: {name: " service                        \
    ", port: {name: use-annotation}}}}"
#define PATHS(list) "spec: {rules: [{http: {paths: [" list "]}}]}"
#define MATCH(name, value) "{headerName: " name ", headerValue: " value "}"
#define BETA "routes: [{name: beta, header: {match: [" MATCH("A", "{exact: b}") "]}}]"
#define BETA_ACTION(service) ALB "actions.beta: " FORWARD(GROUP(service, 100), "")
#define ROOT_ACTION(groups, more) "[{" NOTES(ALB "actions.root: " FORWARD(groups, more)) "}]"
#define CONDITION(name, values)                                                                    \
    ALB "conditions." name ": '[{\"field\":\"http-header\",\"httpHeaderConfig\":"                  \
        "{\"httpHeaderName\":\"A\",\"values\":[" values "]}}]'"
#define AT_REST ALB "actions.root: " SPLIT(0, 100)

/* clang-format off */
static const config_row configs[] = {
    {"each Ingress is needed once",
     "{ingresses: [a, b, a], servicePort: 80}",
     .needs = "[{kind: Ingress, name: a}, {name: b}]",
     .features = SLUICE_HEADER_ROUTES | SLUICE_EXPERIMENTS | SLUICE_PING_PONG},
    {"a port is required", "{ingress: a}", "servicePort: is required"},
    {"a port is a port", "{ingress: a, servicePort: 70000}", "servicePort: must be from 1"},
    {"an Ingress is required", "{servicePort: 80}", "needs ingress or ingresses"},
    {"stickiness has a duration",
     "{ingress: a, servicePort: 80, stickinessConfig: {enabled: true}}",
     "stickinessConfig.durationSeconds: must be from 1 to 604800"},
    {"an unknown key is named",
     "{ingress: a, servicePort: 80, verify: true}",
     "verify: no such option"},
    {"ping-pong needs an action that keeps its name",
     "{ingress: a, servicePort: 80}",
     "rootService: is required with pingPong",
     .canary = "{pingPong: {pingService: a}}"},
    {"a regex is refused before the release",
     "{ingress: a, servicePort: 80}",
     "steps[0].setHeaderRoute: match[0]: an ALB takes no regex",
     .canary = "{steps: [{setHeaderRoute: {match: [" MATCH("A", "{regex: b}") "]}}]}"},
};

static const route_row routes[] = {
    {"at rest the canary is listed with weight 0", .want = "[{" NOTES(AT_REST) "}]"},
    {"experiments stand between the canary and the stable group",
     "{canary: {weight: 10}, experiments: [{service: a, weight: 20}, {service: b}]}",
     .want = ROOT_ACTION(GROUP("canary", 10) "," GROUP("a", 20) "," GROUP("stable", 70), "")},
    {"what Argo left in mid-release needs no change", "{canary: {weight: 30}, " BETA "}",
     "[{" NOTES(ALB "actions.root: " SPLIT(30, 70) "," BETA_ACTION("canary") ","
                CONDITION("beta", "\"\\u0062\"")) ","
     PATHS(PATH("/", "beta") "," PATH("/", "root")) "}]"},
    {"without rootService the action has the stable Service's name",
     "{config: {rootService: null, annotationPrefix: x.io}}",
     "[{" PATHS(PATH("/", "stable")) "}]",
     "[{" NOTES("x.io/actions.stable: " SPLIT(0, 100)) "}]"},
    {"ping-pong keeps the action and swaps its groups",
     "{stable: {service: pong}, canary: {service: ping}}",
     .want = ROOT_ACTION(GROUP("ping", 0) "," GROUP("pong", 100), "")},
    {"stickiness is in the action",
     "{config: {stickinessConfig: {enabled: true, durationSeconds: 60}}}",
     .want = ROOT_ACTION(GROUP("canary", 0) "," GROUP("stable", 100),
         ",\"TargetGroupStickinessConfig\":{\"Enabled\":true,\"DurationSeconds\":60}")},
    {"every Ingress is changed", "{config: {ingress: null, ingresses: [web, two]}}",
     "[{}, {kind: Ingress, metadata: {name: two}, " PATHS(PATH("/", "root")) "}]",
     "[{" NOTES(AT_REST) "}, {" NOTES(AT_REST) "}]"},
    {"header routes go ahead of the Rollout's own paths, in order",
     "{routes: [{name: first, header: {match: ["
     MATCH("A", "{exact: b}") "," MATCH("A", "{prefix: c}") "]}},"
     " {name: beta, header: {match: [" MATCH("A", "{exact: b}") "]}}]}",
     "[{" PATHS(PATH("/till", "other") "," PATH("/cart", "root")) "}]",
     "[{" NOTES(BETA_ACTION("canary") "," CONDITION("first", "\"b\",\"c*\"")) ","
     PATHS(PATH("/till", "other") "," PATH("/cart", "first") ","
           PATH("/cart", "beta") "," PATH("/cart", "root")) "}]"},
    {"a step without a match takes its route away",
     "{routes: [{name: beta, header: {name: beta}}]}",
     "[{" NOTES(BETA_ACTION("canary") "," ALB "conditions.beta: '[]'") ","
     PATHS(PATH("/*", "beta") "," PATH("/", "root")) "}]",
     "[{" NOTES(ALB "actions.beta: null, " ALB "conditions.beta: null") ","
     PATHS(PATH("/", "root")) "}]"},
    {"another Rollout's route of that name stays", "{routes: [{name: beta}]}",
     "[{" NOTES(AT_REST "," BETA_ACTION("c2")) ","
     PATHS(PATH("/", "beta") "," PATH("/", "root")) "}]"},
    {"another Rollout's route of that name is not overwritten", "{" BETA "}",
     "[{" NOTES(BETA_ACTION("c2")) "}]",
     .fatal = "header route beta: the Ingress has another action of that name"},
    {"an action that no path uses is refused", NULL,
     "[{" PATHS("{backend: {service: {name: root, port: {number: 80}}}}") "}]",
     .fatal = "shop/web has no backend with the Service root and the port name use-annotation"},
    {"weights have a limit", "{total_weight: 1000}", .fatal = "up to 999"},
};
/* clang-format on */

int main(void)
{
    use_router(&alb_router, "{config: {ingress: web, servicePort: 80, rootService: root}, objects:"
                            " [{kind: Ingress, metadata: {name: web, namespace: shop}, " PATHS(
                                PATH("/", "root")) "}]}");
    return RUN_ROWS(configs, check_config) + RUN_ROWS(routes, check_route);
}
