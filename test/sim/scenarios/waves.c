/* An ApplicationSet of canaries in three waves, with gates between them, while people push commits
 * and give orders. What has a release is judged by the Rollouts, and not by what the set says: no
 * wave may get one early, exceed maxUpdate, or roll back out of turn. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/meta.h"
#include "model/render.h"
#include "plan/appset/appset.h"
#include "scenarios/scenarios.h"

#define NAME "web"
#define WAVES 3
#define MAX_EDITIONS 16
#define SOAK_MS (3 * SL_SECOND)

static const struct {
    const char *name;
    int wave;
} apps[] = {{"a", 0}, {"b1", 1}, {"b2", 1}, {"c", 2}};
#define APPS SL_COUNT(apps)

/* A commit. Its number is its hash, and the image that it renders. */
typedef struct edition {
    enum {
        GOOD,
        FAILS_CANARY,
        FAILS_GATE,
        FAILS_TO_RENDER,
    } fate;
    size_t victim;            /* the app, or the wave, where it fails */
    int64_t healthy_ms[APPS]; /* when each was first Healthy on it */
    bool gate_passed[WAVES];
    bool excused; /* from its gates: it is the first, or a person has promoted it */
    bool aborted;
} edition;

typedef struct waves {
    bool stages_specs, rolls_back;
    int64_t head;
    edition editions[MAX_EDITIONS];
    int64_t newest[APPS]; /* that each has been given */
} waves;

static const char *commit_of(world *w, int64_t number)
{
    return sim_text(w, "%039" PRId64 "f", number);
}

static int64_t number_in(const char *text)
{
    return strtoll(sl_or(text, "0"), NULL, 10);
}

static int64_t edition_of(const json_t *rollout)
{
    const json_t *containers = sl_json_at(rollout, "spec", "template", "spec", "containers");
    return number_in(sl_json_str(json_array_get(containers, 0), "image"));
}

static size_t index_of(const char *name)
{
    size_t app = 0;
    while (app < APPS - 1 && !sl_equal(apps[app].name, name))
        app++;
    return app;
}

static json_t *rollout_of(world *w, size_t app)
{
    return sim_get(w, &sl_kind_rollout, apps[app].name);
}

static json_t *release_of(world *w)
{
    return sl_json_at(sim_get(w, &sl_kind_application_set, NAME), "status", "release");
}

static int64_t released_edition(const json_t *release)
{
    return number_in(sl_json_str(json_array_get(sl_json_at(release, "versions"), 0), "revision"));
}

static void begin(world *w)
{
    waves *self = w->state = SL_NEW(&w->arena, waves, 1);
    *self = (waves){sim_chance(w, 30), sim_chance(w, 70), 1, .editions[1].excused = true};

    json_t *elements = sim_yaml(w, "[]"), *steps = sim_yaml(w, "[]");
    for (size_t app = 0; app < APPS; app++)
        json_array_append(elements,
                          sim_yaml(w, "{name: %s, wave: w%d}", apps[app].name, apps[app].wave));
    for (int wave = 0; wave < WAVES; wave++)
        json_array_append(
            steps, sim_yaml(w,
                            "{matchExpressions: [{key: wave, operator: In, values: [w%d]}],"
                            " maxUpdate: 1, timeout: 15m,"
                            " gates: [{pause: {duration: 3s}}, {plugin: {name: acme/gate}}]}",
                            wave));
    json_t *set = sim_yaml(
        w,
        "{metadata: {name: " NAME "}, spec: {generators: [{list: {}}],"
        " strategy: {type: %s, onFailure: %s}, template: {"
        " metadata: {name: '{{name}}', labels: {wave: '{{wave}}'}},"
        " spec: {project: default, destination: {name: in-cluster, namespace: " SIM_NAMESPACE "},"
        " source: {repoURL: 'https://git.test/ops.git', path: web, targetRevision: %s},"
        " syncPolicy: {automated: {prune: true, selfHeal: true}, retry: {limit: 4}}}}}}",
        self->stages_specs ? "RollingUpdate" : "RollingSync",
        self->rolls_back ? "Rollback" : "Halt", self->stages_specs ? commit_of(w, 1) : "main");
    json_t *spec = sl_json_at(set, "spec");
    sl_json_set(sl_json_at(json_array_get(sl_json_at(spec, "generators"), 0), "list"), "elements",
                elements);
    sl_json_set(
        sl_json_ensure(spec, "strategy", self->stages_specs ? "rollingUpdate" : "rollingSync"),
        "steps", steps);
    sim_create(w, &sl_kind_application_set, set);
}

