/* What must hold for the Rollout: after every write, and at the end. */
#include <string.h>

#include "base/clock.h"
#include "fakes/fakes.h"
#include "knowledge.h"
#include "promises.h"
#include "scenarios/canary.h"

#define IN_BACKGROUND (-1) /* instead of the index of a step */
/* How late a measurement may be for the slowest messages alone: its call, its reply, and the write
 * of its result each take up to 3 s. */
#define MEASUREMENT_SLACK_MS (10 * SL_SECOND)

static int64_t replicas_of(const json_t *holder)
{
    return sl_json_int(holder, "spec", "replicas");
}

/* The bounds of any spec that it may have planned from will do: nobody can obey a later one. */
static void check_bounds(world *w, const sim_change *change)
{
    const canary *c = w->state;
    int64_t most = 0, least = INT64_MAX;
    SL_EACH (rollout, c->current) {
        int64_t replicas = replicas_of(*rollout);
        if (is_invalid(*rollout) && !sl_json_bool(*rollout, "status", "abort"))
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
        available += sim_serving_as_known(w, set->json, change->planned_ms);
    }
    if (replicas_of(change->after) > replicas_of(change->before) && requested > most)
        sim_fail(w, "the surge is exceeded: %" PRId64 " pods where %" PRId64 " are allowed",
                 requested, most);
    if (sim_serving(change->after) < sim_serving(change->before) && available < least && !c->robbed)
        sim_fail(w, "only %" PRId64 " pods stay available where %" PRId64 " must", available,
                 least);
}

static void note_analysis(world *w, const json_t *run)
{
    canary *c = w->state;
    int64_t index = IN_BACKGROUND;
    sl_parse_int(sl_label(run, "step-index"), &index);
    if (sl_equal(sl_json_str(run, "status", "phase"), "Successful") &&
        !sl_json_bool(run, "spec", "terminate"))
        sl_json_set_int(c->passes, pass_key(w, sl_label(run, SL_HASH_LABEL), index),
                        sl_created_ms(run));
}

/* The share of the pods that the canary is to have at that step. */
static int64_t weight_at(const json_t *rollout, int64_t index)
{
    int64_t weight = 0;
    SL_JSON_EACH (step, sl_json_at(sim_canary_of(rollout), "steps"))
        if ((int64_t)step_index <= index && sl_json_at(step, "setWeight"))
            weight = sl_json_int(step, "setWeight");
    return weight;
}

static void check_timed_pause(world *w, const sim_change *change, int64_t index, int64_t pause_ms)
{
    const canary *c = w->state;
    if (w->down_ms < c->step_ms + pause_ms && c->step_ms + pause_ms < w->up_ms)
        sim_note(w, SIM_PAUSE_ENDS_IN_OUTAGE);
    /* A single pod with no surge goes to the canary only from half the weight on. */
    bool single = sl_json_int(change->after, "spec", "replicas") == 1 && !c->surge_percent;
    if (weight_at(change->after, index) >= (single ? 50 : 1) && !c->robbed &&
        !sim_serving_as_known(w, current_set(w), change->planned_ms))
        sim_fail(w, "the pause of step %" PRId64 " ends while no pod of the canary is ready",
                 index);
}

static bool step_is_earned(world *w, const sim_change *change, const json_t *step, int64_t index)
{
    const canary *c = w->state;
    const json_t *rollout = change->after;
    const char *hash = sl_json_str(rollout, "status", "currentPodHash");
    int64_t passed_ms = sl_json_int(c->passes, pass_key(w, hash, index));

    if (sl_json_bool(rollout, "spec", "paused"))
        return false;
    if (sl_json_at(step, "pause"))
        return pause_ms_of(step) && w->now_ms >= c->step_ms + pause_ms_of(step);
    if (sl_json_at(step, "plugin"))
        return passed_ms >= c->step_ms;
    if (sl_json_at(step, "analysis"))
        return passed_ms + SL_SECOND > c->attempt_ms;
    /* One pod short is allowed for, since the nearest share may lie below the weight. */
    int64_t share = replicas_of(rollout) * sl_json_int(step, "setWeight") / 100;
    return sim_serving_as_known(w, current_set(w), change->planned_ms) >= share - 1 || c->robbed;
}

static bool is_watched_at(const json_t *rollout, int64_t index)
{
    const json_t *analysis = sl_json_at(sim_canary_of(rollout), "analysis");
    return analysis && index >= sl_json_int(analysis, "startingStep");
}

