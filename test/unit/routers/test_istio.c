/* The router istio. */
#include "rows.h"

#define HASH "rollouts-pod-template-hash"
#define TO(host, weight) "{destination: {host: " host "}, weight: " #weight "}"
#define SUBSET(name, weight) "{destination: {host: cart, subset: " name "}, weight: " #weight "}"
#define HOSTS(stable, canary) "route: [" TO("stable", stable) "," TO("canary", canary) "]"
#define SUBSETS(stable, canary) "route: [" SUBSET("s", stable) "," SUBSET("c", canary) "]"
#define PRIMARY(stable, canary) "{name: primary, " HOSTS(stable, canary) "}"
#define HTTP(list) "[{spec: {http: [" list "]}}]"
#define BOTH(route, subsets) "[{spec: {http: [{" route "}]}}, {spec: {subsets: [" subsets "]}}]"
#define HEADER "header: {match: [{headerName: agent, headerValue: {regex: fox}}]}"
#define BETA(host)                                                                                 \
    "{name: beta, match: [{headers: {agent: {regex: fox}}}], route: [" TO(host, 100) "]}"
#define ALL (SLUICE_HEADER_ROUTES | SLUICE_MIRROR_ROUTES | SLUICE_EXPERIMENTS)
#define RULE "destinationRule: {name: rule, stableSubsetName: s, canarySubsetName: c}"

/* clang-format off */
static const config_row configs[] = {
    {"a name may have a namespace",
     "{virtualServices: [{name: a}, {name: b.edge}, {name: c.d.edge.cluster.local}, {name: "
     "a.shop}]}",
     .needs =
     "[{name: a, namespace: null}, {name: b, namespace: edge}, {name: c.d, namespace: edge}]",
     .features = ALL},
    {"subsets need no Services",
     "{virtualService: {name: a}, " RULE "}",
     .needs = "[{kind: VirtualService}, {kind: DestinationRule, name: rule}]",
     .features = ALL | SLUICE_BY_HASH},
    {"a VirtualService is required", "{}", "needs virtualService or virtualServices"},
    {"a nested unknown key is named",
     "{virtualServices: [{name: a, tcpRoutes: [{sniHosts: [b]}]}]}",
     "virtualServices[0].tcpRoutes[0].sniHosts: no such option"},
    {"subsets are required",
     "{virtualService: {name: a}, destinationRule: {name: b}}",
     "destinationRule.stableSubsetName: is required"},
    {"subsets differ",
     "{virtualService: {name: a}, destinationRule: {name: b, stableSubsetName: s, "
     "canarySubsetName: s}}",
     "names one subset twice"},
};

