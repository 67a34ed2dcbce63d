/* One Rollout with random bounds and steps, which people edit, scale and command at any time. No
 * plan may exceed the surge, break the availability bound or skip a step. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/meta.h"
#include "plan/rollout/rollout.h"
#include "scenarios/scenarios.h"

#define NAME "cart"
#define HASH_LABEL "rollouts-pod-template-hash"

typedef struct canary {
    int64_t surge_percent, unavailable; /* the latter is a count */
    int revisions;
    bool aborted;       /* a person's last word was abort */
    bool promoted;      /* a person has promoted since the current step began */
    int64_t attempt_ms; /* when the steps last started from the first */
    int64_t step_ms;    /* when the current step began */
    json_t *passes;     /* when the plugin last passed each "HASH STEP" */
} canary;

static json_t *rollout_of(world *w)
{
    return sim_get(w, &sl_kind_rollout, NAME);
}

static sl_objects all_of(world *w, const sl_kind *kind)
{
    return sim_api_list(&w->api, &w->arena, (sl_ref){.kind = kind});
}

static const json_t *set_with(world *w, const char *hash)
{
    sl_objects sets = all_of(w, &sl_kind_replica_set);
    SL_EACH (set, sets)
        if (sl_equal(sl_label(set->json, HASH_LABEL), hash))
            return set->json;
    return NULL;
}

/* An image's name tells its fate: a "-bad" one fails its gates, and a "-stuck" one never starts. */
static const char *image_of(const json_t *holder)
{
    return sl_json_str(
        json_array_get(sl_json_at(holder, "spec", "template", "spec", "containers"), 0), "image");
}

static bool runs(world *w, const json_t *set)
{
    (void)w;
    return !sl_ends_with(image_of(set), "-stuck");
}

static json_t *random_steps(world *w)
{
    const char *analysis = "{analysis: {templates: [{templateName: errors}],"
                           " args: [{name: hash, valueFrom: {podTemplateHashValue: Latest}}]}}";
    json_t *steps = sim_yaml(w, "[]");
    for (int64_t count = 1 + sim_pick(w, 6); count > 0; count--) {
        const char *choices[] = {
            sim_text(w, "{setWeight: %" PRId64 "}", sim_pick(w, 101)),
            sim_text(w, "{setWeight: %" PRId64 "}", 10 * sim_pick(w, 11)),
            sim_text(w, "{pause: {duration: %" PRId64 "s}}", 1 + sim_pick(w, 5)),
            "{pause: {}}",
            "{plugin: {name: acme/check}}",
            analysis,
        };
        json_array_append(steps, sim_yaml(w, "%s", choices[sim_pick(w, SL_COUNT(choices))]));
    }
    return steps;
}

static void begin(world *w)
{
    canary *c = w->state = SL_NEW(&w->arena, canary, 1);
    *c = (canary){25 * sim_pick(w, 5), sim_pick(w, 4), .passes = sim_yaml(w, "{}")};
    c->unavailable += !c->surge_percent && !c->unavailable;

    sim_create(
        w, &sl_kind_analysis_template,
        sim_yaml(w, "{metadata: {name: errors}, spec: {args: [{name: hash}], metrics: [{name: m,"
                    " count: 2, interval: 1s, successCondition: 'result < 0.5',"
                    " provider: {plugin: {acme/errors: {hash: '{{args.hash}}'}}}}]}}"));
    json_t *rollout = sim_yaml(
        w,
        "{metadata: {name: " NAME "}, spec: {replicas: %" PRId64 ", revisionHistoryLimit: 1,"
        " selector: {matchLabels: {app: cart}},"
        " template: {metadata: {labels: {app: cart}}, spec: {containers: [{name: c, image: v0}]}},"
        " strategy: {canary: {maxSurge: '%" PRId64 "%%', maxUnavailable: %" PRId64 "}}}}",
        1 + sim_pick(w, 12), c->surge_percent, c->unavailable);
    sl_json_set(sl_json_at(rollout, "spec", "strategy", "canary"), "steps", random_steps(w));
    sim_create(w, &sl_kind_rollout, rollout);
}

