/* One Rollout with random bounds and steps, which people edit, scale, command and recreate at any
 * time. No plan may exceed the surge, break the availability bound, skip a step or lose an order.
 */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "fakes/fakes.h"
#include "model/meta.h"
#include "people.h"
#include "plan/rollout/rollout.h"
#include "promises.h"
#include "scenario.h"
#include "scenarios/parts.h"

#define NAME "cart"
#define PLUGIN "acme/check"
#define HASH_LABEL "rollouts-pod-template-hash"
#define UNSUPPORTED "trafficRouting"

typedef struct canary {
    int64_t surge_percent, unavailable; /* the latter is a count */
    int images;
    /* The versions that the controller may be acting on: the last that it wrote, and all since. */
    SL_LIST(const json_t *) current;

    bool aborted;       /* a person's last word was abort */
    bool abort_ordered; /* the abort that stands is a person's */
    bool promoted;      /* a person has promoted since the current step began, */
    bool resumed;       /* and at a moment when it was paused there */
    bool robbed;        /* a person has deleted a ReplicaSet, with its pods */
    int64_t attempt_ms; /* when the steps last started from the first */
    int64_t step_ms;    /* when the current step began */
    json_t *passes;     /* by "HASH STEP": when its plugin passed, or its analysis that did began */
} canary;

static json_t *rollout_of(world *w)
{
    return sim_get(w, &sl_kind_rollout, NAME);
}

static sl_objects owned(world *w, const sl_kind *kind)
{
    return sim_owned(w, rollout_of(w), kind);
}

static const json_t *set_with(world *w, const char *hash)
{
    sl_objects sets = owned(w, &sl_kind_replica_set);
    SL_EACH (set, sets)
        if (sl_equal(sl_label(set->json, HASH_LABEL), hash))
            return set->json;
    return NULL;
}

static const json_t *stable_set(world *w)
{
    return set_with(w, sl_json_str(rollout_of(w), "status", "stableRS"));
}

/* An image's name tells its fate: a "-bad" one fails its steps, and a "-stuck" one never starts. */
static bool is_bad(const json_t *holder)
{
    return sl_ends_with(sim_image_of(holder), "-bad");
}

static bool runs(const json_t *holder)
{
    return !sl_ends_with(sim_image_of(holder), "-stuck");
}

static bool is_invalid(const json_t *rollout)
{
    return sl_json_at(sim_canary_of(rollout), UNSUPPORTED);
}

static json_t *random_step(world *w)
{
    switch (sim_pick(w, 6)) {
    case 0:
        return sim_yaml(w, "{setWeight: %" PRId64 "}", sim_pick(w, 101));
    case 1:
        return sim_yaml(w, "{setWeight: %" PRId64 "}", 10 * sim_pick(w, 11));
    case 2:
        return sim_yaml(w, "{pause: {duration: %" PRId64 "s}}", 1 + sim_pick(w, 5));
    case 3:
        return sim_yaml(w, "{pause: {}}");
    case 4:
        return sim_plugin_step(w, PLUGIN);
    default:
        return sim_analysis_step(w, "valueFrom: {podTemplateHashValue: Latest}");
    }
}

static json_t *random_steps(world *w)
{
    json_t *steps = sim_pack(w, "[]");
    for (int64_t count = 1 + sim_pick(w, 6); count > 0; count--)
        json_array_append(steps, random_step(w));
    return steps;
}

static void create(world *w, const char *image)
{
    const canary *c = w->state;
    json_t *rollout = sim_rollout(w, NAME, image);
    sl_json_set_int(sl_json_at(rollout, "spec"), "replicas", 1 + sim_pick(w, 12));
    json_object_del(sl_json_at(rollout, "spec"), "progressDeadlineSeconds");
    json_object_update(sim_canary_of(rollout),
                       sim_yaml(w, "{maxSurge: '%" PRId64 "%%', maxUnavailable: %" PRId64 "}",
                                c->surge_percent, c->unavailable));
    sl_json_set(sim_canary_of(rollout), "steps", random_steps(w));
    sim_create(w, &sl_kind_rollout, rollout);
}

