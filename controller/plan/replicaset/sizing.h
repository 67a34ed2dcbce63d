/* sizing.h: how many pods each ReplicaSet may have next. Numbers in, numbers out. */
#pragma once

#include "api/field.h"

typedef struct sl_bounds {
    int64_t replicas, surge, unavailable;
} sl_bounds;

sl_bounds sl_bounds_for(int64_t replicas, sl_int_or_percent max_surge,
                        sl_int_or_percent max_unavailable);

typedef struct sl_split_sizes {
    int64_t current, stable;
} sl_split_sizes;

/* The whole numbers of pods that come nearest to a weight in percent. One extra pod is used if
 * there is surge to spare and it gives a nearer share. */
sl_split_sizes sl_split_for(sl_bounds bounds, int64_t weight);

typedef struct sl_pod_group {
    int64_t requested, existing, available;
    int64_t target; /* where it is going */
    bool retired;   /* its pods will never serve, so those that are unavailable can go at once */
    int64_t next;   /* the result */
} sl_pod_group;

/* The available pods that will stay: a status may still count those that are being deleted. */
static inline int64_t sl_group_serving(const sl_pod_group *group)
{
    return SL_MIN(group->available, group->next);
}

/* Moves each group's `next` from `requested` towards `target`, as far as the bounds allow now.
 * Earlier groups shrink first and later ones grow first. Unless may_shrink, none gets smaller. */
void sl_groups_resize(sl_bounds bounds, sl_pod_group *const *groups, size_t count, bool may_shrink);
