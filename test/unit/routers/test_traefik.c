/* The router traefik. */
#include "rows.h"

#define SERVICES(list) "[{spec: {weighted: {services: [" list "]}}}]"

/* clang-format off */
static const config_row configs[] = {
    {"either API group will do",
     "{weightedTraefikServiceName: web}",
     .needs = "[{kind: TraefikService, name: web,"
     "  api_versions: [traefik.io/v1alpha1, traefik.containo.us/v1alpha1]}]",
     .features = SLUICE_EXPERIMENTS | SLUICE_NEEDS_ENDPOINTS},
    {"the name is required", "{}", "weightedTraefikServiceName: is required"},
    {"an unknown key is named",
     "{weightedTraefikServiceName: web, mirror: x}",
     "mirror: no such option"},
};

static const route_row routes[] = {
    {"a service without weights is never left at an even split",
     .want = SERVICES("{name: stable, port: 80, weight: 100}, {name: canary, weight: 0}")},
    {"weights follow the split",
     "{canary: {weight: 30}}",
     .want = SERVICES("{name: stable, weight: 70}, {name: canary, weight: 30}")},
    {"what Argo left in mid-release needs no change",
     "{canary: {weight: 30}}",
     SERVICES("{name: stable, weight: 70}, {name: canary, weight: 30}")},
    {"other entries and namesakes elsewhere are left alone",
     "{canary: {weight: 30}}",
     SERVICES("{name: canary, namespace: other, weight: 5}, {name: legacy, weight: 9},"
         "{name: stable}, {name: canary, namespace: shop}"),
     SERVICES("{weight: 5}, {weight: 9}, {weight: 70}, {weight: 30}")},
    {"an experiment comes and a former one goes",
     "{experiments: [{service: b, weight: 10}], former_experiments: [{service: a}]}",
     SERVICES("{name: stable}, {name: canary, port: 80}, {name: a, weight: 10}"),
     SERVICES("{weight: 90}, {weight: 0}, {name: b, port: 80, weight: 10}")},
    {"an experiment without weight is not listed",
     "{experiments: [{service: a, weight: 0}]}",
     .want = SERVICES("{name: stable}, {name: canary}")},
    {"a missing Service is named", NULL,
     SERVICES("{name: stable}"),
     .fatal = "TraefikService shop/web: spec.weighted.services lacks the Service canary"},
    {"a missing object is named",
     "{objects: []}",
     .fatal = "TraefikService shop/web does not exist"},
    {"a header route is not dropped in silence",
     "{routes: [{name: beta, header: {match: [{}]}}]}",
     .fatal = "cannot make the header route beta"},
};
/* clang-format on */

int main(void)
{
    use_router(&traefik_router,
               "{config: {weightedTraefikServiceName: web}, objects: [{kind: TraefikService,"
               " metadata: {name: web, namespace: shop}, spec: {weighted: {services:"
               " [{name: stable, port: 80}, {name: canary, port: 80}]}}}]}");
    return RUN_ROWS(configs, check_config) + RUN_ROWS(routes, check_route);
}