/* ---- People, plugins and the repository. */

static void order(world *w, sl_order given)
{
    waves *self = w->state;
    edition *subject = &self->editions[released_edition(release_of(w))];
    bool ends_a_pause = sl_json_bool(release_of(w), "paused") && !given.full;
    if (!sim_order(w, &sl_kind_application_set, NAME, sl_appset_obey, given))
        return;
    subject->excused |= given.verb == SL_ORDER_PROMOTE && !ends_a_pause;
    subject->aborted |= given.verb == SL_ORDER_ABORT;
}

static void push(world *w)
{
    waves *self = w->state;
    edition *pushed = &self->editions[++self->head];
    pushed->fate = sim_chance(w, 50) ? GOOD : FAILS_CANARY + sim_pick(w, 3);
    pushed->victim = (size_t)sim_pick(w, pushed->fate == FAILS_GATE ? WAVES : (int64_t)APPS);
    sim_trace(w, "a person pushes edition %" PRId64 ", fate %d at %zu", self->head, pushed->fate,
              pushed->victim);
    json_t *patch = self->stages_specs
                        ? sim_yaml(w, "{spec: {template: {spec: {source: {targetRevision: %s}}}}}",
                                   commit_of(w, self->head))
                        : sim_yaml(w, "{metadata: {annotations: "
                                      "{argocd.argoproj.io/application-set-refresh: 'true'}}}");
    sim_edit(w, &sl_kind_application_set, NAME, patch);
}

static void meddle(world *w, int turn)
{
    static const sl_order orders[] = {{SL_ORDER_PROMOTE}, {SL_ORDER_PROMOTE, true},
                                      {SL_ORDER_PAUSE},   {SL_ORDER_ABORT},
                                      {SL_ORDER_RETRY},   {SL_ORDER_RETRY}};
    if (turn == 0 || sim_chance(w, 50))
        push(w);
    else
        order(w, orders[sim_pick(w, SL_COUNT(orders))]);
}

static sl_reply render(world *w, const json_t *input)
{
    const waves *self = w->state;
    const char *name = sl_json_str(input, "name");
    int64_t number =
        number_in(sl_json_str(json_array_get(sl_json_at(input, "sources"), 0), "revision"));
    if (self->editions[number].fate == FAILS_TO_RENDER &&
        self->editions[number].victim == index_of(name))
        return (sl_reply){-EINVAL, "the template is broken"};
    return (sl_reply){.body = sim_yaml(w,
                                       "[{apiVersion: argoproj.io/v1alpha1, kind: Rollout, "
                                       "metadata: {name: %s}, spec: {replicas: 1,"
                                       " selector: {matchLabels: {app: %s}}, strategy: {canary: "
                                       "{steps: [{plugin: {name: acme/canary}}]}},"
                                       " template: {metadata: {labels: {app: %s}}, spec: "
                                       "{containers: [{name: c, image: '%" PRId64 "'}]}}}}]",
                                       name, name, name, number)};
}

static bool canary_passes(world *w, const json_t *request)
{
    const waves *self = w->state;
    json_auto_t *rollout = sl_json_load(sl_json_str(request, "resource", "json"));
    size_t app = index_of(sl_name(rollout));
    int64_t number = edition_of(rollout);
    if (number < self->newest[app] && number == edition_of(rollout_of(w, app)))
        sim_fail(w, "%s repeats its canary steps on the way back", apps[app].name);
    return self->editions[number].fate != FAILS_CANARY || self->editions[number].victim != app;
}

static bool gate_passes(world *w, const json_t *request)
{
    waves *self = w->state;
    const json_t *target = json_array_get(sl_json_at(request, "targets"), 0);
    edition *subject = &self->editions[number_in(
        json_string_value(json_array_get(sl_json_at(target, "new_versions"), 0)))];
    int wave = (int)sl_json_int(request, "wave_index");
    for (size_t app = 0; app < APPS; app++) {
        int64_t since_ms = subject->healthy_ms[app];
        if (apps[app].wave == wave &&
            (!since_ms || (!subject->excused && w->now_ms < since_ms + SOAK_MS)))
            sim_fail(w, "the gate after wave %d runs before %s has soaked", wave, apps[app].name);
    }
    subject->gate_passed[wave] = subject->fate != FAILS_GATE || subject->victim != (size_t)wave;
    return subject->gate_passed[wave];
}

