#include "plan/rollout/traffic/traffic.h"

#include "api/meta.h"
#include "domain/routed.h"
#include "plan/replicaset/template.h"
#include "plan/rollout/pods/drain.h"
#include "plan/rollout/traffic/routers.h"
#include "plan/rollout/traffic/services.h"
#include "plan/rollout/traffic/shift.h"

/* A spec with an error may hide its routing, so then the status alone counts. */
static bool is_routed(const rollout_context *ro)
{
    return ro->seen->spec_error.message ? ro->status.split.exists : ro->seen->spec.routing != NULL;
}

/* ---- Services. */

static void add_pair(const rollout_context *ro, rollout_destinations *list,
                     rollout_service_pair pair)
{
    const rollout_split *split = &ro->status.split;
    if (pair.stable && split->stable.hash)
        *SL_PUSH(ro->pass->arena, *list) = (rollout_destination){pair.stable, split->stable.hash};
    if (pair.canary && split->canary.hash)
        *SL_PUSH(ro->pass->arena, *list) = (rollout_destination){pair.canary, split->canary.hash};
}

/* Each Service, with the hash that the split gives it. */
static rollout_destinations services_of(const rollout_context *ro)
{
    const rollout_routing *routing = ro->seen->spec.routing;
    const rollout_split *split = &ro->status.split;
    rollout_destinations list = {0};
    if (ro->seen->spec_error.message) {
        add_pair(ro, &list, (rollout_service_pair){split->stable.service, split->canary.service});
        return list;
    }
    add_pair(ro, &list, routing->services);
    add_pair(ro, &list, rollout_routing_ping_pong(routing, split));
    return list;
}

static bool services_are_switched(const rollout_context *ro)
{
    rollout_destinations list = services_of(ro);
    SL_EACH (each, list)
        if (sl_replica_set_by_hash(ro->seen->sets, each->hash) &&
            !sl_equal(rollout_service_hash(ro->pass, each->service), each->hash))
            return false;
    return true;
}

static void name_services(rollout_context *ro)
{
    rollout_split *split = &ro->status.split;
    if (ro->seen->spec_error.message)
        return;
    rollout_service_pair pair = rollout_routing_pair(ro->seen->spec.routing, split, true);
    split->stable.service = pair.stable;
    split->canary.service = pair.canary;
}

/* ---- Verifying. */

/* An earlier Rollout of this name may have left its hash in the Service. */
static const char *own_hash_in(const rollout_context *ro, const char *service)
{
    const char *hash = rollout_service_hash(ro->pass, service);
    return sl_replica_set_by_hash(ro->seen->sets, hash) ? hash : NULL;
}

/* The first split, and one that Argo Rollouts has left, begin with the pods that the Services
 * select now. */
static void begin_split(rollout_context *ro)
{
    rollout_split *split = &ro->status.split;
    if (!split->exists)
        *split = (rollout_split){true, .stable.weight = ro->seen->spec.routing->total_weight,
                                 .ping_is_stable = true};
    rollout_service_pair pair = rollout_routing_pair(ro->seen->spec.routing, split, true);
    if (pair.stable) {
        split->stable.hash = own_hash_in(ro, pair.stable);
        split->canary.hash = own_hash_in(ro, pair.canary);
    }
    split->has_routes =
        ro->seen->stored.split.exists && !ro->status.abort && !rollout_is_promoted(ro) &&
        sl_equal(split->canary.hash, ro->seen->current->hash) &&
        json_object_size(rollout_routes_at(ro->pass->arena, ro->seen->spec.steps, ro->status.step));
}

/* As with the default maxUnavailable, a quarter of its pods may be missing. An abort makes do with
 * one. */
static bool stable_can_take_all(const rollout_context *ro)
{
    int64_t replicas = ro->seen->spec.replicas;
    return rollout_drain_staying(ro->stable) >=
           (ro->status.abort ? replicas > 0 : replicas - replicas / 4);
}

static void follow_routers(rollout_context *ro, bool may_ask)
{
    const rollout_split *split = &ro->status.split;
    bool switched = is_routed(ro) && services_are_switched(ro);
    rollout_routers_order order = {
        split,
        rollout_routes_at(ro->pass->arena, ro->seen->spec.steps, ro->status.step),
        may_ask && (switched || ro->status.abort),
        ro->status.abort,
        (rollout_split_is_home(split) && split->verified) || rollout_is_promoted(ro) ||
            stable_can_take_all(ro),
    };
    ro->routers = rollout_routers_follow(ro->seen, &order);
    ro->routers.pending |= !switched;
}

