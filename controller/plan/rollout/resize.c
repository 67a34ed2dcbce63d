#include "plan/rollout/resize.h"

sl_bounds rollout_resize_bounds(const rollout_context *ro)
{
    return sl_bounds_for(ro->spec.replicas, ro->spec.canary.max_surge,
                         ro->spec.canary.max_unavailable);
}

/* `sets` is ro->sets or a copy of it. The stable one is the last to shrink and the first to grow.
 */
static void resize(const rollout_context *ro, sl_replica_set *sets, sl_split_sizes sizes,
                   bool may_shrink)
{
    sl_pod_group *current = &sets[ro->current - ro->sets.items].pods;
    sl_pod_group *stable = &sets[ro->stable - ro->sets.items].pods;
    sl_pod_group **groups = SL_NEW(ro->pass->arena, sl_pod_group *, ro->sets.count);
    size_t count = 0;
    for (size_t i = ro->sets.count; i-- > 0;) {
        sl_pod_group *group = &sets[i].pods;
        group->retired = group != current && group != stable;
        if (group->retired)
            groups[count++] = group;
    }
    current->target = sizes.current;
    current->retired = ro->status.abort;
    groups[count++] = current;
    if (stable != current) {
        stable->target = sizes.stable;
        groups[count++] = stable;
    }
    sl_groups_resize(rollout_resize_bounds(ro), groups, count, may_shrink);
}

void rollout_resize_decide(rollout_context *ro, bool may_shrink)
{
    if (ro->goal.frozen)
        return;
    resize(ro, ro->sets.items, ro->goal.sizes, may_shrink);

    /* No pod makes way for a ReplicaSet that the server may yet refuse to create. */
    if (!ro->current->object && !ro->status.abort)
        SL_EACH (set, ro->sets)
            set->pods.next = SL_MAX(set->pods.next, set->pods.requested);
}

int64_t rollout_resize_serving(const rollout_context *ro)
{
    int64_t serving = 0;
    SL_EACH (set, ro->sets)
        serving += sl_group_serving(&set->pods);
    return serving;
}

static bool at_rest(const sl_replica_set *sets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (sets[i].pods.next != sets[i].pods.requested ||
            sets[i].pods.existing > sets[i].pods.next)
            return false;
    return true;
}

bool rollout_resize_is_idle(const rollout_context *ro, sl_split_sizes sizes)
{
    sl_replica_set *copy = SL_NEW(ro->pass->arena, sl_replica_set, ro->sets.count);
    for (size_t i = 0; i < ro->sets.count; i++)
        copy[i] = ro->sets.items[i];
    resize(ro, copy, sizes, true);
    return at_rest(copy, ro->sets.count);
}

bool rollout_resize_is_settled(const rollout_context *ro)
{
    return at_rest(ro->sets.items, ro->sets.count);
}