/* ---- People and plugins. */

static void order(world *w, sl_order given)
{
    canary *c = w->state;
    bool was_promoted = c->promoted;
    c->promoted |= given.verb == SL_ORDER_PROMOTE;
    if (!sim_order(w, &sl_kind_rollout, NAME, sl_rollout_obey, given))
        c->promoted = was_promoted;
    else if (given.verb != SL_ORDER_PAUSE && (given.verb != SL_ORDER_PROMOTE || given.full))
        c->aborted = given.verb == SL_ORDER_ABORT;
}

static void edit(world *w, json_t *spec)
{
    sim_edit(w, &sl_kind_rollout, NAME, sl_arena_pack(&w->arena, "{s:O}", "spec", spec));
}

static void meddle(world *w, int turn)
{
    static const sl_order orders[] = {
        {SL_ORDER_PROMOTE}, {SL_ORDER_PROMOTE}, {SL_ORDER_PROMOTE, true},
        {SL_ORDER_ABORT},   {SL_ORDER_ABORT},   {SL_ORDER_RETRY},
        {SL_ORDER_RETRY},   {SL_ORDER_PAUSE},   {SL_ORDER_UNDO}};
    static const char *const fates[] = {"", "", "", "-bad", "-stuck"};
    canary *c = w->state;
    int64_t choice = turn == 0 ? 0 : sim_pick(w, 12);

    if (choice < 3) {
        c->aborted = false;
        edit(w, sim_yaml(w, "{template: {spec: {containers: [{name: c, image: v%d%s}]}}}",
                         ++c->revisions, fates[sim_pick(w, SL_COUNT(fates))]));
    } else if (choice < 5) {
        edit(w, sim_yaml(w, "{replicas: %" PRId64 "}", 1 + sim_pick(w, 12)));
    } else if (choice < 6) {
        c->aborted = false;
        edit(w, sl_arena_pack(&w->arena, "{s:{s:{s:O}}}", "strategy", "canary", "steps",
                              random_steps(w)));
    } else {
        order(w, orders[sim_pick(w, SL_COUNT(orders))]);
    }
}

static sl_reply serve(world *w, const sl_ask *ask)
{
    canary *c = w->state;
    const json_t *request = ask->call.request;
    if (sl_equal(ask->call.method, "MetricPlugin/Run")) {
        json_auto_t *config = sl_json_load(sl_json_str(request, "config_json"));
        bool bad = sl_ends_with(image_of(set_with(w, sl_json_str(config, "hash"))), "-bad");
        return (sl_reply){.body = sim_yaml(w, "{number: %s}", bad ? "0.9" : "0.1")};
    }
    if (!sl_equal(ask->call.method, "StepPlugin/Run"))
        return (sl_reply){.body = sim_yaml(w, "{phase: PHASE_SUCCESSFUL}")};

    const char *hash = sl_json_str(request, "new_revision");
    if (sim_chance(w, 50))
        return (sl_reply){.body = sim_yaml(w, "{phase: %s, requeue_after_ms: 1000}",
                                           sim_chance(w, 80) ? "PHASE_RUNNING" : "PHASE_ERROR")};
    if (sl_ends_with(image_of(set_with(w, hash)), "-bad"))
        return (sl_reply){.body = sim_yaml(w, "{phase: PHASE_FAILED}")};
    sl_json_set_int(c->passes, sim_text(w, "%s %" PRId64, hash, sl_json_int(request, "step_index")),
                    w->now_ms);
    return (sl_reply){.body = sim_yaml(w, "{phase: PHASE_SUCCESSFUL}")};
}

/* ---- What must hold after every write. */