/* The routes have been handed back. If they led to a canary, its pods outlive that as usual. */
static bool awaits_last_drain(rollout_context *ro)
{
    rollout_split *split = &ro->status.split;
    if (!split->exists || !split->digest || sl_equal(split->canary.hash, split->stable.hash))
        return false;
    if (!rollout_split_is_home(split) || !split->verified) {
        *split = rollout_split_home(split);
        split->verified = true;
        split->moved_ms = split->verified_ms = ro->pass->now_ms;
    }
    return !sl_wait_until(ro->pass, split->verified_ms + ro->delays.drain_ms);
}

void rollout_traffic_verify(rollout_context *ro)
{
    rollout_split *split = &ro->status.split;
    bool valid = !ro->seen->spec_error.message;
    if (!is_routed(ro)) {
        if (valid && sl_annotation(ro->pass->self->json, SL_ROUTING_ANNOTATION))
            follow_routers(ro, false);
        if (valid && !ro->routers.leaving)
            ro->routers.leaving = awaits_last_drain(ro);
        split->exists &= ro->routers.leaving;
        return;
    }
    if (valid && !split->digest)
        begin_split(ro);
    name_services(ro);
    bool current = !valid || sl_equal(split->digest, rollout_shift_digest(ro));
    follow_routers(ro, current);

    /* A router that says nothing leaves what was verified standing. */
    if (!current || ro->routers.drifted || ro->routers.fault || ro->routers.leaving) {
        split->verified = false;
        if (ro->routers.drifted && ro->seen->stored.split.verified)
            split->move = ROLLOUT_MOVE_SHIFT;
    } else if (!split->verified && !ro->routers.pending) {
        split->verified = true;
        split->verified_ms = ro->pass->now_ms;
    }
    if (!ro->routers.pending)
        split->remark = ro->routers.remark;
}

/* ---- Deciding. */

static rollout_set_target *target_for(rollout_context *ro, const sl_replica_set *set)
{
    SL_EACH (target, ro->goal.sets)
        if (target->set == set)
            return target;
    rollout_set_target *added = SL_PUSH(ro->pass->arena, ro->goal.sets);
    *added = (rollout_set_target){set, .retired = true, .delay_ms = ro->delays.drain_ms};
    return added;
}

/* Whatever the goal, a ReplicaSet keeps the pods for the traffic that it still has. */
static void keep_pods_for(rollout_context *ro, const rollout_destination *destination, bool fed)
{
    const sl_replica_set *set = sl_replica_set_by_hash(ro->seen->sets, destination->hash);
    if (!set || !set->object || !fed)
        return;
    rollout_set_target *target = target_for(ro, set);
    int64_t replicas = ro->seen->spec.replicas;
    int64_t share =
        rollout_pods_for(replicas, destination->weight, rollout_split_total(&ro->status.split));
    bool keeps_all = target->retired && !ro->goal.traffic.shrinks_with_weight;
    if (!target->retired && set != ro->stable && destination->weight <= ro->goal.traffic.weight)
        share = 0; /* setCanaryScale has the last word */
    int64_t needed = keeps_all ? set->requested : SL_MAX(share, replicas > 0);
    target->replicas =
        SL_MAX(target->replicas, set == ro->stable ? needed : SL_MIN(needed, set->requested));
}

static void complete_goal(rollout_context *ro)
{
    const rollout_split *split = &ro->status.split;
    keep_pods_for(ro, &split->stable, split->stable.weight);
    keep_pods_for(ro, &split->canary, rollout_split_feeds_canary(split));

    /* The stable side takes all traffic before the canary destination gets other pods. */
    bool superseded =
        rollout_split_feeds_canary(split) && !sl_equal(split->canary.hash, ro->seen->current->hash);
    bool starved = split->canary.weight && !ro->seen->current->available;
    /* So it does from the former stable pods, after a hand-over that failed. */
    bool owed = split->stable.weight && split->stable.hash &&
                !sl_equal(split->stable.hash, ro->stable->hash);
    if (superseded || starved || owed || ro->routers.leaving)
        target_for(ro, ro->stable)->replicas = ro->seen->spec.replicas;

    rollout_destinations services = services_of(ro);
    ro->goal.services.count = 0;
    SL_EACH (each, services) {
        const sl_replica_set *set = sl_replica_set_by_hash(ro->seen->sets, each->hash);
        if (set)
            *SL_PUSH(ro->pass->arena, ro->goal.services) =
                (rollout_service_target){each->service, set, .at_once = true};
    }
}