static void begin(world *w)
{
    canary *c = w->state = SL_NEW(&w->arena, canary, 1);
    c->surge_percent = 25 * sim_pick(w, 5);
    c->unavailable = sim_pick(w, 4);
    c->unavailable += !c->surge_percent && !c->unavailable;
    c->passes = sim_pack(w, "{}");
    sim_create_analysis_template(w);
    create(w, "v0");
}

/* ---- People and plugins. */

static void order(world *w, sl_order given)
{
    canary *c = w->state, was = *c;
    c->promoted |= given.verb == SL_ORDER_PROMOTE;
    c->resumed |=
        given.verb == SL_ORDER_PROMOTE && sl_json_at(rollout_of(w), "status", "pauseConditions");
    if (!sim_order(w, &sl_kind_rollout, NAME, sl_rollout_obey, given)) {
        *c = was;
        return;
    }
    if (given.verb != SL_ORDER_PAUSE && (given.verb != SL_ORDER_PROMOTE || given.full))
        c->aborted = given.verb == SL_ORDER_ABORT;
    c->abort_ordered |= given.verb == SL_ORDER_ABORT;
}

static void edit(world *w, json_t *spec)
{
    sim_edit(w, &sl_kind_rollout, NAME, sim_pack(w, "{s:O}", "spec", spec));
}

static void edit_canary(world *w, const char *key, json_t *value)
{
    edit(w, sim_pack(w, "{s:{s:{s:O?}}}", "strategy", "canary", key, value));
}

static void set_image(world *w, const char *image)
{
    ((canary *)w->state)->aborted = false;
    edit(w, sim_yaml(w, "{template: {spec: {containers: [{name: c, image: %s}]}}}", image));
}

/* With the stable image, so that the new one's first ReplicaSet finds its name taken. */
static void recreate(world *w)
{
    const char *image = sl_or(sim_image_of(stable_set(w)), "v0");
    ((canary *)w->state)->aborted = false;
    sim_delete(w, &sl_kind_rollout, NAME);
    create(w, image);
}

static void meddle(world *w, int turn)
{
    static const sl_order orders[] = {
        {SL_ORDER_PROMOTE}, {SL_ORDER_PROMOTE}, {SL_ORDER_PROMOTE, true},
        {SL_ORDER_ABORT},   {SL_ORDER_ABORT},   {SL_ORDER_RETRY},
        {SL_ORDER_RETRY},   {SL_ORDER_PAUSE},   {SL_ORDER_UNDO}};
    static const char *const fates[] = {"", "", "", "-bad", "-stuck"};
    canary *c = w->state;
    int64_t choice = turn == 0 ? 0 : sim_pick(w, 100);

    if (is_invalid(rollout_of(w)) && choice % 2) {
        edit_canary(w, UNSUPPORTED, NULL);
    } else if (choice < 20) {
        set_image(w, sim_text(w, "v%d%s", ++c->images, SIM_ANY(w, fates)));
    } else if (choice < 34) {
        edit(w, sim_yaml(w, "{replicas: %" PRId64 "}", 1 + sim_pick(w, 12)));
    } else if (choice < 40) {
        c->aborted = false;
        edit_canary(w, "steps", random_steps(w));
    } else if (choice < 44) {
        edit_canary(w, UNSUPPORTED, sim_yaml(w, "{nginx: {stableIngress: cart}}"));
    } else if (choice < 47) {
        recreate(w);
    } else if (choice < 50) {
        c->robbed = true;
        sim_delete_any(w, owned(w, &sl_kind_replica_set));
    } else if (choice < 54) {
        sim_delete_any(w, owned(w, &sl_kind_analysis_run));
    } else {
        order(w, SIM_ANY(w, orders));
    }
}