/* A release moves on only while its background metric has lately been found good, or has passed. */
static void check_background(world *w, const sim_change *change, int64_t index, const char *what)
{
    const canary *c = w->state;
    const char *hash = sl_json_str(change->after, "status", "currentPodHash");
    int64_t unwatched_ms = change->planned_ms - c->watched_ms;
    bool passed =
        sl_json_int(c->passes, pass_key(w, hash, IN_BACKGROUND)) + SL_SECOND > c->attempt_ms;
    if (is_watched_at(change->after, index) && !passed &&
        unwatched_ms > BACKGROUND_INTERVAL_MS + MEASUREMENT_SLACK_MS)
        sim_fail(w, "%s %s after the background metric was last found good%s", what,
                 sl_duration_format(unwatched_ms).text,
                 has_turned_bad(w, current_set(w)) ? ", and it has turned bad" : "");
}

static void check_step(world *w, const sim_change *change, int64_t index)
{
    const canary *c = w->state;
    const json_t *step =
        json_array_get(sl_json_at(sim_canary_of(change->after), "steps"), (size_t)index);
    if (sl_json_at(step, "pause") && c->promoted)
        return;
    if (!step_is_earned(w, change, step, index))
        sim_fail(w, "step %" PRId64 " was skipped", index);
    if (pause_ms_of(step))
        check_timed_pause(w, change, index, pause_ms_of(step));
    check_background(w, change, index, "a step ends");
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

static bool needs_no_steps(world *w, const json_t *rollout, const char *hash)
{
    const char *stable = sl_json_str(rollout, "status", "stableRS");
    bool releasing = !sl_equal(stable, sl_json_str(rollout, "status", "currentPodHash"));
    bool nothing_to_protect = !stable || (!releasing && !set_with(w, stable));
    const canary *c = w->state;
    bool goes_back =
        c->back_to &&
        (set_with(w, hash) ? sl_equal(sim_image_of(set_with(w, hash)), c->back_to) : c->robbed);
    return nothing_to_protect || goes_back || sl_equal(stable, hash) ||
           sl_json_bool(rollout, "status", "promoteFull") ||
           sl_annotation(rollout, "sluice.dev/promote-template");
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
        c->attempt_ms = c->watched_ms = at_ms;
        begin_step(c, at_ms);
    }
    bool excused = !change->planned_ms || needs_no_steps(w, change->before, hash);
    for (; index < reached; index++) {
        if (!excused)
            check_step(w, change, index);
        if (!is_watched_at(change->after, index))
            c->watched_ms = at_ms;
        begin_step(c, at_ms);
    }

    size_t count = json_array_size(sl_json_at(sim_canary_of(change->after), "steps"));
    if (differs(before, after, "stableRS") && !excused && (size_t)reached < count)
        sim_fail(w, "the canary became stable at step %" PRId64, reached);
    if (differs(before, after, "stableRS") && !excused)
        check_background(w, change, reached, "the canary becomes stable");
    if (stable && differs(before, after, "stableRS") && c->aborted)
        sim_fail(w, "the canary became stable after a person's abort");
    /* An abort that finds nothing to abort is dropped. */
    if (sl_equal(sl_json_str(after, "stableRS"), hash) && change->planned_ms)
        c->aborted = false;
    /* Under a spec that is refused, a person's undo aborts too. */
    c->abort_ordered |= !change->planned_ms &&
                        (differs(before, after, "abort") || differs(before, after, "abortedAt"));
    c->abort_ordered &= sl_json_bool(after, "abort");
}

/* What a person has left does not become the canary again, nor the stable one. It may still be the
 * stable one, if the rollback was given up, and then a refused spec goes back to it. */
static void check_rollback(world *w, const sim_change *change)
{
    canary *c = w->state;
    const json_t *before = sl_json_at(change->before, "status"),
                 *after = sl_json_at(change->after, "status");
    for (const char *const *key = SL_STRINGS("currentPodHash", "stableRS"); *key; key++)
        if (differs(before, after, *key) &&
            !sl_equal(sl_json_str(after, *key), sl_json_str(before, "stableRS")) &&
            is_left(w, set_with(w, sl_json_str(after, *key))))
            sim_fail(w, "%s is of an image that a person has rolled back", *key);
    if (sl_equal(sim_image_of(stable_set(w)), c->back_to) && stable_set(w) == current_set(w))
        c->back_to = NULL;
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
    if (change->planned_ms)
        check_rollback(w, change);
}

