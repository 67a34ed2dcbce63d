#include "plan/rollout/traffic/shift.h"

#include "plan/rollout/pods/drain.h"

bool rollout_shift_has_settled(const rollout_context *ro)
{
    const rollout_split *split = &ro->status.split;
    return split->verified && (split->move == ROLLOUT_MOVE_PREPARE ||
                               sl_wait_until(ro->pass, split->verified_ms + ro->delays.switch_ms));
}

const char *rollout_shift_digest(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    const rollout_spec *spec = &ro->seen->spec;
    const rollout_routing *routing = spec->routing;
    json_t *inputs =
        sl_pack(pass, "[I, s?, s?, s?, s?]", (json_int_t)routing->total_weight,
                routing->services.stable, routing->services.canary, routing->ping, routing->pong);
    SL_EACH (router, routing->routers)
        json_array_append_new(inputs, json_pack("[s, O?]", router->name, router->config->value));
    SL_EACH (name, routing->managed_routes)
        json_array_append_new(inputs, json_string(*name));
    if (ro->status.split.has_routes)
        json_array_append(inputs, rollout_routes_at(pass->arena, spec->steps, ro->status.step));
    return sl_sprintf(pass, "%.8s", sl_json_digest(inputs).hex);
}

/* ---- What the pods can take. */

static int64_t total_of(const rollout_context *ro)
{
    const rollout_routing *routing = ro->seen->spec.routing;
    return routing && !ro->seen->spec_error.message ? routing->total_weight
                                                    : rollout_split_total(&ro->status.split);
}

static bool has_pods(const rollout_context *ro, const sl_replica_set *set, int64_t wanted)
{
    return set->object && rollout_drain_staying(set) >= SL_MIN(wanted, ro->seen->spec.replicas);
}

static bool is_dead(const rollout_context *ro, const char *hash)
{
    const sl_replica_set *set = sl_replica_set_by_hash(ro->seen->sets, hash);
    return hash && (!set || !set->ready);
}

/* The highest weight that the stable pods can carry. Within maxUnavailable they count as whole,
 * unless they are few on purpose. */
static int64_t stable_capacity(const rollout_context *ro)
{
    int64_t replicas = ro->seen->spec.replicas;
    int64_t spare = ro->goal.traffic.sizes_stable ? 0 : ro->goal.bounds.unavailable;
    if (has_pods(ro, ro->stable, SL_MAX(replicas - spare, 1)))
        return total_of(ro);
    return replicas ? total_of(ro) * rollout_drain_staying(ro->stable) / replicas : 0;
}

/* ---- Moves. Each edits `next`, a copy of the split. */

static bool same_traffic(const rollout_split *a, const rollout_split *b)
{
    return a->stable.weight == b->stable.weight && a->canary.weight == b->canary.weight &&
           a->has_routes == b->has_routes &&
           rollout_destinations_equal(a->experiments, b->experiments);
}

static void set_weights(const rollout_context *ro, rollout_split *next, int64_t canary,
                        rollout_destinations experiments)
{
    int64_t rest = total_of(ro) - canary, shared = 0;
    SL_EACH (each, experiments)
        shared += each->weight;
    next->canary.weight = canary;
    next->experiments = shared <= rest ? experiments : (rollout_destinations){0};
    next->stable.weight = shared <= rest ? rest - shared : rest;
}

/* Too few stable pods are better than none. In a hand-over they are the former stable ones. */
static bool is_only_side_alive(const rollout_context *ro)
{
    const rollout_split *split = &ro->status.split;
    return is_dead(ro, split->canary.hash) && split->stable.hash &&
           !is_dead(ro, split->stable.hash);
}

/* Lowers the canary's weight towards `wanted`, as far as the stable pods can take over. */
static int64_t weight_after_retreat(const rollout_context *ro, const rollout_split *next,
                                    int64_t wanted)
{
    if (sl_equal(next->canary.hash, next->stable.hash) || is_only_side_alive(ro))
        return wanted;
    return SL_MIN(next->canary.weight, SL_MAX(wanted, total_of(ro) - stable_capacity(ro)));
}

static bool may_change_weights(const rollout_context *ro)
{
    rollout_move move = ro->status.split.move;
    return move == ROLLOUT_MOVE_SHIFT || rollout_shift_has_settled(ro);
}

static bool has_ended_experiments(const rollout_context *ro)
{
    return ro->status.split.experiments.count && !ro->goal.traffic.experiments.count;
}

/* Routes to pods that are there stay on while the stable side has none. */
static void retreat(const rollout_context *ro, rollout_split *next)
{
    set_weights(ro, next, weight_after_retreat(ro, next, 0), ro->goal.traffic.experiments);
    next->has_routes &= !stable_capacity(ro) && !is_only_side_alive(ro);
}