static const char *pass_key(world *w, const char *hash, int64_t index)
{
    return sim_text(w, "%s %" PRId64, hash, index);
}

static sl_reply serve(world *w, const sl_ask *ask)
{
    canary *c = w->state;
    const char *hash = sim_metric_subject(w, &ask->call);
    if (hash)
        return sim_measurement(w, !is_bad(set_with(w, hash)));

    sl_reply reply;
    if (!sim_is_verdict_due(w, &ask->call, &reply))
        return reply;
    hash = sl_json_str(ask->call.request, "new_revision");
    bool passes = !is_bad(set_with(w, hash));
    if (passes)
        sl_json_set_int(c->passes, pass_key(w, hash, sl_json_int(ask->call.request, "step_index")),
                        w->now_ms);
    return sim_verdict(w, passes);
}

/* ---- What must hold after every write. */

static int64_t replicas_of(const json_t *holder)
{
    return sl_json_int(holder, "spec", "replicas");
}

/* The pods that are available, and that the ReplicaSet has not been told to remove. */
static int64_t serving(const json_t *set)
{
    return SL_MIN(replicas_of(set), sl_json_int(set, "status", "availableReplicas"));
}

/* The bounds of any spec that it may have planned from will do: nobody can obey a later one. */
static void check_bounds(world *w, const sim_change *change)
{
    const canary *c = w->state;
    int64_t most = 0, least = INT64_MAX;
    SL_EACH (rollout, c->current) {
        int64_t replicas = replicas_of(*rollout);
        if (is_invalid(*rollout))
            continue;
        most = SL_MAX(most, replicas + (replicas * c->surge_percent + 99) / 100);
        least = SL_MIN(least, replicas - c->unavailable);
    }
    if (!most)
        sim_fail(w, "%s is touched while the spec is refused", change->ref.name);

    int64_t requested = 0, available = 0;
    sl_objects sets = owned(w, &sl_kind_replica_set);
    SL_EACH (set, sets) {
        requested += replicas_of(set->json);
        available += serving(set->json);
    }
    if (replicas_of(change->after) > replicas_of(change->before) && requested > most)
        sim_fail(w, "the surge is exceeded: %" PRId64 " pods where %" PRId64 " are allowed",
                 requested, most);
    if (serving(change->after) < serving(change->before) && available < least && !c->robbed)
        sim_fail(w, "only %" PRId64 " pods stay available where %" PRId64 " must", available,
                 least);
}

static void note_analysis(world *w, const json_t *run)
{
    canary *c = w->state;
    int64_t index = 0;
    if (sl_equal(sl_json_str(run, "status", "phase"), "Successful") &&
        !sl_json_bool(run, "spec", "terminate") &&
        sl_parse_int(sl_label(run, "step-index"), &index))
        sl_json_set_int(c->passes, pass_key(w, sl_label(run, HASH_LABEL), index),
                        sl_created_ms(run));
}

static bool step_is_earned(world *w, const json_t *rollout, int64_t index)
{
    const canary *c = w->state;
    const char *hash = sl_json_str(rollout, "status", "currentPodHash");
    const json_t *step = json_array_get(sl_json_at(sim_canary_of(rollout), "steps"), (size_t)index);
    int64_t passed_ms = sl_json_int(c->passes, pass_key(w, hash, index)), pause_ms = 0;

    if (sl_json_at(step, "pause") && c->promoted)
        return true;
    if (sl_json_bool(rollout, "spec", "paused"))
        return false;
    if (sl_json_at(step, "pause"))
        return sl_duration_parse(sl_json_str(step, "pause", "duration"), &pause_ms, NULL) == 0 &&
               w->now_ms >= c->step_ms + pause_ms;
    if (sl_json_at(step, "plugin"))
        return passed_ms >= c->step_ms;
    if (sl_json_at(step, "analysis"))
        return passed_ms + SL_SECOND > c->attempt_ms;
    /* One pod short is allowed for, since the nearest share may lie below the weight. */
    int64_t share = replicas_of(rollout) * sl_json_int(step, "setWeight") / 100;
    return serving(set_with(w, hash)) >= share - 1 || c->robbed;
}