/* Only its replicas change, and only for pods of the Rollout. */
static void check_workload(world *w, const sim_change *change)
{
    const canary *c = w->state;
    json_auto_t *diff =
        sl_json_diff(sl_json_at(change->before, "spec"), sl_json_at(change->after, "spec"));
    if (json_object_size(diff) != 1 || replicas_of(change->after) >= replicas_of(change->before))
        sim_fail(w, "the controller does more to the workload than scale it down");
    sim_note(w, SIM_WORKLOAD_SCALED_DOWN);

    int64_t serving = 0;
    sl_objects sets = owned(w, &sl_kind_replica_set);
    SL_EACH (set, sets)
        serving += sim_serving_as_known(w, set->json, change->planned_ms);
    if (!serving && !c->robbed)
        sim_fail(w, "the workload is scaled down while the Rollout has no ready pod");
}

/* A controller that started after Argo took the Lease must look first. Another must have been told.
 */
static void check_yields(world *w, const sim_change *change)
{
    const canary *c = w->state;
    const json_t *lease = sim_get(w, &sl_kind_lease, ARGO_LEASE);
    bool started_later = c->argo_since_ms < w->up_ms && w->up_ms <= change->planned_ms;
    if (lease && (started_later || sim_known(w, lease, change->planned_ms)))
        sim_fail(w, "%s is written while Argo Rollouts holds its Lease",
                 sl_ref_text(&w->arena, change->ref));
}

void canary_check(world *w, const sim_change *change)
{
    if (change->planned_ms &&
        (sim_is(change, &sl_kind_rollout, NULL) || sim_is(change, &sl_kind_replica_set, NULL) ||
         sim_is(change, &sl_kind_analysis_run, NULL)))
        check_yields(w, change);
    if (change->planned_ms && sim_is(change, &sl_kind_deployment, NAME))
        check_workload(w, change);
    canary_check_services(w, change);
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
    /* With no release to abort, a refused spec changes nothing, not even the number of pods. */
    bool refused = is_invalid(rollout_of(w)) || !holder_of(w);
    bool untouched = refused && stable == current_set(w);
    sl_objects sets = untouched ? (sl_objects){0} : owned(w, &sl_kind_replica_set);
    SL_EACH (set, sets) {
        int64_t wanted = set->json == stable ? replicas_of(rollout_of(w)) : 0;
        /* Nor does an abort under a refused spec shrink the stable ReplicaSet. */
        if (refused && set->json == stable)
            wanted = SL_MAX(wanted, replicas_of(stable));
        if (replicas_of(set->json) != wanted || sim_serving(set->json) != wanted)
            sim_fail(w, "%s, %s is without the %" PRId64 " pods that it should have", when,
                     set->ref.name, wanted);
    }
}

/* The way back needs no plugin, no workload and no valid spec. */
void canary_check_abort(world *w)
{
    const json_t *rollout = rollout_of(w), *stable = stable_set(w);
    if (sl_json_bool(rollout, "status", "abort") && !sl_json_bool(rollout, "spec", "paused") &&
        stable && runs(stable) && !sim_get(w, &sl_kind_lease, ARGO_LEASE))
        check_only_stable_runs(w, "long after an abort");
}

static void check_aborted(world *w, const json_t *rollout)
{
    const canary *c = w->state;
    const char *message = sl_or(sl_json_str(rollout, "status", "message"), "");
    if (!c->abort_ordered && !strstr(message, SIM_INJECTED)) {
        bool in_background = strstr(message, BACKGROUND_METRIC);
        if (!is_bad(holder_of(w)) &&
            !(in_background && sl_ends_with(sim_image_of(holder_of(w)), "-sour")))
            sim_fail(w, "a good release is aborted: %s", message);
        if (!in_background)
            sim_check_says(w, "an aborted Rollout", message,
                           strstr(message, PLUGIN) ? SIM_VERDICT : "error-rate");
    }
}

void canary_check_end(world *w)
{
    const canary *c = w->state;
    const json_t *rollout = rollout_of(w), *status = sl_json_at(rollout, "status");
    const char *phase = sl_json_str(status, "phase"), *image = sim_image_of(stable_set(w));
    bool aborted = sl_json_bool(status, "abort");
    bool left = is_left(w, holder_of(w));
    if (!sl_equal(phase, aborted || left ? "Degraded" : "Healthy") || c->back_to)
        sim_fail(w, "it came to rest %s: %s", phase, sl_or(sl_json_str(status, "message"), ""));
    if (left)
        sim_check_says(w, "a Rollout that is rolled back", sl_json_str(status, "message"),
                       "RolledBack");
    else if (aborted)
        check_aborted(w, rollout);
    else if (c->aborted || !sl_equal(image, sim_image_of(holder_of(w))))
        sim_fail(w, "it is Healthy on %s, which is not what was asked for", image);
    check_only_stable_runs(w, "at rest");
    canary_check_services_at_rest(w);
    if (owned(w, &sl_kind_replica_set).count > 3)
        sim_fail(w, "more ReplicaSets are kept than revisionHistoryLimit allows");
}