void rollout_traffic_decide(rollout_context *ro)
{
    if (!is_routed(ro))
        return;
    ro->goal.drains = true;
    if (rollout_shift(ro)) {
        name_services(ro);
        follow_routers(ro, true);
    }
    complete_goal(ro);
}

void rollout_traffic_write(const rollout_context *ro)
{
    const rollout_split *split = &ro->status.split, *stored = &ro->seen->stored.split;
    sl_arena *arena = ro->pass->arena;
    if (split->exists && stored->exists &&
        !sl_equal(rollout_split_describe(arena, split), rollout_split_describe(arena, stored)))
        sl_emit_event(ro->pass, SL_NORMAL, "TrafficWeightUpdated", "Traffic weights are now %s",
                      rollout_split_describe(arena, split));
    rollout_routers_write(ro->pass, &ro->routers);
}

bool rollout_traffic_is_leaving(const rollout_context *ro)
{
    return ro->routers.leaving && !is_routed(ro);
}

rollout_wait rollout_traffic_leaving_wait(const rollout_context *ro)
{
    const char *why = ro->routers.message;
    return (rollout_wait){
        sl_sprintf(ro->pass, "its routes are being put back%s%s", why ? ": " : "", sl_or(why, ""))};
}

rollout_goal rollout_traffic_leaving_goal(const rollout_context *ro)
{
    int64_t replicas = ro->seen->spec.replicas;
    rollout_goal goal = {.bounds = {replicas}, .drains = true};
    SL_EACH (set, ro->seen->sets)
        *SL_PUSH(ro->pass->arena, goal.sets) = (rollout_set_target){
            set, set == ro->stable ? SL_MAX(replicas, set->requested) : set->requested,
            .metadata = set->object ? sl_role_metadata_in(ro->pass, set->object->json,
                                                          SL_ROLE_METADATA_ANNOTATION)
                                    : NULL};
    return goal;
}

rollout_wait rollout_traffic_wait(const rollout_context *ro, const rollout_traffic_goal *goal)
{
    if (rollout_shift_is_done(ro, goal))
        return (rollout_wait){0};
    bool settling = ro->status.split.verified && !rollout_shift_has_settled(ro);
    return (rollout_wait){.deadline = settling ? ROLLOUT_DEADLINE_OFF : ROLLOUT_DEADLINE_RUNS,
                          .holds_growth = ro->routers.fault,
                          .on_traffic = true};
}

const char *rollout_traffic_describe(const rollout_context *ro)
{
    const rollout_split *split = &ro->status.split;
    const char *weights = rollout_split_describe(ro->pass->arena, split),
               *why = ro->routers.message;
    if (ro->routers.fault)
        return ro->routers.fault;
    if (rollout_is_promoted(ro) && !split->stable.weight &&
        sl_equal(split->canary.hash, ro->stable->hash) && !why)
        return ROLLOUT_HAND_OVER_WORDS;
    if (!split->verified)
        return sl_sprintf(ro->pass, "traffic is being routed (%s)%s%s", weights, why ? ": " : "",
                          sl_or(why, ""));
    if (split->stable.hash && !rollout_shift_has_settled(ro))
        return sl_sprintf(ro->pass, "waiting for proxies to follow (%s)", weights);
    return sl_sprintf(ro->pass, "traffic waits for pods (%s)", weights);
}

bool rollout_traffic_needs_finalizer(const rollout_context *ro)
{
    const rollout_split *split = &ro->status.split;
    bool held = sl_finalizer(ro->pass->self->json, SL_TRAFFIC_FINALIZER);
    return ro->routers.pins ||
           (split->exists && (!rollout_split_is_home(split) || (held && !split->verified)));
}