static bool differs(const json_t *before, const json_t *after, const char *key)
{
    return !sl_json_equal(sl_json_at(before, key), sl_json_at(after, key));
}

static void begin_step(canary *c, int64_t at_ms)
{
    c->step_ms = at_ms;
    c->promoted = c->resumed = false;
}

static void check_steps(world *w, const sim_change *change)
{
    canary *c = w->state;
    const json_t *before = sl_json_at(change->before, "status"),
                 *after = sl_json_at(change->after, "status");
    const char *stable = sl_json_str(before, "stableRS"),
               *hash = sl_json_str(after, "currentPodHash");
    int64_t index = sl_json_int(before, "currentStepIndex"),
            reached = sl_json_int(after, "currentStepIndex");
    int64_t at_ms = change->planned_ms ? change->planned_ms : w->now_ms;

    if (differs(before, after, "currentPodHash") || differs(before, after, "currentStepHash") ||
        differs(before, after, "abortedAt")) {
        index = 0;
        c->attempt_ms = at_ms;
        begin_step(c, at_ms);
    }
    bool excused = !change->planned_ms || !stable || sl_json_bool(before, "promoteFull") ||
                   sl_annotation(change->before, "sluice.dev/promote-template") ||
                   sl_equal(stable, hash);
    for (; index < reached; index++) {
        if (!excused && !step_is_earned(w, change->after, index))
            sim_fail(w, "step %" PRId64 " was skipped", index);
        begin_step(c, at_ms);
    }

    size_t count = json_array_size(sl_json_at(sim_canary_of(change->after), "steps"));
    if (stable && differs(before, after, "stableRS") && !excused && (size_t)reached < count)
        sim_fail(w, "the canary became stable at step %" PRId64, reached);
    if (stable && differs(before, after, "stableRS") && c->aborted)
        sim_fail(w, "the canary became stable after a person's abort");
    /* An abort that finds nothing to abort is dropped. */
    if (sl_equal(sl_json_str(after, "stableRS"), hash) && change->planned_ms)
        c->aborted = false;
    c->abort_ordered &= sl_json_bool(after, "abort");
}

static void check_rollout(world *w, const sim_change *change)
{
    canary *c = w->state;
    if (change->planned_ms) {
        c->current.count = 0;
        if (differs(change->before, change->after, "spec"))
            sim_fail(w, "the controller changes the spec");
    }
    *SL_PUSH(&w->arena, c->current) = change->after;
    check_steps(w, change);
}

static void check(world *w, const sim_change *change)
{
    if (sim_is(change, &sl_kind_rollout, NAME) && change->after)
        check_rollout(w, change);
    const char *owner = sl_json_str(sl_controller_of(sim_change_object(change)), "uid");
    if (!owner || !sl_equal(owner, sl_uid(rollout_of(w))))
        return;
    if (sim_is(change, &sl_kind_replica_set, NULL) && change->planned_ms)
        check_bounds(w, change);
    if (sim_is(change, &sl_kind_analysis_run, NULL))
        note_analysis(w, change->after);
}

/* ---- The end. */

static void check_only_stable_runs(world *w, const char *when)
{
    const json_t *stable = stable_set(w);
    sl_objects sets = owned(w, &sl_kind_replica_set);
    SL_EACH (set, sets) {
        int64_t wanted = set->json == stable ? replicas_of(rollout_of(w)) : 0;
        if (replicas_of(set->json) != wanted || serving(set->json) != wanted)
            sim_fail(w, "%s, %s is without the %" PRId64 " pods that it should have", when,
                     set->ref.name, wanted);
    }
}

