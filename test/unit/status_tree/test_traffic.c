/* The nodes of routed canaries and blue-green releases, from their statuses. */
#include "base/json.h"
#include "status_tree/command_state.h"
#include "status_tree/status_tree.h"
#include "support/scene.h"

#define ROUTED(more, steps)                                                                        \
    "canary: {stableService: s, canaryService: c, steps: " steps ", trafficRouting: {" more        \
    "istio: {}}}"
#define MIRROR                                                                                     \
    "{setMirrorRoute: {name: copy, percentage: 5, match: [{method: {exact: GET}, path: {prefix: "  \
    "/api}}]}}"
#define WEIGHTS(stable, canary)                                                                    \
    "canary: {weights: {stable: {weight: " stable ", podTemplateHash: old}, canary: "              \
    "{weight: " canary ", podTemplateHash: new}}}"
#define VERIFIED(message)                                                                          \
    "conditions: [{type: TrafficRouted, status: 'True', message: '" message "'}]"

#define ANALYSIS "{templates: [{templateName: errors}]}"
#define BLUE_GREEN(more) "blueGreen: {activeService: live, " more "}"
#define PAUSED(reason)                                                                             \
    "phase: Paused, controllerPause: true, message: " reason ", pauseConditions: "                 \
    "[{reason: " reason ", startTime: '2026-01-05T12:00:00Z'}], blueGreen: {activeSelector: old}"

static const struct row {
    const char *name, *strategy, *status, *want;
    bool waits_for_person;
} rows[] = {
    {"weights are shares of the maximum", ROUTED("maxTrafficWeight: 1000, ", "[{setWeight: 25}]"),
     WEIGHTS("975", "25") ", " VERIFIED("x (config 1); router istio: no gateway has reported"),
     "{detail: 'revision 2, step 1 of 1, 2.5% of the traffic', children: [{name: setWeight 2.5%},"
     "{kind: Traffic, tone: good, verified: true, maxWeight: 1000, routers: [istio], detail: "
     "'stable 97.5%, canary 2.5%', message: 'router istio: no gateway has reported'}]}"},
    {"a weight that is only wanted gets no tick", ROUTED("", "[{setWeight: 25}]"),
     WEIGHTS("75", "25") ", phase: Progressing, message: 'traffic is being routed (x): router "
                         "istio: not accepted yet'",
     "{tone: busy, next: null, detail: 'revision 2, step 1 of 1', children: [{}, {phase: Shifting, "
     "tone: busy, verified: false, message: 'wanted, and not yet in effect: router istio: not "
     "accepted yet'}]}"},
    {"in a hand-over the canary Service's traffic is the stable pods'", ROUTED("", "[]"),
     "stableRS: new, currentPodHash: newer, " WEIGHTS("0", "100") ", " VERIFIED("x"),
     "{children: [{kind: Traffic, detail: 'stable 100%, canary 0%', message: 'the promoted pods "
     "have all the traffic, by way of the canary, while proxies learn that they are the stable "
     "ones', "
     "destinations: [{role: stable, weight: 100, hash: new}, {role: canary, weight: 0}]}]}"},
    {"and what the stable Service still has is the former pods'", ROUTED("", "[]"),
     "stableRS: new, " WEIGHTS("100", "0") ", " VERIFIED("x"),
     "{children: [{kind: Traffic, detail: 'former stable 100%, canary 0%'}]}"},
    {"a route waits for pods", ROUTED("managedRoutes: [{name: copy}], ", "[" MIRROR "]"),
     WEIGHTS("100", "0") ", " VERIFIED("x"),
     "{children: [{}, {children: [{name: copy, phase: Pending, detail: 'copies of 5% of requests "
     "whose method is GET, path begins with /api'}]}]}"},
    {"a route that a later step took away is off",
     ROUTED("managedRoutes: [{name: copy}], ", "[" MIRROR ", {setMirrorRoute: {name: copy}}]"),
     "currentStepIndex: 1, " WEIGHTS("100", "0") ", " VERIFIED("x, with managed routes"),
     "{children: [{}, {detail: takes it away}, {children: [{phase: 'Off'}]}]}"},
    {"a blue-green waits for a person", BLUE_GREEN("autoPromotionEnabled: false"),
     PAUSED("BlueGreenPause"),
     "{strategy: blueGreen, promotion: {step: 1}, next: 'To go on: sluice promote rollout/web -n "
     "shop --step 1', children: [{kind: Stage, phase: Paused}, {role: active, hash: old}]}",
     true},
    {"or for a time", BLUE_GREEN("autoPromotionSeconds: 90"), PAUSED("BlueGreenPause"),
     "{message: 'paused before its blue-green promotion until 2026-01-05T12:01:30Z', next: 'To go "
     "on now: sluice promote rollout/web -n shop --step 1'}"},
    {"an inconclusive analysis of a blue-green is run again",
     BLUE_GREEN("prePromotionAnalysis: " ANALYSIS), PAUSED("InconclusiveAnalysisRun"),
     "{next: \"To go on: sluice promote rollout/web -n shop --resume\\nTo go back to the stable "
     "pods: sluice abort rollout/web -n shop\"}",
     true},
    {"analyses that a full promotion skipped get no tick",
     BLUE_GREEN("prePromotionAnalysis: " ANALYSIS ", postPromotionAnalysis: " ANALYSIS),
     "stableRS: new, blueGreen: {activeSelector: new}",
     "{children: [{phase: Skipped}, {phase: Done}, {phase: Skipped}, {}]}"},
};

static json_t *drawn;
static sl_command_state commands;

static void draw(sl_pass *pass)
{
    drawn = sl_status_tree(pass, pass->self);
    commands = sl_command_state_of(pass->arena, pass->self);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    SCENE(s);
    scene_add(&s, &sl_kind_rollout,
              "{kind: Rollout, metadata: {name: web, annotations: {rollout.argoproj.io/revision: "
              "'2'}}, status: {observedGeneration: '2', stableRS: old, currentPodHash: new}}");
    scene_edit(&s, &sl_kind_rollout, "web",
               sl_arena_format(&s.arena, "{spec: {strategy: {%s}}, status: {%s}}", row->strategy,
                               row->status));
    scene_plan(&s, draw, &sl_kind_rollout, "web");
    assert_json_has(drawn, row->want);
    assert_int_equal(commands.waits_for_person, row->waits_for_person);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
