#include "plan/replicaset/sizing.h"

#include <stdlib.h>

sl_bounds sl_bounds_for(int64_t replicas, sl_int_or_percent max_surge,
                        sl_int_or_percent max_unavailable)
{
    sl_bounds bounds = {replicas, sl_int_or_percent_of(max_surge, replicas, true),
                        sl_int_or_percent_of(max_unavailable, replicas, false)};
    if (!bounds.surge && !bounds.unavailable)
        bounds.unavailable = 1;
    bounds.unavailable = SL_MIN(bounds.unavailable, replicas);
    return bounds;
}

/* How far canary/total is from the weight, times 100 × total. */
static int64_t error_of(int64_t canary, int64_t total, int64_t weight)
{
    return llabs(100 * canary - weight * total);
}

sl_split_sizes sl_split_for(sl_bounds bounds, int64_t weight)
{
    int64_t replicas = bounds.replicas;
    if (!replicas || weight == 0 || weight == 100)
        return weight ? (sl_split_sizes){replicas, 0} : (sl_split_sizes){0, replicas};

    /* Between 0 and 100 both sides keep a pod, unless there can only ever be one. */
    bool single = replicas == 1 && !bounds.surge;
    int64_t up = (replicas * weight + 99) / 100, down = replicas * weight / 100;
    int64_t best = 0, best_total = 0;
    for (int64_t total = replicas; total <= replicas + (bounds.surge > 0); total++) {
        /* A tie rounds up, unless that leaves the stable side with nothing. */
        int64_t lowest = total * weight % 100 == 50 && (single || up < total) ? up : down;
        for (int64_t canary = up; canary >= lowest; canary--) {
            if (!single && (canary == 0 || canary == total))
                continue;
            if (!best_total || error_of(canary, total, weight) * best_total <
                                   error_of(best, best_total, weight) * total) {
                best = canary;
                best_total = total;
            }
        }
    }
    return best_total ? (sl_split_sizes){best, best_total - best} : (sl_split_sizes){0, replicas};
}

static void shrink(sl_bounds bounds, sl_pod_group *const *groups, size_t count)
{
    int64_t serving = 0;
    for (size_t i = 0; i < count; i++)
        serving += sl_group_serving(groups[i]);

    for (size_t i = 0; i < count; i++) {
        sl_pod_group *group = groups[i];
        int64_t others = serving - sl_group_serving(group);
        int64_t needed = bounds.replicas - bounds.unavailable - others;
        if (group->retired)
            needed = SL_MIN(needed, group->available);
        group->next = SL_MIN(group->next, SL_MAX(group->target, needed));
        serving = others + sl_group_serving(group);
    }
}

/* After `replicas` was lowered, the total may be above the surge. Unavailable pods go first. */
static void trim_to_surge(sl_bounds bounds, sl_pod_group *const *groups, size_t count)
{
    int64_t excess = -(bounds.replicas + bounds.surge);
    for (size_t i = 0; i < count; i++)
        excess += groups[i]->next;
    for (size_t i = 0; i < count && excess > 0; i++) {
        int64_t cut = SL_MIN(excess, groups[i]->next - sl_group_serving(groups[i]));
        groups[i]->next -= cut;
        excess -= cut;
    }
}

static int64_t footprint(const sl_pod_group *group)
{
    return SL_MAX(group->requested, group->existing);
}

/* Pods take up room until they are really gone. That is a matter of moments, so a group that could
 * grow further afterwards waits for it and is resized once rather than twice. */
static void grow(sl_bounds bounds, sl_pod_group *const *groups, size_t count)
{
    int64_t room = bounds.replicas + bounds.surge;
    bool draining = false;
    for (size_t i = 0; i < count; i++) {
        room -= footprint(groups[i]);
        draining |= footprint(groups[i]) > groups[i]->next;
    }
    for (size_t i = count; i-- > 0 && room > 0;) {
        sl_pod_group *group = groups[i];
        int64_t wanted = group->target - group->next;
        if (wanted <= 0)
            continue;
        /* A draining group must not grow: its status would count deleted pods as available. */
        if (footprint(group) > group->next || (draining && wanted > room))
            return;
        group->next += SL_MIN(wanted, room);
        room -= wanted;
    }
}

void sl_groups_resize(sl_bounds bounds, sl_pod_group *const *groups, size_t count, bool may_shrink)
{
    for (size_t i = 0; i < count; i++)
        groups[i]->next = groups[i]->requested;
    if (may_shrink) {
        shrink(bounds, groups, count);
        trim_to_surge(bounds, groups, count);
    }
    grow(bounds, groups, count);
}