static const route_row hosts[] = {
    {"weights follow the split", "{canary: {weight: 10}}", .want = HTTP(PRIMARY(90, 10))},
    {"an absent weight is 0", NULL,
     HTTP("{route: [" TO("stable", 100) ", {destination: {host: canary}}]}")},
    {"what Argo left in mid-release needs no change",
     "{canary: {weight: 10}, routes: [{name: beta, " HEADER "}]}",
     HTTP(BETA("canary") "," PRIMARY(90, 10))},
    {"only the named routes change",
     "{canary: {weight: 10}, config: {virtualService: {routes: [primary]}}}",
     HTTP(BETA("canary") ", {name: other, " HOSTS(50, 50) "}," PRIMARY(100, 0)),
     HTTP(BETA("canary") ", {" HOSTS(50, 50) "}," PRIMARY(90, 10))},
    {"a namesake elsewhere and a stranger are left alone",
     "{canary: {weight: 10}}",
     HTTP("{route: [" TO("canary.other.svc", 7) "," TO("stable.shop", 1) ","
         TO("canary.shop.svc.cluster.local", 1) "," TO("x", 3) "]}"),
     HTTP("{route: [{weight: 7}, {weight: 90}, {weight: 10}, {weight: 3}]}")},
    {"single TLS and TCP routes need no naming",
     "{canary: {weight: 10}}",
     "[{spec: {tls: [{" HOSTS(100, 0) "}], tcp: [{" HOSTS(100, 0) "}]}}]",
     "[{spec: {http: [{" HOSTS(90, 10) "}], tls: [{" HOSTS(90, 10) "}], tcp: [{" HOSTS(90, 10)
     "}]}}]"},
    {"TLS and TCP routes are picked by port and hosts",
     "{canary: {weight: 10}, config: {virtualService: {tlsRoutes: [{port: 443, sniHosts: [b, a]}], "
     "tcpRoutes: [{port: 2}]}}}",
     "[{spec: {tls: [{match: [{port: 443, sniHosts: [a]}], " HOSTS(100, 0)
     "}, {match: [{port: 443, sniHosts: [a, b]}], " HOSTS(100, 0)
     "}], tcp: [{match: [{port: 1}], " HOSTS(100, 0) "}, {match: [{port: 2}], " HOSTS(100, 0)
     "}]}}]",
     "[{spec: {tls: [{" HOSTS(100, 0) "}, {" HOSTS(90, 10) "}], tcp: [{" HOSTS(100, 0) "}, {"
     HOSTS(90, 10) "}]}}]"},
    {"each VirtualService is changed, in any namespace",
     "{canary: {weight: 10}, config: {virtualService: null, virtualServices: [{name: web}, {name: "
     "web.edge}]}}",
     "[{}, {kind: VirtualService, metadata: {name: web, namespace: edge}, spec: {http: ["
     PRIMARY(100, 0) "]}}]",
     "[{spec: {http: [" PRIMARY(90, 10) "]}}, {spec: {http: [" PRIMARY(90, 10) "]}}]"},
    {"an experiment is appended, and a former one goes",
     "{canary: {weight: 10}, experiments: [{service: b, weight: 20}], former_experiments: "
     "[{service: a}]}",
     HTTP("{route: [" TO("stable", 80) "," TO("canary", 0) "," TO("a", 20) "]}"),
     HTTP("{route: [" TO("stable", 70) "," TO("canary", 10) "," TO("b", 20) "]}")},
    {"an experiment without a Service never becomes an empty host",
     "{experiments: [{weight: 0}, {weight: 5}]}",
     .want = HTTP("{route: [{}, {}]}")},
    {"an experiment takes nothing from a namesake in another namespace",
     "{experiments: [{service: b, weight: 20}], config: {virtualService: {name: web.edge}}}",
     "[{metadata: {namespace: edge}}]",
     .fatal = "an experiment cannot take traffic from the hosts of another namespace"},
    {"an experiment's host has the canary's domain",
     "{experiments: [{service: b, weight: 20}]}",
     HTTP("{route: [" TO("stable.shop.svc", 100) "," TO("canary.shop.svc", 0) "]}"),
     HTTP("{route: [{}, {}, " TO("b.shop.svc", 20) "]}")},
    {"managed routes go on top, in order",
     "{canary: {weight: 20}, routes: [{name: copy, mirror: {match: [{path: {prefix: /}, method: "
     "{exact: GET}, headers: {a: {exact: b}}}]}}, {name: beta, " HEADER "}]}",
     HTTP("{name: mine, route: [" TO("x", 100) "]}," PRIMARY(100, 0) "," BETA("canary")),
     HTTP("{name: copy, match: [{uri: {prefix: /}, method: {exact: GET}, headers: {a: {exact: "
         "b}}}], " HOSTS(80, 20) ", mirror: {host: canary}, mirrorPercentage: {value: 100}},"
         BETA("canary") ", {name: mine}," PRIMARY(80, 20))},
    {"a mirror route follows the weights",
     "{canary: {weight: 40}, routes: [{name: copy, mirror: {percentage: 0, match: [{}]}}]}",
     HTTP("{name: copy, mirror: {host: canary}, " HOSTS(80, 20) "}," PRIMARY(80, 20)),
     HTTP("{mirrorPercentage: {value: 0}, " HOSTS(60, 40) "}," PRIMARY(60, 40))},
    {"a route that is not wanted goes, and another Rollout's stays",
     "{routes: [{name: beta}]}",
     HTTP(BETA("c2") "," BETA("canary") "," PRIMARY(100, 0)),
     HTTP(BETA("c2") "," PRIMARY(100, 0))},
    {"another Rollout's route may stay on top",
     "{routes: [{name: beta, " HEADER "}]}",
     HTTP(BETA("c2") "," BETA("canary") "," PRIMARY(100, 0))},
    {"a weighted route is kept though managedRoutes names it", "{routes: [{name: primary}]}"},
    {"a header route needs an HTTP route",
     "{routes: [{name: beta, " HEADER "}]}",
     "[{spec: {http: null, tls: [{" HOSTS(100, 0) "}]}}]",
     .fatal = "needs a weighted HTTP route"},
    {"a missing route is named",
     "{config: {virtualService: {routes: [typo]}}}",
     .fatal = "VirtualService shop/web: spec.http has no route named typo"},
    {"routes may be listed for a protocol that the VirtualService lacks",
     "{canary: {weight: 10}, config: {virtualService: {routes: [primary]}}}",
     "[{spec: {http: null, tls: [{" HOSTS(100, 0) "}]}}]",
     "[{spec: {tls: [{" HOSTS(90, 10) "}]}}]"},
    {"a missing TLS route is named",
     "{config: {virtualService: {tlsRoutes: [{port: 1}]}}}",
     "[{spec: {tls: [{match: [{port: 2}]}]}}]",
     .fatal = "no route in spec.tls has the port of tlsRoutes[0]"},
    {"a missing host is named",
     "{config: {virtualService: {routes: [primary]}}, canary: {service: typo}}",
     .fatal = "spec.http[0] has no destination with the host typo"},
    {"some route must lead to both sides",
     "{canary: {service: typo}}",
     .fatal = "add the host typo"},
    {"several routes must be named", NULL,
     HTTP(PRIMARY(100, 0) ", {" HOSTS(100, 0) "}"),
     .fatal = "list those to be weighted in routes"},
};

