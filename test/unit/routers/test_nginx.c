/* The router nginx. */
#include "rows.h"

#define NGINX "nginx.ingress.kubernetes.io/"
#define PATH(path, service)                                                                        \
    "{path: " path ", pathType: Prefix, backend: {service: {name: " service                        \
    ", port: {number: 80}}}}"
#define RULES(paths) "rules: [{host: shop.example, http: {paths: [" paths "]}}]"
#define OWNER(name) "ownerReferences: [{kind: Rollout, name: " name ", controller: true}]"
#define CANARY(metadata)                                                                           \
    "[{}, {kind: Ingress, metadata: {name: cart-web-canary, namespace: shop, " metadata "},"       \
    " spec: {" RULES(PATH("/", "canary")) "}}]"
#define ANNOTATED(list) "[{}, {metadata: {annotations: {" list "}}}]"
#define TEN "abcdefghij"
#define FIFTY TEN TEN TEN TEN TEN

/* clang-format off */
static const config_row configs[] = {
    {"each stable Ingress has a canary with Argo's name",
     "{stableIngresses: [a, b]}",
     .needs = "[{name: a, created: null}, {name: cart-a-canary, created: true},"
     " {name: b, created: null}, {name: cart-b-canary, created: true}]"},
    {"a long name is cut",
     "{stableIngress: " FIFTY FIFTY FIFTY FIFTY FIFTY "}",
     .needs = "[{}, {name: cart-" FIFTY FIFTY FIFTY FIFTY TEN TEN TEN TEN "a-canary}]"},
    {"an Ingress is required", "{}", "needs stableIngress or stableIngresses"},
    {"both forms are refused", "{stableIngress: a, stableIngresses: [b]}", "has both"},
    {"a misspelt key is named", "{stableIngres: a}", "did you mean stableIngress?"},
    {"an annotation is text",
     "{stableIngress: a, canaryIngressAnnotations: {x: 1}}",
     "canaryIngressAnnotations: x must be text"},
};

static const route_row routes[] = {
    {"the canary Ingress is made",
     "{canary: {weight: 20}}",
     .want = "[{spec: {" RULES(PATH("/", "stable"))
     "}}, {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: "
     "cart-web-canary,  namespace: shop, annotations: {" NGINX "canary: 'true', " NGINX
     "canary-weight: '20', " NGINX "canary-weight-total: null}}, spec: {"
     RULES(PATH("/", "canary")) "}}]"},
    {"it has the stable one's tls and class", NULL,
     "[{spec: {ingressClassName: edge, tls: [{secretName: cert}]}}]",
     "[{}, {spec: {ingressClassName: edge, tls: [{secretName: cert}]}}]"},
    {"of the annotations it has only the class", NULL,
     "[{metadata: {annotations: {kubernetes.io/ingress.class: edge, other: x}}}]",
     ANNOTATED("kubernetes.io/ingress.class: edge, other: null")},
    {"paths to other Services are left to their own Rollouts", NULL,
     "[{spec: {rules: [{host: bare}, {http: {paths: [" PATH("/a", "other") ","
     PATH("/b", "stable") "]}}]}}]",
     "[{}, {spec: {rules: [{http: {paths: [" PATH("/b", "canary") "]}}]}}]"},
    {"a default backend will do", NULL,
     "[{spec: {rules: null, defaultBackend: {service: {name: stable}}}}]",
     "[{}, {spec: {rules: null, defaultBackend: {service: {name: canary}}}}]"},
    {"annotation options apply, but cannot set the weight",
     "{config: {annotationPrefix: x.io, canaryIngressAnnotations: {y.io/a: b, x.io/canary-weight: "
     "'9'},"
     " additionalIngressAnnotations: {canary-by-header: Beta, x.io/canary-by-cookie: c}}}",
     .want = ANNOTATED("x.io/canary-by-header: Beta, x.io/canary-by-cookie: c, y.io/a: b,"
         "x.io/canary-weight: '0'")},
    {"maxTrafficWeight is the total",
     "{total_weight: 1000, canary: {weight: 1}}",
     .want = ANNOTATED(NGINX "canary-weight: '1', " NGINX "canary-weight-total: '1000'")},
    {"what Argo left in mid-release needs no change",
     "{canary: {weight: 20}}",
     CANARY(OWNER("cart") ", annotations: {rancher: x, " NGINX "canary: 'true', " NGINX
         "canary-weight: '20', " NGINX "canary-weight-total: '100'}")},
    {"a class that admission has added stays", NULL,
     "[{}, {kind: Ingress, metadata: {name: cart-web-canary, " OWNER("cart")
     "}, spec: {ingressClassName: default}}]",
     "[{}, {spec: {ingressClassName: default}}]"},
    {"an option that the config has lost goes", NULL,
     CANARY(OWNER("cart") ", annotations: {" NGINX "canary-by-header: Beta}"),
     ANNOTATED(NGINX "canary-by-header: null")},
    {"another Rollout's Ingress is not taken", NULL,
     CANARY(OWNER("other")),
     .fatal = "belongs to something else"},
    {"an ordinary Ingress of that name is not taken", NULL,
     CANARY("labels: {}"),
     .fatal = "belongs to something else"},
    {"the stable Service must be in the Ingress",
     "{stable: {service: typo}}",
     .fatal = "Ingress shop/web has no path to the stable Service typo"},
};
/* clang-format on */

int main(void)
{
    use_router(&nginx_router, "{config: {stableIngress: web}, objects: [{kind: Ingress,"
                              " metadata: {name: web, namespace: shop}, spec: {" RULES(
                                  PATH("/", "stable")) "}}]}");
    return RUN_ROWS(configs, check_config) + RUN_ROWS(routes, check_route);
}
