#include "plan/rollout/resize.h"

const rollout_set_target *rollout_goal_target(const rollout_goal *goal, const sl_replica_set *set)
{
    SL_EACH (target, goal->sets)
        if (target->set == set)
            return target;
    return NULL;
}

json_t *rollout_goal_metadata(const rollout_goal *goal, const sl_replica_set *set)
{
    const rollout_set_target *target = rollout_goal_target(goal, set);
    return target ? target->metadata : NULL;
}

rollout_sizes rollout_sizes_unchanged(const rollout_observed *seen, const rollout_goal *goal)
{
    size_t count = seen->sets.count;
    rollout_sizes sizes = {SL_NEW(seen->pass->arena, sl_pod_group, count), count};
    SL_EACH (set, seen->sets) {
        const rollout_set_target *target = rollout_goal_target(goal, set);
        sizes.items[set->position] = (sl_pod_group){
            .requested = set->requested,
            .existing = set->existing,
            .available = set->available,
            .target = sl_replica_set_serving(set),
            .retired = !target || target->retired,
            .next = set->requested,
        };
    }
    return sizes;
}

rollout_sizes rollout_resize(const rollout_observed *seen, const rollout_goal *goal)
{
    rollout_sizes sizes = rollout_sizes_unchanged(seen, goal);
    sl_pod_group **order = SL_NEW(seen->pass->arena, sl_pod_group *, sizes.count);
    size_t count = 0;
    for (size_t i = sizes.count; i-- > 0;)
        if (!rollout_goal_target(goal, &seen->sets.items[i])) {
            sizes.items[i].target = 0;
            order[count++] = &sizes.items[i];
        }
    SL_EACH (target, goal->sets) {
        sizes.items[target->set->position].target = target->replicas;
        order[count++] = &sizes.items[target->set->position];
    }
    sl_groups_resize(goal->bounds, order, count, !seen->restart.due || seen->restart.counts_known);

    /* A spec that cannot be acted on is not trusted to take stable pods away. */
    if (seen->spec_error.message) {
        sl_pod_group *stable = &sizes.items[seen->stable->position];
        stable->next = SL_MAX(stable->next, stable->requested);
    }

    /* No pod makes way for a ReplicaSet that the server may yet refuse to create. */
    if (!seen->current->object && !sizes.items[seen->current->position].retired)
        SL_EACH (pods, sizes)
            pods->next = SL_MAX(pods->next, pods->requested);
    return sizes;
}

int64_t rollout_sizes_serving(rollout_sizes sizes)
{
    int64_t serving = 0;
    SL_EACH (pods, sizes)
        serving += sl_group_serving(pods);
    return serving;
}

bool rollout_sizes_at_rest(rollout_sizes sizes)
{
    SL_EACH (pods, sizes)
        if (pods->next != pods->requested || pods->existing > pods->next)
            return false;
    return true;
}