static const route_row subsets[] = {
    {"subsets get the hashes, and keep all else",
     "{canary: {weight: 10}}",
     .want = BOTH(SUBSETS(90, 10), "{labels: {app: cart, " HASH
         ": old}, trafficPolicy: {x: y}}, {labels: {" HASH ": new}}, {name: x}")},
    {"no subset is narrowed while there is no hash", "{stable: {hash: ''}, canary: {hash: ''}}"},
    {"a hash that is withdrawn goes",
     "{stable: {hash: ''}, canary: {hash: ''}}",
     "[{}, {spec: {subsets: [{name: s, labels: {" HASH ": old}}, {name: c}]}}]",
     "[{}, {spec: {subsets: [{labels: {" HASH ": null}}, {}]}}]"},
    {"additional subsets keep their weight",
     "{canary: {weight: 10}, config: {destinationRule: {additionalSubsetNames: [x]}}}",
     HTTP("{route: [" SUBSET("s", 80) "," SUBSET("c", 0) "," SUBSET("x", 20) "]}"),
     "[{spec: {http: [{route: [{weight: 70}, {weight: 10}, {weight: 20}]}]}}, {}]"},
    {"the stable weight is never negative",
     "{canary: {weight: 100}, config: {destinationRule: {additionalSubsetNames: [x]}}}",
     HTTP("{route: [" SUBSET("s", 80) "," SUBSET("c", 0) "," SUBSET("x", 20) "]}"),
     "[{spec: {http: [{route: [{weight: 0}, {weight: 100}, {weight: 20}]}]}}, {}]"},
    {"an experiment has a host and a subset",
     "{experiments: [{service: b, hash: h, weight: 20}]}",
     .want = BOTH(
         "route: [{weight: 80}, {}, {destination: {host: b, subset: null}, weight: 20}]",
         "{}, {}, {}, {name: b, labels: {" HASH ": h}}")},
    {"without Services an experiment is reached on a port of its pods",
     "{experiments: [{service: b, weight: 10}], resource: {object: {spec: {template: {spec:"
     " {containers: [{ports: [{containerPort: 9090}, {name: http, containerPort: 3000}]}]}}}}}}",
     HTTP("{route: [" SUBSET("s", 100) ", {destination: {subset: c, port: {number: 80}}}]}"),
     "[{spec: {http: [{route: [{}, {}, {destination: {host: b, port: {number: 3000}}}]}]}}, {}]"},
    {"a former experiment's subset goes",
     "{former_experiments: [{service: a}]}",
     "[{}, {spec: {subsets: [{name: s}, {name: a, labels: {" HASH ": h}}, {name: c}]}}]",
     "[{}, {spec: {subsets: [{name: s}, {name: c}]}}]"},
    {"a header route names the canary subset",
     "{routes: [{name: beta, " HEADER "}]}",
     .want = "[{spec: {http: [{name: beta, route: [" SUBSET("c", 100) "]}, {}]}}, {}]"},
    {"a missing subset is named", NULL,
     "[{}, {spec: {subsets: [{name: s}]}}]",
     .fatal = "DestinationRule shop/rule has no subset c"},
};
/* clang-format on */

#define VIRTUAL_SERVICE(route)                                                                     \
    "{kind: VirtualService, metadata: {name: web, namespace: shop}, spec: {http: [" route "]}}"

int main(void)
{
    use_router(&istio_router, "{config: {virtualService: {name: web}}, objects: [" VIRTUAL_SERVICE(
                                  PRIMARY(100, 0)) "]}");
    int failed = RUN_ROWS(configs, check_config) + RUN_ROWS(hosts, check_route);
    use_router(&istio_router,
               "{config: {virtualService: {name: web}, " RULE
               "}, stable: {service: ''}, canary: {service: ''},"
               " objects: [" VIRTUAL_SERVICE("{" SUBSETS(
                   100, 0) "}") ", {kind: DestinationRule, metadata: {name: rule},"
                                " spec: {host: cart, subsets: [{name: s, labels: {app: cart}, "
                                "trafficPolicy: {x: y}}, {name: c}, {name: x}]}}]}");
    return failed + RUN_ROWS(subsets, check_route);
}