/* The pods that are available, and that the ReplicaSet has not been told to remove. */
static int64_t serving(const json_t *set)
{
    return SL_MIN(sl_json_int(set, "spec", "replicas"),
                  sl_json_int(set, "status", "availableReplicas"));
}

/* The bounds are those of the spec that was planned from: nobody can obey a later one. */
static void check_bounds(world *w, const sim_change *change)
{
    const canary *c = w->state;
    int64_t replicas = sl_json_int(change->pass->self->json, "spec", "replicas");
    int64_t most = replicas + (replicas * c->surge_percent + 99) / 100,
            least = replicas - c->unavailable;

    int64_t requested = 0, available = 0;
    sl_objects sets = all_of(w, &sl_kind_replica_set);
    SL_EACH (set, sets) {
        requested += sl_json_int(set->json, "spec", "replicas");
        available += serving(set->json);
    }
    bool grew = sl_json_int(change->after, "spec", "replicas") >
                sl_json_int(change->before, "spec", "replicas");
    if (grew && requested > most)
        sim_fail(w, "the surge is exceeded: %" PRId64 " pods where %" PRId64 " are allowed",
                 requested, most);
    if (serving(change->after) < serving(change->before) && available < least)
        sim_fail(w, "only %" PRId64 " pods stay available where %" PRId64 " must", available,
                 least);
}

static bool analysis_passed(world *w, const char *hash, int64_t index)
{
    const canary *c = w->state;
    sl_objects analyses = all_of(w, &sl_kind_analysis_run);
    SL_EACH (run, analyses)
        if (sl_equal(sl_label(run->json, HASH_LABEL), hash) &&
            sl_equal(sl_label(run->json, "step-index"), sim_text(w, "%" PRId64, index)) &&
            sl_equal(sl_json_str(run->json, "status", "phase"), "Successful") &&
            !sl_json_bool(run->json, "spec", "terminate") &&
            sl_created_ms(run->json) + SL_SECOND > c->attempt_ms)
            return true;
    return false;
}

static bool step_is_earned(world *w, const json_t *rollout, int64_t index)
{
    const canary *c = w->state;
    const char *hash = sl_json_str(rollout, "status", "currentPodHash");
    const json_t *step =
        json_array_get(sl_json_at(rollout, "spec", "strategy", "canary", "steps"), (size_t)index);
    int64_t pause_ms = 0;

    if (sl_json_at(step, "plugin"))
        return sl_json_int(c->passes, sim_text(w, "%s %" PRId64, hash, index)) >= c->step_ms;
    if (sl_json_at(step, "analysis"))
        return analysis_passed(w, hash, index);
    if (sl_json_at(step, "pause"))
        return c->promoted ||
               (sl_duration_parse(sl_json_str(step, "pause", "duration"), &pause_ms, NULL) == 0 &&
                w->now_ms >= c->step_ms + pause_ms);
    /* One pod short is allowed for, since the nearest share may lie below the weight. */
    int64_t share = sl_json_int(rollout, "spec", "replicas") * sl_json_int(step, "setWeight") / 100;
    return serving(set_with(w, hash)) >= share - 1;
}

static bool differs(const json_t *before, const json_t *after, const char *key)
{
    return !sl_json_equal(sl_json_at(before, key), sl_json_at(after, key));
}

