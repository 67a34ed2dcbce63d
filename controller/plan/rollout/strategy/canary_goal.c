#include "plan/rollout/strategy/canary_goal.h"

#include <inttypes.h>

#include "plan/rollout/experiment_step.h"
#include "plan/rollout/resize.h"
#include "plan/rollout/strategy/canary_spec.h"
#include "plan/rollout/traffic/shift.h"
#include "plan/rollout/traffic/traffic.h"

static sl_bounds bounds_of(const rollout_observed *seen)
{
    const rollout_canary_spec *canary = rollout_canary_of(seen);
    return sl_bounds_for(seen->spec.replicas, canary->max_surge, canary->max_unavailable);
}

static int64_t total_weight(const rollout_observed *seen)
{
    return seen->spec.routing ? seen->spec.routing->total_weight : 100;
}

/* The last step of that type up to `index`; NULL if there is none, or past the last step. */
static const sl_step *last_step(sl_steps steps, size_t index, const sl_step_type *type)
{
    for (size_t i = index < steps.count ? index + 1 : 0; i-- > 0;)
        if (steps.items[i].type == type)
            return &steps.items[i];
    return NULL;
}

static int64_t weight_at(const rollout_observed *seen, size_t index)
{
    const sl_step *step = last_step(seen->spec.steps, index, &rollout_set_weight_step);
    return step ? step->weight : index < seen->spec.steps.count ? 0 : total_weight(seen);
}

static int64_t routed_size(const rollout_observed *seen, int64_t weight)
{
    int64_t pods = rollout_pods_for(seen->spec.replicas, weight, total_weight(seen));
    return pods ? SL_MAX(pods, rollout_canary_of(seen)->min_pods) : 0;
}

/* With dynamicStableScale the stable side keeps a pod even at a weight of 0, since some proxies
 * serve nothing while the stable Service has no endpoints. */
static sl_split_sizes routed_sizes_at(const rollout_observed *seen, size_t index)
{
    int64_t weight = weight_at(seen, index), replicas = seen->spec.replicas;
    sl_split_sizes sizes = {routed_size(seen, weight), replicas};
    const sl_step *scale = last_step(seen->spec.steps, index, &rollout_set_scale_step);
    if (scale && sl_json_at(scale->config, "replicas"))
        sizes.current = sl_json_int(scale->config, "replicas");
    else if (scale && sl_json_at(scale->config, "weight"))
        sizes.current = routed_size(seen, sl_json_int(scale->config, "weight"));
    if (rollout_canary_of(seen)->dynamic_stable_scale)
        sizes.stable = routed_size(seen, SL_MAX(total_weight(seen) - weight, 1));
    return sizes;
}

static sl_split_sizes sizes_at(const rollout_observed *seen, size_t index)
{
    return seen->spec.routing ? routed_sizes_at(seen, index)
                              : sl_split_for(bounds_of(seen), weight_at(seen, index));
}

int64_t rollout_canary_size(const rollout_context *ro)
{
    return sizes_at(ro->seen, ro->status.step).current;
}

/* How many of the canary's pods must be available when it is to have `size`. */
static int64_t pods_needed(const rollout_observed *seen, int64_t size)
{
    const rollout_canary_spec *canary = rollout_canary_of(seen);
    return canary->has_threshold ? SL_MIN(sl_int_or_percent_of(canary->threshold, size, true), size)
                                 : size;
}

bool rollout_canary_is_up(const rollout_context *ro)
{
    const sl_replica_set *current = ro->seen->current;
    return current->object &&
           sl_replica_set_serving(current) >= pods_needed(ro->seen, rollout_canary_size(ro));
}

/* ---- Traffic. */

static rollout_traffic_goal traffic_goal(const rollout_context *ro)
{
    const rollout_observed *seen = ro->seen;
    bool dynamic = rollout_canary_of(seen)->dynamic_stable_scale;
    rollout_traffic_goal goal = {
        .holds = ro->wait.holds_growth || rollout_is_frozen(ro),
        .sizes_stable = dynamic,
        .shrinks_with_weight = dynamic && seen->spec.scale_down.abort_delay_ms < 0,
    };
    if (!seen->spec.routing || ro->status.abort || rollout_is_promoted(ro))
        return goal;
    int64_t size = rollout_canary_size(ro);
    goal.pods = size || (!seen->spec.replicas && weight_at(seen, ro->status.step));
    goal.pods_needed = pods_needed(seen, size);
    goal.weight = goal.pods ? weight_at(seen, ro->status.step) : 0;
    goal.has_routes =
        goal.pods &&
        json_object_size(rollout_routes_at(ro->pass->arena, seen->spec.steps, ro->status.step));
    goal.experiments = rollout_experiment_destinations(ro);
    return goal;
}

rollout_wait rollout_canary_traffic_wait(const rollout_context *ro)
{
    rollout_traffic_goal goal = traffic_goal(ro);
    return ro->seen->spec.routing ? rollout_traffic_wait(ro, &goal) : (rollout_wait){0};
}

/* ---- The goal. */

static void add_service(sl_arena *arena, rollout_goal *goal, const char *service,
                        const sl_replica_set *set)
{
    if (service)
        *SL_PUSH(arena, goal->services) = (rollout_service_target){service, set};
}

/* Past the last step, the stable pods can all go before the promotion, so their Service moves
 * first. */