static void check_hung(world *w)
{
    const json_t *rollout = rollout_of(w), *stable = stable_set(w);
    if (sl_json_bool(rollout, "status", "abort") && !sl_json_bool(rollout, "spec", "paused") &&
        !is_invalid(rollout) && stable && runs(stable))
        check_only_stable_runs(w, "after an abort while plugins hang");
}

static void check_aborted(world *w, const json_t *rollout)
{
    const canary *c = w->state;
    const char *message = sl_or(sl_json_str(rollout, "status", "message"), "");
    if (!c->abort_ordered && !strstr(message, SIM_INJECTED)) {
        if (!is_bad(rollout))
            sim_fail(w, "a good release is aborted: %s", message);
        sim_check_says(w, "an aborted Rollout", message,
                       strstr(message, PLUGIN) ? SIM_VERDICT : "error-rate");
    }

    int64_t owed = 0;
    SL_JSON_EACH (entry, sl_json_at(rollout, "status", "canary", "stepPluginStatuses")) {
        const char *operation = sl_json_str(entry, "operation");
        owed += sl_equal(operation, "Run") && !sl_equal(sl_json_str(entry, "phase"), "Failed");
        owed -= sl_equal(operation, "Abort") && sl_json_at(entry, "finishedAt");
    }
    if (owed != 0)
        sim_fail(w, "the aborted release has %" PRId64 " plugin steps that were not undone", owed);
}

/* Does what the Rollout says that it waits for, if anything. */
static bool nudge(world *w)
{
    canary *c = w->state;
    const json_t *rollout = rollout_of(w), *stable = stable_set(w);
    const char *message = sl_json_str(rollout, "status", "message");
    bool paused = sl_equal(sl_json_str(rollout, "status", "phase"), "Paused");

    if (is_invalid(rollout)) {
        sim_check_says(w, "a refused Rollout", message, UNSUPPORTED);
        edit_canary(w, UNSUPPORTED, NULL);
    } else if (sl_json_bool(rollout, "spec", "paused")) {
        edit(w, sim_yaml(w, "{paused: false}"));
    } else if (!stable || !runs(stable)) {
        if (!c->robbed)
            sim_fail(w, "no stable pods are left: %s", sl_or(message, ""));
        if (!runs(rollout))
            set_image(w, sim_text(w, "v%d", ++c->images));
        else
            order(w, (sl_order){SL_ORDER_PROMOTE, true});
    } else if (paused) {
        if (c->resumed)
            sim_fail(w, "a promotion was lost");
        order(w, (sl_order){SL_ORDER_PROMOTE});
    } else if (!runs(rollout) && !sl_json_bool(rollout, "status", "abort")) {
        order(w, (sl_order){SL_ORDER_ABORT});
    } else {
        return false;
    }
    return true;
}

static bool conclude(world *w)
{
    if (nudge(w))
        return false;

    const canary *c = w->state;
    const json_t *rollout = rollout_of(w), *status = sl_json_at(rollout, "status");
    const char *phase = sl_json_str(status, "phase"), *image = sim_image_of(stable_set(w));
    bool aborted = sl_json_bool(status, "abort");
    if (!sl_equal(phase, aborted ? "Degraded" : "Healthy"))
        sim_fail(w, "it came to rest %s: %s", phase, sl_or(sl_json_str(status, "message"), ""));
    if (aborted)
        check_aborted(w, rollout);
    else if (c->aborted || !sl_equal(image, sim_image_of(rollout)))
        sim_fail(w, "it is Healthy on %s, which is not what was asked for", image);
    check_only_stable_runs(w, "at rest");
    if (owned(w, &sl_kind_replica_set).count > 3)
        sim_fail(w, "more ReplicaSets are kept than revisionHistoryLimit allows");
    return true;
}

const sim_scenario sim_canary = {"canary",   begin,    meddle, serve,      check,
                                 check_hung, conclude, runs,   .pace = 400};
