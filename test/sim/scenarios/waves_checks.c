/* What must hold for the set and its Rollouts: after every write, and at the end. */
#include "promises.h"
#include "scenarios/waves.h"

static void check_delivery(world *w, size_t app, int64_t from, int64_t to)
{
    const waves *self = w->state;
    const variant *given = &self->variants[to];
    const char *what =
        sim_text(w, "%s goes from edition %" PRId64 " to %" PRId64, apps[app].name, from, to);
    for (size_t other = 0; other < APPS; other++) {
        int wave = apps[other].wave;
        if (wave < apps[app].wave && !given->healthy_ms[other])
            sim_fail(w, "%s before %s was Healthy on it", what, apps[other].name);
        if (wave < apps[app].wave && !given->gate_passed[wave] && !given->excused)
            sim_fail(w, "%s before the gate after wave %d", what, wave);
        if (wave == apps[app].wave && other != app && self->rollouts[other].in_flight)
            sim_fail(w, "%s while %s is in flight", what, apps[other].name);
        if (wave > apps[app].wave && to < from && variant_of(rollout_of(w, other)) > to)
            sim_fail(w, "%s before %s has gone back", what, apps[other].name);
    }
}

static void check_rollout(world *w, size_t app, const sim_change *change)
{
    waves *self = w->state;
    const json_t *rollout = change->after;
    int64_t from = self->rollouts[app].last, to = variant_of(rollout);
    if (!rollout) {
        self->rollouts[app].in_flight = false;
        self->rollouts[app].recreated = true;
        return;
    }
    /* One that was deleted comes back with the stable release, and waits for no turn. */
    if (!change->before && to < from)
        from = self->rollouts[app].last = self->rollouts[app].newest = to;
    self->variants[to].untried |= !change->before && app == self->variants[to].victim;
    if (from != to) {
        check_delivery(w, app, from, to);
        self->rollouts[app].last = to;
        self->rollouts[app].newest = SL_MAX(self->rollouts[app].newest, to);
        self->rollouts[app].in_flight = true;
    }
    if (sim_is_healthy(rollout)) {
        self->rollouts[app].in_flight = false;
        if (!self->variants[to].healthy_ms[app])
            self->variants[to].healthy_ms[app] = w->now_ms;
    }
}

static void check_release(world *w, const json_t *before, const json_t *after)
{
    waves *self = w->state;
    variant *subject = &self->variants[released_variant(after)];
    subject->excused |= !sl_json_at(after, "stable");
    if (subject->aborted && sl_equal(sl_json_str(after, "phase"), "Healthy"))
        sim_fail(w, "a release succeeds after a person's abort");
    if (self->paused && !sl_json_bool(after, "paused"))
        sim_fail(w, "a person's pause is lost");
    if (self->paused && sl_json_int(after, "attempt") == sl_json_int(before, "attempt") &&
        sl_json_int(after, "step") > sl_json_int(before, "step"))
        sim_fail(w, "the next wave opens while a person has paused the set");
}

void waves_check(world *w, const sim_change *change)
{
    if (sim_is(change, &sl_kind_rollout, NULL) && index_of(change->ref.name) < APPS)
        check_rollout(w, index_of(change->ref.name), change);
    if (sim_is(change, &sl_kind_application_set, NAME) && change->planned_ms && change->after)
        check_release(w, release_in(change->before), release_in(change->after));
}

/* ---- The end. */

static bool may_succeed(const waves *self, const variant *head)
{
    return head->fate == GOOD || (head->fate == FAILS_GATE && head->excused) ||
           (head->fate == FAILS_CANARY &&
            (head->untried || self->rollouts[head->victim].recreated));
}

static void check_failure(world *w, const variant *head, const json_t *release)
{
    const waves *self = w->state;
    const char *phase = sl_json_str(release, "phase"), *message = sl_json_str(release, "message");
    bool goes_back = self->rolls_back && sl_json_at(release, "stable");
    bool may_halt = !goes_back || sl_json_bool(release, "endRollback");
    bool ended =
        (goes_back && sl_equal(phase, "RolledBack")) || (may_halt && sl_equal(phase, "Halted"));
    if (!ended || (head->fate == GOOD && !head->aborted))
        sim_fail(w, "edition %" PRId64 " ends %s: %s", self->head, phase, message);

    const char *cause = head->fate == FAILS_TO_RENDER                    ? SIM_BROKEN
                        : head->fate == FAILS_CANARY && self->from_chart ? "error-rate"
                                                                         : SIM_VERDICT;
    if (!head->aborted)
        sim_check_says(w, "a failed release", message, cause);
}

void waves_check_end(world *w)
{
    const waves *self = w->state;
    const json_t *set = set_of(w), *release = release_in(set);
    const char *phase = sl_json_str(release, "phase");
    if (sl_being_deleted(set))
        sim_fail(w, "its deletion does not end");

    const variant *head = &self->variants[self->head];
    if (released_variant(release) != self->head)
        sim_fail(w, "edition %" PRId64 " is never released; it is %s: %s", self->head, phase,
                 sl_json_str(release, "message"));
    if (!sl_equal(phase, "Healthy"))
        check_failure(w, head, release);
    else if (!may_succeed(self, head))
        sim_fail(w, "edition %" PRId64 " is bad, and ends Healthy", self->head);

    int64_t stable = released_variant(sl_json_at(release, "stable"));
    for (size_t app = 0; app < APPS && !sl_equal(phase, "Halted"); app++)
        if (variant_of(rollout_of(w, app)) != stable || !sim_is_healthy(rollout_of(w, app)))
            sim_fail(w, "the set is %s, and %s is not Healthy on edition %" PRId64, phase,
                     apps[app].name, stable);
    if (sim_owned(w, set, &sl_kind_controller_revision).count > 2)
        sim_fail(w, "more releases are kept than this one and the stable one");
}