/* The stable destination has yet to get the stable pods, as after a promotion. */
static void hand_over(const rollout_context *ro, rollout_split *next)
{
    bool idle = !next->stable.weight, by_canary = sl_equal(next->canary.hash, ro->stable->hash);
    /* Until it is first narrowed, it may be sending requests to pods that are not ours. */
    bool first = !next->stable.hash, dead = is_dead(ro, next->stable.hash);
    bool promoted = rollout_is_promoted(ro), any_will_do = idle || dead || (first && !promoted);
    bool enough = any_will_do ? has_pods(ro, ro->stable, 1)
                  : promoted  ? has_pods(ro, ro->stable, ro->seen->spec.replicas)
                              : stable_capacity(ro) == total_of(ro);
    if (!enough)
        return;
    if (first) {
        next->stable.hash = ro->stable->hash;
        if (!next->canary.hash && !rollout_split_feeds_canary(next))
            next->canary.hash = ro->stable->hash;
        next->move = ROLLOUT_MOVE_PREPARE;
    } else if (!idle && by_canary && !dead) {
        if (may_change_weights(ro))
            set_weights(ro, next, total_of(ro), (rollout_destinations){0});
    } else if (dead || rollout_shift_has_settled(ro)) {
        next->stable.hash = ro->stable->hash;
        next->move = ROLLOUT_MOVE_SWITCH;
    }
}

/* The canary destination has the stable pods whenever it has none of its own, since some proxies
 * drop a whole route for one backend without endpoints. */
static const char *wanted_canary_hash(const rollout_context *ro, const rollout_traffic_goal *goal)
{
    const sl_replica_set *current = ro->seen->current;
    const rollout_split *split = &ro->status.split;
    if (!goal->pods)
        return split->stable.hash;
    bool may_be_empty = !ro->routers.needs_endpoints;
    /* An analysis should not measure the stable pods in place of the canary's. */
    bool watched = may_be_empty && (ro->runner.state.analysis.name || ro->status.background.name);
    bool stays = sl_equal(split->canary.hash, current->hash) && (current->ready || watched);
    /* A load balancer gives readiness gates only to pods that a Service selects as they start. */
    bool early = may_be_empty && ro->seen->spec.routing && ro->seen->spec.routing->ping;
    return stays || early || has_pods(ro, current, 1) ? current->hash : split->stable.hash;
}

/* The canary destination goes to the stable pods at once if its own are dead, or if an abort or a
 * return to the stable template has no other way to take their traffic. */
static bool must_leave_at_once(const rollout_context *ro)
{
    const rollout_split *split = &ro->status.split;
    bool may_be_fed = rollout_split_feeds_canary(split) || !split->verified;
    return is_dead(ro, split->canary.hash) || ((ro->status.abort || rollout_is_promoted(ro)) &&
                                               !ro->routers.has_way_back && may_be_fed);
}

/* If the stable pods are all down, or the release skips its steps and they cannot take the traffic
 * meanwhile, a new canary inherits it from the last once it is due that much. */
static bool may_inherit(const rollout_context *ro, const rollout_traffic_goal *goal)
{
    return (rollout_shortcut(ro) || !stable_capacity(ro)) && goal->pods && !goal->holds &&
           goal->weight >= ro->status.split.canary.weight &&
           rollout_drain_staying(ro->seen->current) >= SL_MAX(goal->pods_needed, 1);
}

static void switch_canary(const rollout_context *ro, rollout_split *next, const char *hash)
{
    const rollout_split *split = &ro->status.split;
    bool fed = rollout_split_feeds_canary(split);
    bool on_stable = !split->canary.hash || sl_equal(split->canary.hash, split->stable.hash);
    if (fed || has_ended_experiments(ro))
        retreat(ro, next);

    bool may_switch;
    if (sl_equal(hash, split->stable.hash) && !on_stable && must_leave_at_once(ro))
        may_switch =
            !rollout_split_feeds_canary(next) && (stable_capacity(ro) || is_only_side_alive(ro));
    else if (fed)
        may_switch = same_traffic(split, next) && !sl_equal(hash, split->stable.hash) &&
                     may_inherit(ro, &ro->goal.traffic) && rollout_shift_has_settled(ro);
    else
        may_switch = same_traffic(split, next) && rollout_shift_has_settled(ro);
    if (!may_switch)
        return;
    next->canary.hash = hash;
    next->move = on_stable && !fed ? ROLLOUT_MOVE_PREPARE : ROLLOUT_MOVE_SWITCH;
}

/* Both destinations have the same pods, so the traffic can go home. Ping and pong swap roles
 * instead, which changes nothing for the routers that use them. */
static void come_home(const rollout_context *ro, rollout_split *next)
{
    if (!may_change_weights(ro))
        return;
    next->ping_is_stable ^= !next->stable.weight;
    retreat(ro, next);
}