static void check_steps(world *w, const sim_change *change)
{
    canary *c = w->state;
    const json_t *before = sl_json_at(change->before, "status"),
                 *after = sl_json_at(change->after, "status");
    int64_t index = sl_json_int(before, "currentStepIndex"),
            reached = sl_json_int(after, "currentStepIndex");
    int64_t planned_ms = change->pass ? change->pass->now_ms : w->now_ms;

    bool anew = differs(before, after, "currentPodHash") ||
                differs(before, after, "currentStepHash") || differs(before, after, "abortedAt");
    if (anew) {
        index = 0;
        c->attempt_ms = c->step_ms = planned_ms;
        c->promoted = false;
    }
    bool excused = !change->pass || !sl_json_at(before, "stableRS") ||
                   sl_json_bool(before, "promoteFull") ||
                   sl_equal(sl_json_str(before, "stableRS"), sl_json_str(after, "currentPodHash"));
    for (; index < reached; index++) {
        if (!excused && !step_is_earned(w, change->after, index))
            sim_fail(w, "step %" PRId64 " was skipped", index);
        c->step_ms = planned_ms;
        c->promoted = false;
    }

    size_t count =
        json_array_size(sl_json_at(change->after, "spec", "strategy", "canary", "steps"));
    if (differs(before, after, "stableRS") && !excused && (size_t)reached < count)
        sim_fail(w, "the canary became stable at step %" PRId64, reached);
    if (differs(before, after, "stableRS") && c->aborted && sl_json_at(before, "stableRS"))
        sim_fail(w, "the canary became stable after a person's abort");
    /* An abort that finds nothing to abort is dropped. */
    if (sl_equal(sl_json_str(after, "stableRS"), sl_json_str(after, "currentPodHash")) &&
        change->pass)
        c->aborted = false;
}

static void check(world *w, const sim_change *change)
{
    if (sl_equal(change->ref.kind->name, "ReplicaSet") && change->pass)
        check_bounds(w, change);
    if (sl_equal(change->ref.kind->name, "Rollout") && change->before)
        check_steps(w, change);
}

/* ---- The end. */

static void check_undone(world *w, const json_t *status)
{
    const json_t *entries = sl_json_at(status, "canary", "stepPluginStatuses");
    int64_t owed = 0;
    SL_JSON_EACH (entry, entries) {
        const char *operation = sl_json_str(entry, "operation");
        owed += sl_equal(operation, "Run") && !sl_equal(sl_json_str(entry, "phase"), "Failed");
        owed -= sl_equal(operation, "Abort") && sl_json_at(entry, "finishedAt");
    }
    if (owed != 0)
        sim_fail(w, "the aborted release has %" PRId64 " plugin steps that were not undone", owed);
}

static bool conclude(world *w)
{
    const canary *c = w->state;
    const json_t *rollout = rollout_of(w), *status = sl_json_at(rollout, "status");
    const char *phase = sl_json_str(status, "phase");
    bool aborted = sl_json_bool(status, "abort"), stuck = !runs(w, rollout);

    if (sl_json_bool(rollout, "spec", "paused")) {
        edit(w, sim_yaml(w, "{paused: false}"));
        return false;
    }
    if (sl_equal(phase, "Paused") || (stuck && !aborted)) {
        order(w, (sl_order){sl_equal(phase, "Paused") ? SL_ORDER_PROMOTE : SL_ORDER_ABORT});
        return false;
    }
    const json_t *stable = set_with(w, sl_json_str(status, "stableRS"));
    if (!sl_equal(phase, aborted ? "Degraded" : "Healthy"))
        sim_fail(w, "it came to rest %s: %s", phase, sl_or(sl_json_str(status, "message"), ""));
    if (!aborted && (c->aborted || !sl_equal(image_of(stable), image_of(rollout))))
        sim_fail(w, "it is Healthy on %s, which is not what was asked for", image_of(stable));
    if (aborted)
        check_undone(w, status);

    sl_objects sets = all_of(w, &sl_kind_replica_set);
    SL_EACH (set, sets) {
        int64_t wanted = set->json == stable ? sl_json_int(rollout, "spec", "replicas") : 0;
        if (sl_json_int(set->json, "spec", "replicas") != wanted || serving(set->json) != wanted)
            sim_fail(w, "%s came to rest without the %" PRId64 " pods that it should have",
                     set->ref.name, wanted);
    }
    return true;
}

const scenario sim_canary = {"canary", begin, meddle, serve, check, conclude, runs};