static bool replaces_last_pods(const rollout_context *ro, sl_bounds bounds)
{
    return !ro->status.abort && ro->status.step >= ro->seen->spec.steps.count &&
           sl_replica_set_serving(ro->seen->current) >=
               SL_MAX(bounds.replicas - bounds.unavailable, 1);
}

static rollout_goal goal_for(const rollout_context *ro, sl_split_sizes sizes)
{
    const rollout_canary_spec *canary = rollout_canary_of(ro->seen);
    const sl_replica_set *current = ro->seen->current;
    sl_arena *arena = ro->pass->arena;
    bool aborted = ro->status.abort, promoted = rollout_is_promoted(ro);

    rollout_goal goal = {
        .bounds = bounds_of(ro->seen),
        .traffic = traffic_goal(ro),
    };
    if (!promoted)
        *SL_PUSH(arena, goal.sets) =
            (rollout_set_target){current, sizes.current, aborted, canary->canary_metadata,
                                 aborted ? ro->delays.abort_ms : ro->delays.drain_ms};
    *SL_PUSH(arena, goal.sets) =
        (rollout_set_target){ro->stable, promoted ? goal.bounds.replicas : sizes.stable,
                             .metadata = canary->stable_metadata};
    add_service(arena, &goal, canary->stable_service,
                replaces_last_pods(ro, goal.bounds) ? current : ro->stable);
    add_service(arena, &goal, canary->canary_service, aborted ? ro->stable : current);
    return goal;
}

rollout_goal rollout_canary_goal(const rollout_context *ro)
{
    const rollout_spec *spec = &ro->seen->spec;
    int64_t present = ro->seen->current->requested;
    bool stays = spec->routing && !spec->scale_down.abort_delay_ms;
    sl_split_sizes sizes = ro->status.abort ? (sl_split_sizes){stays ? present : 0, spec->replicas}
                                            : sizes_at(ro->seen, ro->status.step);
    if (ro->wait.holds_growth && sizes.current > present)
        sizes = (sl_split_sizes){present, spec->replicas - (spec->routing ? 0 : present)};
    return goal_for(ro, sizes);
}

/* ---- The steps. */

static bool has_size(const sl_replica_set *set, int64_t size)
{
    return set->requested == size && set->existing == size;
}

static bool pods_have_their_share(const rollout_context *ro)
{
    const rollout_observed *seen = ro->seen;
    sl_split_sizes sizes = sizes_at(seen, ro->status.step);
    SL_EACH (set, seen->sets)
        if (set != seen->current && set != ro->stable && set->available)
            return false;
    if (!rollout_canary_of(seen)->has_threshold)
        return has_size(seen->current, sizes.current) && has_size(ro->stable, sizes.stable);
    /* With only some of its pods available, the canary may not yet displace all the stable pods
     * that it will. It is enough that nothing more can be resized now. */
    rollout_goal wanted = goal_for(ro, sizes);
    return rollout_sizes_at_rest(rollout_resize(seen, &wanted));
}

/* With a router, no step ends before its traffic is in place, so that needs no check here. */
static sl_step_result run(sl_step_runner *runner, size_t index)
{
    (void)index;
    const rollout_context *ro = runner->context;
    bool reached =
        rollout_canary_is_up(ro) && (ro->seen->spec.routing || pods_have_their_share(ro));
    return (sl_step_result){reached ? SL_STEP_PASSED : SL_STEP_RUNNING};
}

bool rollout_canary_step_shapes(const sl_step *step)
{
    return step->type->run == run;
}

static void parse_weight(sl_field *weight, sl_step *step)
{
    step->weight = sl_field_int(weight, NULL, 0, 0, INT32_MAX);
}

static void parse_scale(sl_field *scale, sl_step *step)
{
    sl_field_only(scale, SL_STRINGS("replicas", "weight", "matchTrafficWeight"));
    int given = (sl_field_int(scale, "replicas", -1, 0, INT32_MAX) >= 0) +
                (sl_field_int(scale, "weight", -1, 0, INT32_MAX) >= 0) +
                sl_field_bool(scale, "matchTrafficWeight", false);
    if (given == 1)
        step->config = scale->value;
    else
        sl_field_fail(scale, "needs exactly one of replicas, weight and matchTrafficWeight");
}

static const char *describe_weight(sl_arena *arena, const sl_step *step)
{
    return sl_arena_format(arena, "setWeight: %" PRId64, step->weight);
}

static const char *describe_scale(sl_arena *arena, const sl_step *step)
{
    for (const char *const *key = SL_STRINGS("replicas", "weight"); *key; key++)
        if (sl_json_at(step->config, *key))
            return sl_arena_format(arena, "setCanaryScale: %s %" PRId64, *key,
                                   sl_json_int(step->config, *key));
    return "setCanaryScale: matchTrafficWeight";
}

static const char *describe_route(sl_arena *arena, const sl_step *step)
{
    return sl_arena_format(arena, "%s %.64s", step->type->key,
                           sl_or(sl_json_str(step->config, "name"), ""));
}

const sl_step_type rollout_set_weight_step = {"setWeight", parse_weight, run, describe_weight};
const sl_step_type rollout_set_scale_step = {"setCanaryScale", parse_scale, run, describe_scale};
const sl_step_type rollout_header_route_step = {ROLLOUT_HEADER_STEP, rollout_header_route_parse,
                                                run, describe_route};
const sl_step_type rollout_mirror_route_step = {ROLLOUT_MIRROR_STEP, rollout_mirror_route_parse,
                                                run, describe_route};