static sl_reply serve(world *w, const sl_ask *ask)
{
    const waves *self = w->state;
    if (ask->target == SL_ASK_JOB && sl_equal(ask->job.name, SL_JOB_RENDER))
        return render(w, ask->job.input);
    if (ask->target == SL_ASK_JOB)
        return (sl_reply){.body = sim_yaml(w, "{commit: %s}", commit_of(w, self->head))};

    const json_t *request = ask->call.request;
    bool passes = true;
    if (sl_equal(ask->call.method, "StepPlugin/Run")) {
        if (sim_chance(w, 40))
            return (sl_reply){.body =
                                  sim_yaml(w, "{phase: PHASE_RUNNING, requeue_after_ms: 1000}")};
        passes = sl_equal(ask->call.plugin, "acme/gate") ? gate_passes(w, request)
                                                         : canary_passes(w, request);
    }
    return (sl_reply){.body = sim_yaml(w, "{phase: PHASE_%s}", passes ? "SUCCESSFUL" : "FAILED")};
}

/* ---- What must hold after every write. */

static bool is_healthy(const json_t *rollout)
{
    return sl_equal(sl_json_str(rollout, "status", "phase"), "Healthy") &&
           number_in(sl_json_str(rollout, "status", "observedGeneration")) ==
               sl_generation(rollout);
}

static void check_delivery(world *w, size_t app, int64_t from, int64_t to)
{
    const edition *given = &((const waves *)w->state)->editions[to];
    const char *what =
        sim_text(w, "%s goes from edition %" PRId64 " to %" PRId64, apps[app].name, from, to);
    for (size_t other = 0; other < APPS; other++) {
        const json_t *rollout = rollout_of(w, other);
        int wave = apps[other].wave;
        if (wave < apps[app].wave && !given->healthy_ms[other])
            sim_fail(w, "%s before %s was Healthy on it", what, apps[other].name);
        if (wave < apps[app].wave && !given->gate_passed[wave] && !given->excused)
            sim_fail(w, "%s before the gate after wave %d", what, wave);
        if (wave == apps[app].wave && other != app && rollout && !is_healthy(rollout))
            sim_fail(w, "%s while %s is in flight", what, apps[other].name);
        if (wave > apps[app].wave && to < from && edition_of(rollout) > to)
            sim_fail(w, "%s before %s has gone back", what, apps[other].name);
    }
}

static void check(world *w, const sim_change *change)
{
    waves *self = w->state;
    if (!change->after || !sl_equal(change->ref.kind->name, "Rollout"))
        return;
    size_t app = index_of(change->ref.name);
    int64_t from = edition_of(change->before), to = edition_of(change->after);
    if (from != to)
        check_delivery(w, app, from, to);
    self->newest[app] = SL_MAX(self->newest[app], to);
    if (is_healthy(change->after) && !self->editions[to].healthy_ms[app])
        self->editions[to].healthy_ms[app] = w->now_ms;
}

static bool conclude(world *w)
{
    const waves *self = w->state;
    const json_t *release = release_of(w);
    const char *phase = sl_json_str(release, "phase"), *message = sl_json_str(release, "message");
    if (sl_json_bool(release, "paused")) {
        order(w, (sl_order){SL_ORDER_PROMOTE});
        return false;
    }

    const edition *head = &self->editions[self->head];
    bool gave_up = sl_json_bool(release, "endRollback");
    const char *failed = self->rolls_back && !gave_up ? "RolledBack" : "Halted";
    bool may_succeed = head->fate == GOOD || (head->fate == FAILS_GATE && head->excused);
    bool may_fail = head->fate != GOOD || head->aborted;
    if (released_edition(release) != self->head ||
        !((may_succeed && sl_equal(phase, "Healthy")) || (may_fail && sl_equal(phase, failed))))
        sim_fail(w, "edition %" PRId64 " ends %s: %s", self->head, phase, message);

    int64_t stable = released_edition(sl_json_at(release, "stable"));
    for (size_t app = 0; app < APPS && !gave_up && !sl_equal(phase, "Halted"); app++)
        if (edition_of(rollout_of(w, app)) != stable || !is_healthy(rollout_of(w, app)))
            sim_fail(w, "the set is %s, and %s is not Healthy on edition %" PRId64, phase,
                     apps[app].name, stable);
    return true;
}

const scenario sim_waves = {"waves", begin, meddle, serve, check, conclude};