static void approach(const rollout_context *ro, rollout_split *next,
                     const rollout_traffic_goal *goal)
{
    const sl_replica_set *current = ro->seen->current;
    bool own = !sl_equal(next->canary.hash, next->stable.hash) && goal->pods;
    if (!own || !has_pods(ro, current, 1)) {
        if (rollout_split_feeds_canary(next) || has_ended_experiments(ro) || may_change_weights(ro))
            retreat(ro, next);
        return;
    }
    bool may_rise = !goal->holds && may_change_weights(ro);
    int64_t weight = next->canary.weight;
    if (goal->weight < weight)
        weight = weight_after_retreat(ro, next, goal->weight);
    else if (may_rise && rollout_drain_staying(current) >= goal->pods_needed)
        weight = goal->weight;
    if (may_change_weights(ro)) {
        set_weights(ro, next, weight, goal->experiments);
        next->has_routes = goal->has_routes && (may_rise || next->has_routes);
    }
}

/* With no replicas yet, the destinations stay as the user wrote them. */
static bool awaits_replicas(const rollout_context *ro)
{
    return !ro->seen->spec.replicas && !ro->status.split.stable.hash;
}

/* A rollback does not wait for a hand-over to the pods that it is leaving. Returns whether it has
 * taken charge of this move. */
static bool turns_back(const rollout_context *ro, rollout_split *next)
{
    const rollout_traffic_goal *goal = &ro->goal.traffic;
    const char *wanted = ro->seen->current->hash;
    bool is_behind_stable = sl_equal(next->stable.hash, wanted);
    if (!goal->pods || !rollout_shortcut(ro) || (next->stable.weight && !is_behind_stable))
        return false;
    if (!may_inherit(ro, goal))
        return is_behind_stable && !is_dead(ro, next->canary.hash);
    if (is_behind_stable) {
        set_weights(ro, next, 0, (rollout_destinations){0});
    } else if (sl_equal(next->canary.hash, ro->stable->hash)) {
        next->canary.hash = wanted;
        next->move = ROLLOUT_MOVE_SWITCH;
    } else {
        return false;
    }
    return true;
}

static void next_move(const rollout_context *ro, rollout_split *next)
{
    const rollout_traffic_goal *goal = &ro->goal.traffic;
    if (turns_back(ro, next))
        return;
    /* Stable pods that are all down must not keep their successor from its traffic. */
    if (!sl_equal(next->stable.hash, ro->stable->hash) && has_pods(ro, ro->stable, 1)) {
        hand_over(ro, next);
        return;
    }
    const char *hash = wanted_canary_hash(ro, goal);
    if (rollout_split_feeds_canary(next) && next->canary.hash &&
        sl_equal(next->canary.hash, next->stable.hash))
        come_home(ro, next);
    else if (!sl_equal(next->canary.hash, hash))
        switch_canary(ro, next, hash);
    else
        approach(ro, next, goal);
}

/* maxTrafficWeight may have changed since the split was stored. */
static void rescale(const rollout_context *ro, rollout_split *next)
{
    int64_t total = rollout_split_total(next);
    if (total != total_of(ro))
        set_weights(ro, next, total ? next->canary.weight * total_of(ro) / total : 0,
                    (rollout_destinations){0});
}

bool rollout_shift(rollout_context *ro)
{
    rollout_split *split = &ro->status.split, before = *split, next = before;
    rescale(ro, &next);
    if (!awaits_replicas(ro))
        next_move(ro, &next);
    bool same_pods = sl_equal(next.stable.hash, before.stable.hash) &&
                     sl_equal(next.canary.hash, before.canary.hash);
    *split = next;
    if (!ro->seen->spec_error.message)
        split->digest = rollout_shift_digest(ro);
    if (same_pods && same_traffic(&before, &next) && sl_equal(split->digest, before.digest))
        return false;

    if (same_pods && (before.move != ROLLOUT_MOVE_SWITCH || !same_traffic(&before, &next)))
        split->move = ROLLOUT_MOVE_SHIFT;
    split->digest = sl_or(split->digest, "0");
    split->moved_ms = SL_MAX(ro->pass->now_ms, before.moved_ms + 1);
    split->verified = false;
    return true;
}

bool rollout_shift_is_done(const rollout_context *ro, const rollout_traffic_goal *goal)
{
    const rollout_split *split = &ro->status.split;
    if (awaits_replicas(ro))
        return split->verified;
    /* After a hand-over that failed, the way back leads to pods that have all the traffic. */
    if (goal->pods && sl_equal(split->stable.hash, ro->seen->current->hash))
        return split->verified && rollout_split_is_home(split);
    const char *canary = goal->pods ? ro->seen->current->hash : split->stable.hash;
    bool handed_over = sl_equal(split->stable.hash, ro->stable->hash) ||
                       (!has_pods(ro, ro->stable, 1) && !rollout_is_promoted(ro));
    return split->verified && handed_over && sl_equal(split->canary.hash, canary) &&
           split->canary.weight == goal->weight && split->has_routes == goal->has_routes &&
           rollout_destinations_equal(split->experiments, goal->experiments) &&
           sl_equal(split->digest, rollout_shift_digest(ro));
}
